package apply

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// planStatefulSet checks that a new StatefulSet can go on with the pods and claims of a live one, and returns the
// edits that expand the claims.
func (w Writer) planStatefulSet(ctx context.Context, live, input, next *object.Object) (claims []*Edit, err error) {
	old, wanted := object.As[appsv1.StatefulSet](live), object.As[appsv1.StatefulSet](next)
	// After a run has died between the deletion and the creation, only the input says how many replicas there are.
	replicas, had := ptr.Deref(object.As[appsv1.StatefulSet](input).Spec.Replicas, 1), ptr.Deref(old.Spec.Replicas, 1)
	if replicas < had && deletesClaimsWhenScaled(wanted.Spec) {
		return nil, fmt.Errorf("it has %d replicas and the input %d, so whenScaled: Delete could delete claims; "+
			"make the two agree first", had, replicas)
	}
	for _, template := range wanted.Spec.VolumeClaimTemplates {
		edits, err := w.planClaims(ctx, old, template)
		if err != nil {
			return nil, err
		}
		claims = append(claims, edits...)
	}
	return claims, w.checkPods(ctx, old, wanted)
}

func deletesClaimsWhenScaled(set appsv1.StatefulSetSpec) bool {
	policy := set.PersistentVolumeClaimRetentionPolicy
	return policy != nil && policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
}

// checkPods refuses a StatefulSet that could neither use the pods that stay nor replace them, since they have the
// names of its own.
func (w Writer) checkPods(ctx context.Context, old, wanted *appsv1.StatefulSet) error {
	pods, err := w.cluster().Typed.CoreV1().Pods(old.Namespace).List(ctx,
		metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(old.Spec.Selector)})
	if err != nil {
		return fmt.Errorf("listing its pods: %w", err)
	}
	selector, err := metav1.LabelSelectorAsSelector(wanted.Spec.Selector)
	if err != nil {
		return err
	}
	for _, pod := range pods.Items {
		if !metav1.IsControlledBy(&pod, old) || pod.DeletionTimestamp != nil {
			continue
		}
		if !selector.Matches(labels.Set(pod.Labels)) {
			return fmt.Errorf("the new selector does not match pod/%s, which would stay; "+
				"apply the new labels without the new selector first", pod.Name)
		}
		for _, template := range wanted.Spec.VolumeClaimTemplates {
			if !slices.ContainsFunc(pod.Spec.Volumes, func(volume corev1.Volume) bool {
				return volume.Name == template.Name && volume.PersistentVolumeClaim != nil
			}) {
				return fmt.Errorf("pod/%s would stay, and cannot get a volume for the new claim template %s; "+
					"scale the StatefulSet to 0 first", pod.Name, template.Name)
			}
		}
	}
	return nil
}

// planClaims returns the edits that give the existing claims of a template its new size.
func (w Writer) planClaims(
	ctx context.Context,
	old *appsv1.StatefulSet,
	template corev1.PersistentVolumeClaim,
) ([]*Edit, error) {
	i := slices.IndexFunc(old.Spec.VolumeClaimTemplates, func(was corev1.PersistentVolumeClaim) bool {
		return was.Name == template.Name
	})
	if i < 0 {
		return nil, nil
	}
	was := old.Spec.VolumeClaimTemplates[i].Spec
	if !ptr.Equal(was.StorageClassName, template.Spec.StorageClassName) ||
		!slices.Equal(was.AccessModes, template.Spec.AccessModes) {
		progress.Warn(ctx, "statefulset.apps/%s: the existing claims of the template %s keep their class and access modes",
			old.Name, template.Name)
	}
	before, size := was.Resources.Requests.Storage(), template.Spec.Resources.Requests.Storage()
	switch order := size.Cmp(*before); {
	case order > 0:
		return w.planExpansion(ctx, old, template)
	case order < 0 && w.Recreation.Undoing:
		progress.Warn(ctx, "statefulset.apps/%s: the claims of the template %s that have grown to %s stay so", old.Name,
			template.Name, before)
	case order < 0:
		return nil, fmt.Errorf("the claim template %s would shrink from %s to %s, and volumes can only grow",
			template.Name, before, size)
	}
	return nil, nil
}

// planExpansion finds the claims by their names, as the controller does. That includes those of replicas that have
// been scaled down, and those that someone has provided ahead.
func (w Writer) planExpansion(
	ctx context.Context,
	set *appsv1.StatefulSet,
	template corev1.PersistentVolumeClaim,
) (edits []*Edit, err error) {
	claims, err := w.cluster().List(ctx, corev1.SchemeGroupVersion.WithKind(object.PersistentVolumeClaim), set.Namespace,
		metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing its claims: %w", err)
	}
	name := regexp.MustCompile("^" + regexp.QuoteMeta(template.Name+"-"+set.Name) + `-(0|[1-9]\d*)$`)
	size := template.Spec.Resources.Requests.Storage()
	var refusals []error
	for _, claim := range claims {
		if !name.MatchString(claim.GetName()) || claim.GetDeletionTimestamp() != nil ||
			object.As[corev1.PersistentVolumeClaim](claim).Spec.Resources.Requests.Storage().Cmp(*size) >= 0 {
			continue
		}
		edit := &Edit{Desired: object.Named(object.RefOf(claim), "v1"), Live: claim, Changed: true}
		_ = unstructured.SetNestedField(edit.Desired.Object, size.String(), "spec", "resources", "requests", "storage")
		if err := w.claimWriter().write(ctx, edit, []string{metav1.DryRunAll}); err != nil {
			refusals = append(refusals, fmt.Errorf("%s cannot grow to %s%s: %w", object.RefOf(claim), size,
				expansionNeeds(claim, err), err))
		}
		edit.overrides = nil // The old size is the controller's, and no drift.
		edits = append(edits, edit)
	}
	return edits, errors.Join(refusals...)
}

// expansionNeeds puts the server's two usual refusals in the terms that a user can act on.
func expansionNeeds(claim *object.Object, refusal error) string {
	class := object.String(claim, "spec", "storageClassName")
	switch {
	case object.String(claim, "status", "phase") != string(corev1.ClaimBound):
		return ", since it is not bound"
	case apierrors.IsForbidden(refusal) && class != "":
		return ", which needs allowVolumeExpansion in its StorageClass " + class
	default:
		return ""
	}
}

// claimWriter has a field manager of its own, since the size is no part of any input that names the claim.
func (w Writer) claimWriter() Writer {
	return Writer{Waiter: w.Waiter, Manager: kube.FieldManager + "-expand"}
}

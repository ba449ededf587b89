package migrate

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/helm2"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
)

// migratedLabel marks the revisions that were written here, and holds the format.
const migratedLabel = object.Prefix + "migrated"

// storedRevision is one revision as Tiller stored it.
type storedRevision struct {
	ref       object.Ref
	version   string // the object's resourceVersion
	converted *helm.Release
	// wasCopied says that it has copiedAnnotation.
	wasCopied bool
}

// Find returns the named releases of the Tiller in a namespace, or all. One
// that cannot be migrated is among them, and fails when it is planned.
func Find(ctx context.Context, cluster *kube.Cluster, namespace string, names []string) ([]*Release, error) {
	stored, err := listStored(ctx, cluster, namespace)
	if err != nil {
		return nil, fmt.Errorf("reading Tiller's revisions: %w", err)
	}
	all := slices.Sorted(maps.Keys(stored))
	if len(names) == 0 {
		names = all
	}
	var releases []*Release
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		r := &Release{Name: name}
		if len(stored[name]) > 0 {
			r.decode(stored[name])
		} else if r.Namespace = migratedTo(ctx, cluster, name); r.Namespace == "" {
			r.err = fmt.Errorf("the Tiller of the namespace %s has no such release%s", namespace, suggest.Hint(name, all))
		}
		releases = append(releases, r)
	}
	return releases, nil
}

func listStored(ctx context.Context, cluster *kube.Cluster, namespace string) (map[string][]*object.Object, error) {
	stored := map[string][]*object.Object{}
	var denied []error
	for _, kind := range []string{"ConfigMap", "Secret"} {
		found, err := cluster.List(ctx, corev1.SchemeGroupVersion.WithKind(kind), namespace,
			metav1.ListOptions{LabelSelector: "OWNER=TILLER"})
		if apierrors.IsForbidden(err) {
			denied = append(denied, err)
		} else if err != nil {
			return nil, err
		}
		for _, obj := range found {
			name := cmp.Or(obj.GetLabels()["NAME"], obj.GetName())
			stored[name] = append(stored[name], obj)
		}
	}
	if len(stored) == 0 {
		return nil, errors.Join(denied...)
	}
	for _, err := range denied {
		progress.Warn(ctx, "some revisions may be missing: %v", err)
	}
	return stored, nil
}

// migratedTo finds a release whose revisions an earlier --cleanup has deleted.
func migratedTo(ctx context.Context, cluster *kube.Cluster, name string) (namespace string) {
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{"owner": "helm", "name": name, migratedLabel: "1"})
	if err != nil {
		return ""
	}
	found, err := cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).
		List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil || len(found.Items) == 0 {
		return ""
	}
	return found.Items[0].Namespace
}

// decode fills in the revisions, oldest first.
func (r *Release) decode(stored []*object.Object) {
	for _, obj := range stored {
		converted, err := decodeStored(obj)
		if err == nil && converted.Name != r.Name {
			err = fmt.Errorf("it describes the release %q", converted.Name)
		}
		if err != nil {
			r.err = errors.Join(r.err, fmt.Errorf("%s cannot be decoded: %w", object.RefOf(obj), err))
			continue
		}
		r.stored = append(r.stored, storedRevision{
			ref: object.RefOf(obj), version: obj.GetResourceVersion(), converted: converted,
			wasCopied: obj.GetAnnotations()[copiedAnnotation] != "",
		})
	}
	slices.SortFunc(r.stored, func(a, b storedRevision) int { return a.converted.Version - b.converted.Version })
	for i, old := range r.stored {
		r.Namespace = cmp.Or(old.converted.Namespace, metav1.NamespaceDefault)
		if i > 0 && old.converted.Version == r.stored[i-1].converted.Version {
			r.err = errors.Join(
				r.err,
				fmt.Errorf("%s and %s both hold revision %d: delete the one that is out of date", r.stored[i-1].ref, old.ref,
					old.converted.Version),
			)
		}
	}
}

func decodeStored(obj *object.Object) (*helm.Release, error) {
	encoded := object.String(obj, "data", "release")
	if object.KindOf(obj) == object.Secret {
		data, err := base64.StdEncoding.DecodeString(encoded)
		if err != nil {
			return nil, err
		}
		encoded = string(data)
	}
	converted, err := helm2.Decode(encoded)
	if err == nil {
		converted.Labels = map[string]string{migratedLabel: "1"}
	}
	return converted, err
}

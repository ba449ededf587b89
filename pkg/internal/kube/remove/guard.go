package remove

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/parallel"
)

const override = "; --allow-data-loss would delete it"

// reasonToKeep returns why obj must stay when the objects in going are deleted, or "".
func (g Guard) reasonToKeep(ctx context.Context, obj *object.Object, going []*object.Object) (string, error) {
	if obj.GetAnnotations()["helm.sh/resource-policy"] == "keep" && !g.Recreating {
		return "its helm.sh/resource-policy is keep", nil
	}
	if g.Spare != nil && g.Spare(obj) != "" {
		return g.Spare(obj), nil
	}
	if g.AllowDataLoss || obj.GetDeletionTimestamp() != nil {
		return "", nil
	}
	var kinds []string
	var others []string
	var namespace string
	var err error
	switch object.KindOf(obj) {
	case object.Claim:
		if g.Pruning {
			return "a claim holds data" + override, nil
		}
		return "", nil
	case "StatefulSet.apps":
		deletesClaims := object.String(obj, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
		if g.Pruning && deletesClaims && len(object.Maps(obj.Object, "spec", "volumeClaimTemplates")) > 0 {
			return "its claims would be deleted with it" + override, nil
		}
		return "", nil
	case object.CRD:
		kinds = []string{object.String(obj, "spec", "names", "kind") + "." + object.String(obj, "spec", "group")}
	case object.Namespace:
		namespace = obj.GetName()
		kinds, err = g.namespaceContents(ctx)
	default:
		return "", nil
	}

	if err == nil {
		others, err = g.others(ctx, kinds, namespace, going)
	}
	switch {
	case apierrors.IsForbidden(err):
		return "you may not see what it holds" + override, nil
	case err != nil:
		return "", fmt.Errorf("checking what %s holds: %w", object.RefOf(obj), err)
	case len(others) == 0:
		return "", nil
	case len(others) == 1:
		return "it holds " + others[0] + override, nil
	default:
		return fmt.Sprintf("it holds %s and %d more%s", others[0], len(others)-1, override), nil
	}
}

// namespaceContents returns the kinds that are worth keeping a namespace for: workloads, data, and custom resources.
func (g Guard) namespaceContents(ctx context.Context) ([]string, error) {
	kinds := []string{
		object.Deployment, "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps", "ReplicationController",
		"CronJob.batch", object.Job, object.Pod, object.Claim, object.Secret, "ConfigMap",
	}
	cluster := g.Waiter.Cluster
	apis, err := cluster.APIs(ctx)
	if err != nil {
		return nil, err
	}
	// Going by the CRDs leaves out aggregated APIs, whose objects are only views.
	definitions, _ := apis.Named("customresourcedefinitions")
	crds, err := cluster.Metadata.Resource(definitions.GroupVersionResource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, crd := range crds.Items {
		if resource, served := apis.Named(crd.Name); served && resource.Namespaced {
			kinds = append(kinds, resource.Kind+"."+resource.Group)
		}
	}
	return kinds, nil
}

// others names the objects of some kinds that would be lost, and are not meant to go.
func (g Guard) others(ctx context.Context, kinds []string, namespace string, going []*object.Object) ([]string, error) {
	goes := map[types.UID]bool{}
	for _, obj := range going {
		goes[obj.GetUID()] = true
	}
	// What has an owner of a listed kind shares its owner's fate.
	follows := func(owner metav1.OwnerReference) bool {
		return goes[owner.UID] || (namespace != "" && slices.Contains(kinds, schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind().String()))
	}
	cluster := g.Waiter.Cluster
	names, err := parallel.Map(kinds, func(kind string) ([]string, error) {
		resource, err := cluster.Resource(ctx, schema.ParseGroupKind(kind).WithVersion(""))
		var list *metav1.PartialObjectMetadataList
		if err == nil {
			list, err = cluster.Metadata.Resource(resource.GroupVersionResource).Namespace(namespace).List(ctx, metav1.ListOptions{})
		}
		if kube.IsAbsent(err) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		var names []string
		for _, item := range list.Items {
			if !goes[item.UID] && item.DeletionTimestamp == nil && !slices.ContainsFunc(item.OwnerReferences, follows) && !g.disposable(kind, &item) {
				names = append(names, strings.ToLower(kind)+"/"+item.Name)
			}
		}
		return names, nil
	})
	return slices.Concat(names...), err
}

func (g Guard) disposable(kind string, obj metav1.Object) bool {
	inEveryNamespace := kind == "ConfigMap" && slices.Contains([]string{"kube-root-ca.crt", "openshift-service-ca.crt", "istio-ca-root-cert"}, obj.GetName())
	isToken := kind == object.Secret && obj.GetAnnotations()[corev1.ServiceAccountUIDKey] != ""
	isCopy := kind == object.CSV && obj.GetLabels()["olm.copiedFrom"] != ""
	return inEveryNamespace || isToken || isCopy || (g.Disposable != nil && g.Disposable(kind, obj))
}

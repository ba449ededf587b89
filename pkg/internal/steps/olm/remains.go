package olm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// remains is everything that a removal deletes, and what it must not.
type remains struct {
	// doomed holds the release's objects, the operators, and what OLM has made outside their namespaces.
	doomed []*object.Object
	// usersOwn holds the catalogs and OperatorGroups that neither a release nor the plugin has made.
	usersOwn []*object.Object
}

// findRemains needs no release files: it goes by the inventory, by fixed names, and by OLM's labels.
func findRemains(ctx context.Context, cluster *kube.Cluster, in *installation) (*remains, error) {
	named := slices.Concat(in.inventory.Refs(), essentials(), extras(), networkPolicies(in.version))
	own, err := cluster.Existing(ctx, named)
	if err != nil {
		return nil, err
	}
	generated, err := findGenerated(ctx, cluster)
	if err != nil {
		return nil, err
	}
	operators, err := listAll(ctx, cluster, object.NotCopied, object.Subscription, object.CSV)
	if err != nil {
		return nil, err
	}
	settings, err := listAll(ctx, cluster, "", object.CatalogSource, object.OperatorGroup)
	if err != nil {
		return nil, err
	}

	found, seen := &remains{}, map[object.Ref]bool{}
	doom := func(obj *object.Object) {
		if ref := object.RefOf(obj); !seen[ref] {
			seen[ref], found.doomed = true, append(found.doomed, obj)
		}
	}
	for _, obj := range slices.Concat(own, generated, operators) {
		doom(obj)
	}
	for _, obj := range settings {
		if obj.GetAnnotations()[engine.CreatedBy] != "" {
			doom(obj)
		} else if !seen[object.RefOf(obj)] {
			found.usersOwn = append(found.usersOwn, obj)
		}
	}
	return found, nil
}

// findGenerated returns what OLM has made where no owner reference reaches.
func findGenerated(ctx context.Context, cluster *kube.Cluster) ([]*object.Object, error) {
	const ownerLabel = "olm.owner.kind"
	generated, err := listAll(ctx, cluster, ownerLabel, object.APIService, clusterRoleBinding,
		"Role.rbac.authorization.k8s.io", roleBinding, "MutatingWebhookConfiguration.admissionregistration.k8s.io",
		"ValidatingWebhookConfiguration.admissionregistration.k8s.io")
	if err != nil {
		return nil, err
	}
	generated = slices.DeleteFunc(generated, func(obj *object.Object) bool {
		return obj.GetNamespace() != "" && len(obj.GetOwnerReferences()) > 0
	})

	// Kubernetes' aggregation can bring a group's deleted role back, without its labels.
	roles, err := listAll(ctx, cluster, "", clusterRole)
	if err != nil {
		return nil, err
	}
	for _, role := range roles {
		if name := role.GetName(); role.GetLabels()[ownerLabel] != "" || strings.HasPrefix(name, "olm.og.") ||
			strings.HasPrefix(name, "packagemanifests-v1-") {
			generated = append(generated, role)
		}
	}

	// Not every version labels these.
	unlabelled := []object.Ref{
		serverAPI(),
		object.NewRef(clusterRoleBinding, "", "packageserver-service-system:auth-delegator"),
		object.NewRef(roleBinding, metav1.NamespaceSystem, "packageserver-service-auth-reader"),
	}
	unlabelled = slices.DeleteFunc(unlabelled, func(ref object.Ref) bool {
		return slices.Contains(object.RefsOf(generated), ref)
	})
	named, err := cluster.Existing(ctx, unlabelled)
	return append(generated, named...), err
}

// operators names the operators that are installed, as NAMESPACE/NAME.
func (r *remains) operators() []string {
	var names []string
	for _, obj := range r.doomed {
		name := obj.GetName()
		switch {
		case obj.GetDeletionTimestamp() != nil, object.RefOf(obj) == serverCSV():
			continue
		case object.KindOf(obj) == object.Subscription:
			// A Subscription with a CSV is named by that.
			if installed := object.String(obj, "status", "installedCSV"); installed != "" {
				name = installed
			}
		case object.KindOf(obj) != object.CSV:
			continue
		}
		names = append(names, obj.GetNamespace()+"/"+name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// disposable reports whether an object is OLM's bookkeeping, or serves something that is not the user's own.
func (r *remains) disposable(kind string, obj metav1.Object) bool {
	if slices.Contains(
		[]string{object.CSV, object.InstallPlan, "OperatorCondition." + object.OLMGroup, "Operator." + object.OLMGroup},
		kind,
	) {
		return true
	}
	return slices.ContainsFunc(obj.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
		return strings.HasPrefix(owner.APIVersion, object.OLMGroup+"/") &&
			!slices.ContainsFunc(r.usersOwn, func(kept *object.Object) bool { return kept.GetUID() == owner.UID })
	})
}

// listAll returns the objects of some kinds in every namespace.
func listAll(ctx context.Context, cluster *kube.Cluster, selector string, kinds ...string) ([]*object.Object, error) {
	var all []*object.Object
	for _, kind := range kinds {
		found, err := cluster.List(ctx, schema.ParseGroupKind(kind).WithVersion(""), metav1.NamespaceAll,
			metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", strings.ToLower(kind), err)
		}
		all = append(all, found...)
	}
	return all, nil
}

package olm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/staged"
)

// installation is the OLM that a cluster has, whoever installed it. All but inventory may be empty.
type installation struct {
	inventory *staged.Inventory
	version   string
	// server holds the CSV, Deployment and APIService of packageserver. One that is missing has no UID.
	server []*object.Object
	// foreign is the olm-operator of an OLM that came with the distribution, or from anything but the release files.
	foreign *object.Object
}

func inspect(ctx context.Context, cluster *kube.Cluster) (*installation, error) {
	found := &installation{}
	operators, err := operatorDeployments(ctx, cluster, metav1.NamespaceAll)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(operators, func(obj *object.Object) bool { return obj.GetNamespace() != Namespace }); i >= 0 {
		found.foreign = operators[i]
		return found, nil
	}
	if found.inventory, err = staged.ReadInventory(ctx, cluster, inventoryKey()); err != nil {
		return nil, err
	}
	refs := []object.Ref{serverCSV(), serverDeployment(), serverAPI()}
	live, err := cluster.Existing(ctx, refs)
	if err != nil {
		return nil, err
	}
	for _, ref := range refs {
		found.server = append(found.server, cmp.Or(object.ByRef(live)[ref], await.Named(ref, "")))
	}
	found.version = cmp.Or(versionOf(found.server[0]), found.inventory.Version)
	return found, nil
}

func operatorDeployments(ctx context.Context, cluster *kube.Cluster, namespace string) ([]*object.Object, error) {
	named := metav1.ListOptions{FieldSelector: metav1.ObjectNameField + "=" + olmOperator, LabelSelector: "app=" + olmOperator}
	found, err := cluster.List(ctx, appsv1.SchemeGroupVersion.WithKind("Deployment"), namespace, named)
	if err != nil {
		return nil, fmt.Errorf("looking for an installed OLM: %w", err)
	}
	return found, nil
}

// vitals returns the objects whose readiness shows that this OLM works.
func (in *installation) vitals() []*object.Object {
	if in.foreign != nil {
		return []*object.Object{in.foreign}
	}
	return in.server
}

func (in *installation) warnOfForeign(ctx context.Context) {
	progress.Warn(ctx, "leaving alone the cluster's own OLM, which runs in namespace %s", in.foreign.GetNamespace())
}

// versionOf returns the release that a packageserver CSV belongs to, or "".
func versionOf(csv *object.Object) string {
	tag, _ := tagOf(cmp.Or(csv.GetLabels()["olm.version"], object.String(csv, "spec", "version")))
	return tag
}

// listAll returns the objects of some kinds in every namespace.
func listAll(ctx context.Context, cluster *kube.Cluster, selector string, kinds ...string) ([]*object.Object, error) {
	var all []*object.Object
	for _, kind := range kinds {
		found, err := cluster.List(ctx, schema.ParseGroupKind(kind).WithVersion(""), metav1.NamespaceAll, metav1.ListOptions{LabelSelector: selector})
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", strings.ToLower(kind), err)
		}
		all = append(all, found...)
	}
	return all, nil
}

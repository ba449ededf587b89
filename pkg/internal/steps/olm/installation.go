package olm

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/staged"
)

// installation is the OLM that a cluster has, whoever installed it. Of a foreign one, nothing else is known.
type installation struct {
	inventory *staged.Inventory
	version   string
	// csv, deployment and api are packageserver's. One that is missing has no UID.
	csv, deployment, api *object.Object
	// foreign is the olm-operator of an OLM that came with the distribution, or from anything but the release files.
	foreign *object.Object
}

func inspect(ctx context.Context, cluster *kube.Cluster) (*installation, error) {
	found := &installation{}
	operators, err := findOLMOperators(ctx, cluster, metav1.NamespaceAll)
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
	live, err := cluster.Existing(ctx, []object.Ref{serverCSV(), serverDeployment(), serverAPI()})
	if err != nil {
		return nil, err
	}
	get := func(ref object.Ref) *object.Object { return cmp.Or(object.ByRef(live)[ref], object.Named(ref, "")) }
	found.csv, found.deployment, found.api = get(serverCSV()), get(serverDeployment()), get(serverAPI())
	found.version = cmp.Or(versionOf(found.csv), found.inventory.Version)
	return found, nil
}

func findOLMOperators(ctx context.Context, cluster *kube.Cluster, namespace string) ([]*object.Object, error) {
	named := metav1.ListOptions{
		FieldSelector: metav1.ObjectNameField + "=" + olmOperator,
		LabelSelector: "app=" + olmOperator,
	}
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
	return []*object.Object{in.csv, in.deployment, in.api}
}

func (in *installation) warnOfForeign(ctx context.Context) {
	progress.Warn(ctx, "leaving alone the cluster's own OLM, which runs in namespace %s", in.foreign.GetNamespace())
}

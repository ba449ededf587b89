package olm

import (
	"context"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/table"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/staged"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Find returns a step for the cluster's OLM, if that runs in the namespace or none is given.
func Find(ctx context.Context, cluster *kube.Cluster, namespace string) ([]spec.Step, error) {
	operators, err := findOLMOperators(ctx, cluster, namespace)
	found := len(operators) > 0
	if err == nil && !found && (namespace == "" || namespace == Namespace) {
		var inventory *staged.Inventory
		inventory, err = staged.ReadInventory(ctx, cluster, inventoryKey())
		found = err == nil && inventory.Exists()
	}
	if !found {
		return nil, err
	}
	return []spec.Step{{Name: "olm", OLM: &spec.OLM{}}}, nil
}

// Status implements engine.Component.
func (o *OLM) Status(ctx context.Context, env *engine.Env) (*engine.Status, error) {
	found, err := inspect(ctx, env.Cluster)
	if err != nil {
		return nil, err
	}
	status := &engine.Status{State: report.Current}
	switch {
	case found.foreign != nil:
		found.warnOfForeign(ctx)
	case found.inventory.Exists():
		status, err = staged.Status(ctx, env, found.inventory)
	default:
		status, err = unrecordedStatus(ctx, env.Cluster)
	}
	if err != nil || status.State == report.Absent {
		return status, err
	}
	for _, obj := range found.vitals() {
		switch ref := object.RefOf(obj); {
		case ref == serverCSV(): // the status has dealt with it
		case obj.GetUID() == "":
			status.Problems = append(status.Problems, ref.Missing())
		default:
			status.Objects = append(status.Objects, obj)
		}
	}
	status.Version, status.Outputs = found.version, outputs(found.version)
	// Eight CRDs and the RBAC would bury the rows that can be unready.
	status.Rows = table.Query{Objects: slices.DeleteFunc(slices.Clone(status.Objects), func(obj *object.Object) bool {
		return !slices.Contains([]string{object.Deployment, object.CSV, object.CatalogSource, object.APIService},
			object.KindOf(obj))
	})}
	return status, nil
}

// unrecordedStatus describes an OLM that another installer has made.
func unrecordedStatus(ctx context.Context, cluster *kube.Cluster) (*engine.Status, error) {
	live, err := cluster.Existing(ctx, slices.Concat(essentials(), extras()))
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(live, func(obj *object.Object) bool { return !outlivesRemoval(obj) }) {
		return &engine.Status{State: report.Absent}, nil
	}
	status := &engine.Status{State: report.Current, Objects: live}
	for _, ref := range essentials() {
		if !slices.Contains(object.RefsOf(live), ref) {
			status.State, status.Problems = report.Broken, append(status.Problems, ref.Missing())
		}
	}
	return status, nil
}

// outlivesRemoval reports whether an uninstall may have kept an object.
func outlivesRemoval(obj *object.Object) bool {
	return object.KindOf(obj) == object.Namespace || object.KindOf(obj) == object.CRD
}

package staged

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/table"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// PlanRemoval plans the deletion of a component's live objects, and then of its inventory.
func PlanRemoval(
	ctx context.Context,
	guard remove.Guard,
	wait bool,
	key Key,
	inventory *Inventory,
	live []*object.Object,
) (*engine.Plan, error) {
	if len(live) == 0 && !inventory.Exists() {
		return engine.Nothing(), nil
	}
	disposable := guard.Disposable
	guard.Disposable = func(kind string, obj metav1.Object) bool {
		return (kind == "ConfigMap" && obj.GetName() == key.objectName()) || (disposable != nil && disposable(kind, obj))
	}
	removal, err := guard.Plan(ctx, live)
	if err != nil {
		return nil, err
	}
	if reason := removal.Blocked(); reason != "" {
		return engine.Skip(reason), nil
	}
	if len(removal.Objects) == 0 && !inventory.Exists() {
		return engine.Nothing(), nil
	}
	return &engine.Plan{
		State:           report.Current,
		Action:          report.Removed,
		PreviousVersion: inventory.Version,
		Changes:         removal.Changes(),
		Kept:            removal.Kept,
		Lock:            key.Lock(),
		Execute: func(ctx context.Context) (report.Outputs, error) {
			if err := removal.Execute(ctx, wait); err != nil {
				return nil, err
			}
			return nil, inventory.Delete(ctx, guard.Writer.Waiter.Cluster, key)
		},
	}, nil
}

// Status describes the objects of an inventory. It finds edits only in those that were remembered.
func Status(ctx context.Context, env *engine.Env, inventory *Inventory) (*engine.Status, error) {
	if !inventory.Exists() {
		return &engine.Status{State: report.Absent}, nil
	}
	live, err := env.Cluster.Existing(ctx, inventory.Refs())
	if err != nil {
		return nil, err
	}
	env.Secrets.AddSecrets(live...)
	status := &engine.Status{
		State:   report.Current,
		Version: inventory.Version,
		Objects: live,
		Rows:    table.Query{Objects: live},
	}
	found, remembered := object.ByRef(live), object.ByRef(inventory.applied)
	var edits []*apply.Edit
	for _, ref := range inventory.Refs() {
		switch named := object.Named(ref, "v1"); {
		case found[ref] == nil && !object.RunsOnce(named):
			status.Problems = append(status.Problems, ref.Missing())
			status.Drift = append(status.Drift, apply.Change{After: named})
		case found[ref] != nil && remembered[ref] != nil:
			edits = append(edits, &apply.Edit{Desired: remembered[ref], Live: found[ref]})
		}
	}
	if err := env.Writer().Preview(ctx, edits); err != nil {
		return nil, err
	}
	switch status.Drift = slices.Concat(status.Drift, apply.Changes(edits)); {
	case inventory.Pending:
		status.State, status.Underway = report.Broken, report.Installing
		if slices.ContainsFunc(inventory.Entries, func(entry Entry) bool { return entry.Digest != "" }) {
			status.Underway = report.Upgrading
		}
	case len(status.Drift) > 0:
		status.State = report.Drifted
	}
	return status, nil
}

// Find returns the keys of a type's inventories in a namespace, or in all for "".
func Find(ctx context.Context, cluster *kube.Cluster, stepType, namespace string) ([]Key, error) {
	configMaps := cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("configmaps"))
	list, err := configMaps.Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: typeLabel + "=" + stepType})
	if err != nil {
		return nil, err
	}
	keys := make([]Key, len(list.Items))
	for i, item := range list.Items {
		keys[i] = keyOf(&item, stepType)
	}
	return keys, nil
}

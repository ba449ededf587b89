package release

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
)

// deletion is what becomes of the objects that leave a release.
type deletion struct {
	*remove.Removal

	writer apply.Writer
	// handovers take the release's marks off the objects that have moved to another step.
	handovers []*apply.Edit
}

// planDeletion passes those of the objects that exist and are still the release's through the guard.
func (r *Release) planDeletion(ctx context.Context, env *engine.Env, h *history, refs []object.Ref, pruning bool) (*deletion, error) {
	live, err := env.Cluster.Existing(ctx, refs)
	if err != nil {
		return nil, err
	}
	live = slices.DeleteFunc(live, func(obj *object.Object) bool { return !r.owns(env, h, obj) })
	guard := env.Guard()
	guard.Pruning = guard.Pruning || pruning
	if !pruning {
		guard.Disposable = func(_ string, obj metav1.Object) bool {
			return obj.GetLabels()["owner"] == "helm" && obj.GetLabels()["name"] == r.spec.Name
		}
	}
	guard.Spare = func(obj *object.Object) string {
		if r.inputs.Moved != nil && r.inputs.Moved(object.RefOf(obj)) {
			return "it has moved to a manifests step"
		}
		return ""
	}
	planned := &deletion{writer: r.writer(env)}
	for _, obj := range live {
		if guard.Spare(obj) != "" {
			planned.handovers = append(planned.handovers, unmark(obj))
		}
	}
	planned.Removal, err = guard.Plan(ctx, live)
	return planned, err
}

func unmark(live *object.Object) *apply.Edit {
	bare := object.Named(object.RefOf(live), live.GroupVersionKind().Version)
	object.Annotate(bare, object.Prefix+"moved-from", live.GetAnnotations()[object.ReleaseNameAnnotation])
	marked := bare.DeepCopy()
	object.Annotate(marked, object.ReleaseNameAnnotation, live.GetAnnotations()[object.ReleaseNameAnnotation])
	object.Annotate(marked, object.ReleaseNamespaceAnnotation, live.GetAnnotations()[object.ReleaseNamespaceAnnotation])
	return &apply.Edit{Desired: bare, Previous: []*object.Object{marked}, Live: live}
}

// Execute hands over what has moved, and deletes the rest.
func (d *deletion) Execute(ctx context.Context, wait bool) error {
	if err := d.writer.Apply(ctx, d.handovers); err != nil {
		return err
	}
	return d.Removal.Execute(ctx, wait)
}

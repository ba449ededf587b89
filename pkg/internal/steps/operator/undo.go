package operator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

func isRefusal(err error) bool {
	_, refused := errors.AsType[*refusedError](err)
	return refused
}

// undo takes back the edits of a run that is refused, and the plans that OLM has made for them. Some reasons to refuse
// show only in such a plan. It returns the refusal.
func (o *Operator) undo(ctx context.Context, env *engine.Env, before *site, edits []*apply.Edit, refusal error) error {
	if err := o.restore(ctx, env, before, edits); err != nil {
		return fmt.Errorf("%w; undoing what was written failed too: %w", refusal, err)
	}
	return refusal
}

func (o *Operator) restore(ctx context.Context, env *engine.Env, before *site, edits []*apply.Edit) error {
	now, err := readSite(ctx, env.Cluster, o.spec.Namespace, o.spec.Package)
	if err != nil || now.version() != before.version() { // OLM cannot take an upgrade back
		return err
	}
	for _, edit := range slices.Backward(edits) {
		if err := o.revert(ctx, env, edit); err != nil {
			return err
		}
	}
	if now, err = readSite(ctx, env.Cluster, o.spec.Namespace, o.spec.Package); err != nil {
		return err
	}
	plans, err := planDeletionOfNew(ctx, env, without(now.unapprovedPlans(o.spec.Package), before.plans))
	if err != nil {
		return err
	}
	return now.withdraw(ctx, env, plans)
}

func (o *Operator) revert(ctx context.Context, env *engine.Env, edit *apply.Edit) error {
	switch {
	case edit.Unchanged:
		return nil
	case edit.Live == nil:
		created, err := planDeletionOfNew(ctx, env, []*object.Object{edit.Result})
		if err != nil {
			return err
		}
		return created.Execute(ctx, true)
	}
	earlier := object.Named(object.RefOf(edit.Live), edit.Live.GroupVersionKind().Version)
	earlier.SetLabels(edit.Live.GetLabels())
	earlier.SetAnnotations(edit.Live.GetAnnotations())
	earlier.SetOwnerReferences(edit.Live.GetOwnerReferences())
	earlier.SetFinalizers(edit.Live.GetFinalizers())
	earlier.Object["spec"] = edit.Live.Object["spec"]
	return o.writer(env).Apply(ctx, []*apply.Edit{{Desired: earlier, Live: edit.Result, Changed: true, Replace: true}})
}

// planDeletionOfNew is for objects that have come about through this run.
func planDeletionOfNew(ctx context.Context, env *engine.Env, objects []*object.Object) (*remove.Removal, error) {
	guard := env.Guard()
	guard.Temporary = true
	return guard.Plan(ctx, objects)
}

// without returns the objects that are not among others.
func without(objects, others []*object.Object) []*object.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(obj *object.Object) bool {
		return slices.ContainsFunc(others, func(other *object.Object) bool { return other.GetUID() == obj.GetUID() })
	})
}

package release

import (
	"cmp"
	"context"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// planRepair plans for a release whose inputs are unchanged: no revision and no hooks, and no write but to undo drift.
func (r *Release) planRepair(ctx context.Context, env *engine.Env, h *history, crds []*object.Object) (*engine.Plan, error) {
	deployed := h.latest()
	first, err := r.prerequisites(ctx, env, crds, false)
	if err != nil {
		return nil, err
	}
	if len(apply.Changes(first)) > 0 {
		// Objects of a CRD that has been deleted can only be previewed as coming after it.
		provisional := *env
		provisional.Provisional = true
		env = &provisional
	}
	writer, edits, err := r.drift(ctx, env, deployed, deployed.objects)
	if err != nil {
		return nil, err
	}
	if _, err := r.foreign(env, h, edits); err != nil {
		return nil, err
	}
	plan := &engine.Plan{State: report.Current, Action: report.Unchanged, Changes: apply.Changes(slices.Concat(first, edits)), Outputs: outputs(env, h, deployed)}
	if len(plan.Changes) > 0 {
		plan.State, plan.Action, plan.Lock = report.Drifted, report.Repaired, r.lock()
	} else {
		plan.Ready = env.Waiter.AllReady(ctx, r.awaited(apply.Results(edits)))
	}
	// A value that is now declared sensitive changes no object, but status must learn of it.
	made := cmp.Or(deployed.stamp, &stamp{ForeignValues: true})
	restamp := slices.ContainsFunc(r.given.Sensitive, func(path string) bool { return !slices.Contains(made.Sensitive, path) })
	if restamp {
		plan.Lock = r.lock()
	}
	plan.Execute = func(ctx context.Context) (report.Outputs, error) {
		var err error
		if restamp {
			made.Sensitive, deployed.stamp = h.sensitive, made
			deployed.seal()
			err = h.store.mark(ctx, deployed.record, deployed.status(), "")
		}
		if err == nil && len(plan.Changes) > 0 {
			if err = r.applyPrerequisites(ctx, env, first); err == nil {
				err = writer.Apply(ctx, edits)
			}
		}
		if err == nil && r.waits(env) && !plan.Ready {
			err = env.Waiter.Ready(ctx, r.awaited(apply.Results(edits)))
		}
		return plan.Outputs, err
	}
	return plan, nil
}

package release

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// planRepair plans for a release whose inputs are unchanged: no revision and no hooks, and no write but to undo drift.
func (r *Release) planRepair(
	ctx context.Context,
	env *engine.Env,
	h *history,
	crds []*object.Object,
) (*engine.Plan, error) {
	deployed := h.latest()
	first, err := r.prerequisites(ctx, env, crds, false, !deployed.wasRenderedHere())
	if err != nil {
		return nil, err
	}
	if len(apply.Changes(first)) > 0 {
		// Objects of a CRD that has been deleted can only be previewed as coming after it.
		env = env.WithChangesPending()
	}
	writer, edits, err := r.drift(ctx, env, h, deployed.objects)
	if err := cmp.Or(r.checkObjectsForFlux(h, nil, liveOf(edits)), err); err != nil {
		return nil, err
	}
	taken, err := r.takeOver(ctx, env, h, edits)
	if err != nil {
		return nil, err
	}
	guard := r.pruningGuard(env, h, deployed)
	stays := sets.New(guard.Stays...).Insert(guard.Besides...)
	pruning, err := r.planDeletion(ctx, guard, env, h, slices.DeleteFunc(h.objects(nil), stays.Has))
	if err != nil {
		return nil, err
	}
	plan := &engine.Plan{
		State: report.Current, Action: report.Unchanged, Outputs: outputs(env, h, deployed),
		Changes: append(apply.Changes(slices.Concat(first, edits)), pruning.Changes()...), Kept: pruning.Kept,
		Version: h.chartVersion(), PreviousVersion: h.chartVersion(), Basis: h.basis(),
	}
	if len(plan.Changes) > 0 {
		plan.State, plan.Action, plan.Lock = report.Drifted, report.Repaired, r.Lock()
	} else {
		plan.Ready = env.Waiter.AllReady(ctx, r.awaited(apply.Results(edits)))
	}

	// A value that is now declared sensitive changes no object, but status must learn of it. Nor does a
	// version of Helm that renders the same, but later runs must keep to it. Status also needs to know whether tests that
	// have not passed still count.
	made := cmp.Or(deployed.stamp, &stamp{ForeignValues: true})
	left := h.postponedBy(pruning)
	restamp := len(taken) > 0 || h.version != h.lastVersion || !slices.Equal(left, h.postponed) ||
		(made.Tested != r.spec.Test && !deployed.hasPassedTests()) ||
		slices.ContainsFunc(r.given.Sensitive, func(path string) bool { return !slices.Contains(made.Sensitive, path) })
	if restamp {
		plan.Lock = r.Lock()
	}
	store := func(ctx context.Context, left []postponed) error {
		made.Sensitive, made.Postponed, made.Tested, deployed.stamp = h.sensitive, left, r.spec.Test, made
		made.Adopted = h.adopted(slices.Concat(deployed.objects, deployed.hookObjects()), left)
		if made.Helm = h.version; made.Chart != "" {
			made.Chart = r.chart.DigestFor(h.version)
		}
		deployed.seal()
		return h.store.SetStatus(ctx, deployed.release, deployed.status(), "")
	}
	plan.Execute = func(ctx context.Context) (_ report.Outputs, err error) {
		if len(taken) > 0 {
			err = store(ctx, h.postponed)
		}
		if err == nil && len(plan.Changes) > 0 {
			if err = r.applyPrerequisites(ctx, env, first); err == nil {
				err = writer.Apply(ctx, edits)
			}
		}
		if err == nil {
			err = cmp.Or(pruning.Execute(ctx, false), pruning.WarnOfFinalizers(ctx))
		}
		if err == nil && restamp {
			err = store(ctx, left)
		}
		if err == nil && r.waits(env) && !plan.Ready {
			err = env.Waiter.Ready(ctx, r.awaited(apply.Results(edits)))
		}
		return plan.Outputs, err
	}
	return plan, r.addTests(ctx, env, h, plan)
}

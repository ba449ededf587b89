package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// deployment is an install or an upgrade.
type deployment struct {
	rollout

	first []*apply.Edit
	// before is the edits as they were planned, which tell what existed before the run.
	before       []*apply.Edit
	newNamespace bool
	// mayStand says that its revision may have been stored, and has not been taken back.
	mayStand bool
}

// planRevision plans a new revision. Whatever can be known to fail does so here, before any write.
func (r *Release) planRevision(
	ctx context.Context,
	env *engine.Env,
	h *history,
	options renderOptions,
) (*engine.Plan, error) {
	namespace, err := r.missingNamespace(ctx, env)
	if err != nil {
		return nil, err
	}
	rendered, err := r.renderOrExplain(ctx, env, options)
	if err != nil {
		return nil, err
	}
	crds := object.RefsOf(rendered.crds)
	d := &deployment{newNamespace: namespace != nil, rollout: rollout{
		Release: r, env: env, history: h, operation: upgrading(), target: &rendered.revision, replaces: h.lineage,
		// A CRD that has moved from the templates to crds/ has not left the chart.
		spared: func(ref object.Ref) bool { return slices.Contains(crds, ref) },
	}}
	if options.isInstall {
		d.operation = installing()
	}
	rendered.stamp.CRDs, rendered.stamp.Sensitive = crds, r.given.Sensitive
	rendered.stamp.SensitiveNames = slices.ContainsFunc(rendered.objects, func(obj *object.Object) bool {
		return env.Secrets.Name(obj.GetName()) != obj.GetName()
	})
	if base := options.inherits; base != nil {
		rendered.stamp.Sensitive, rendered.stamp.ForeignValues = h.sensitive, base.stamp == nil || base.stamp.ForeignValues
	}
	d.markPending()
	err = errors.Join(rendered.checkNames(ctx), r.checkHooks(&rendered.revision), rendered.release.CheckSize(),
		r.checkValues(ctx, env, rendered, h.good()))
	if err != nil {
		return nil, err
	}
	if err := d.preview(ctx, rendered.crds); err != nil {
		return nil, err
	}

	plan := &engine.Plan{
		Changes:    append(apply.Changes(slices.Concat(d.first, d.edits)), d.pruning.Changes()...),
		Elsewhere:  d.restarts(),
		Kept:       d.pruning.Kept,
		Basis:      h.basis(),
		Outputs:    outputs(env, h, d.target),
		Namespace:  namespace,
		Lock:       r.Lock(),
		StillValid: h.stillValid,
		Execute:    d.execute,
		Undo:       d.undo,
	}
	plan.Outputs["status"] = string(helm.StatusDeployed)
	plan.State, plan.Action = stateOf(h), report.Upgraded
	if plan.State == report.Current {
		plan.State = report.Outdated
	}
	if options.isInstall {
		plan.Action = report.Installed
	}
	plan.Version, plan.PreviousVersion = r.chart.Version(), h.chartVersion()
	plan.Hooks, err = r.planHooks(ctx, env, h, d.target, d.operation.before, r.andTests(d.operation.after)...)
	if err == nil && env.IsReviewed {
		err = r.bindToRendering(ctx, env, plan, rendered, options)
	}
	return plan, err
}

func stateOf(h *history) report.State {
	switch {
	case h.latest() == nil:
		return report.Absent
	case h.latest().status() == helm.StatusDeployed:
		return report.Current
	default:
		return report.Broken
	}
}

// checkNames refuses an object without a name, and warns of one that is rendered twice, in different ways.
func (r *revision) checkNames(ctx context.Context) error {
	for _, ref := range object.RefsOf(r.objects) {
		if ref.Name == "" {
			return fmt.Errorf("the chart renders a %s with only a generateName, so no later run could find it", ref.Kind)
		}
	}
	for _, ref := range object.RefsOf(r.overridden) {
		progress.Warn(ctx, "the chart renders %s more than once, in different ways; only the last one is applied", ref)
	}
	return nil
}

func (d *deployment) preview(ctx context.Context, crds []*object.Object) (err error) {
	if d.first, err = d.prerequisites(ctx, d.env, crds, true, true); err != nil {
		return err
	}
	if err := d.takeOverForHooks(ctx, d.env, d.history, d.target.hookObjects()); err != nil {
		return err
	}
	if err := d.observe(ctx, len(d.replaces) == 0); err != nil {
		return err
	}
	refusals := d.previewEdits(ctx)
	// The dry runs have stood in for reading the objects. Some exist, so the plan needs another look.
	if slices.ContainsFunc(d.edits, func(edit *apply.Edit) bool { return edit.Live != nil }) && len(d.replaces) == 0 {
		if err := d.observe(ctx, false); err != nil {
			return err
		}
		refusals = d.previewEdits(ctx)
	}
	d.before = d.edits
	for _, edit := range d.edits {
		if edit.ReplacesMore() {
			d.history.origins[object.RefOf(edit.Desired)] = remove.AdoptedWhole
		}
	}
	d.stampObjects()
	return withValidationHint(ctx, refusals)
}

func (d *deployment) previewEdits(ctx context.Context) error {
	writer := d.objectWriter()
	writer.ChangesPending = writer.ChangesPending || len(apply.Changes(d.first)) > 0 ||
		d.hasHooks(d.target.release, d.operation.before)
	return writer.Preview(ctx, d.edits)
}

func (d *deployment) execute(ctx context.Context) (report.Outputs, error) {
	if err := d.history.closePending(ctx); err != nil {
		return nil, err
	}
	if err := d.applyPrerequisites(ctx, d.env, d.first); err != nil {
		return nil, err
	}
	stale := d.newNamespace || len(apply.Changes(d.first)) > 0
	err := d.deploy(ctx, stale, cmp.Or(d.spec.Description, d.operation.name+" complete"))
	if errors.Is(err, helm.ErrExists) {
		return nil, fmt.Errorf("%w: another program has just made it; run this again", err)
	}
	if d.mayStand = err == nil || !d.spec.Atomic; err != nil {
		return d.afterFailure(err)
	}
	if err := d.testDeployed(ctx, d.env, d.history, d.target); err != nil {
		return outputs(d.env, d.history, d.target), errors.Join(err, d.history.trim(ctx, d.spec.MaxHistory))
	}
	if notes := strings.TrimSpace(d.target.release.Info.Notes); notes != "" && !d.env.HideNotes {
		progress.Note(ctx, "NOTES:\n%s", notes)
	}
	return outputs(d.env, d.history, d.target), d.history.trim(ctx, d.spec.MaxHistory)
}

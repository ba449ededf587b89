package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// afterFailure undoes as much of a failed deployment as was asked for. The cause has its diagnosis already.
func (d *deployment) afterFailure(cause error) (report.Outputs, error) {
	ctx, cancel := d.env.FreshTimeout()
	defer cancel()
	result := outputs(d.env, d.history, d.target)
	if ctx.Err() != nil {
		return result, cause // An interrupt asks to stop, not to start on something else.
	}
	if err := d.history.checkNewest(ctx, d.target.release); err != nil {
		// The objects are the newer revision's now.
		if errors.Is(cause, err) {
			return result, cause
		}
		return result, errors.Join(cause, err)
	}
	atomic, cleanupOnFail := settings.Name(ctx, "atomic"), settings.Name(ctx, "cleanupOnFail")
	var outcome string
	var err error
	switch good := d.history.good(); {
	case d.spec.Atomic && good != nil:
		progress.Note(ctx, "the upgrade failed; rolling back to revision %d", good.release.Version)
		var restored *revision
		if restored, err = d.rollBack(ctx, good, nil); err == nil {
			result, outcome = outputs(d.env, d.history, restored), fmt.Sprintf("Rolled back to revision %d, as %s asks",
				good.release.Version, atomic)
		}
	case d.spec.Atomic:
		progress.Note(ctx, "the install failed; removing what it made")
		result, outcome, err = nil, "Removed what this run made, as "+atomic+" asks", d.undoInstall(ctx)
	case d.spec.CleanupOnFail && good != nil:
		outcome, err = "Deleted the objects that this upgrade created, as "+cleanupOnFail+" asks", d.deleteCreated(ctx, true)
	}
	if err = errors.Join(err, d.history.trim(ctx, d.spec.MaxHistory)); err != nil {
		return result, errors.Join(cause, fmt.Errorf("cleaning up after that failed too: %w", err))
	}
	if outcome == "" {
		return result, cause
	}
	return result, fmt.Errorf("%w\n%s", cause, outcome)
}

// created names the target's objects that did not exist before the run.
func (d *deployment) created() []object.Ref {
	var refs []object.Ref
	for _, edit := range d.before {
		if edit.Live == nil {
			refs = append(refs, object.RefOf(edit.Desired))
		}
	}
	return refs
}

func (d *deployment) deleteCreated(ctx context.Context, releaseStays bool) error {
	// What the good revision has and someone had deleted belongs to the release all the same.
	refs := d.created()
	if good := d.history.good(); good != nil {
		refs = slices.DeleteFunc(refs, func(ref object.Ref) bool { return slices.Contains(object.RefsOf(good.objects), ref) })
	}
	guard := d.removalGuard(d.env)
	if releaseStays {
		guard = d.pruningGuard(d.env, d.history, d.history.good())
	}
	// These are objects that this run has made.
	guard.Others, guard.Protected = nil, false
	removal, err := d.planDeletion(ctx, guard, d.env, d.history, refs)
	if err != nil {
		return err
	}
	return removal.Execute(ctx, d.spec.Atomic)
}

// giveBack returns the adopted objects to their earlier state and owner.
func (d *deployment) giveBack(ctx context.Context) error {
	var edits []*apply.Edit
	for _, taken := range d.taken {
		live, err := d.env.Cluster.Live(ctx, []*object.Object{taken.Desired})
		if err != nil {
			return err
		}
		if live[0] != nil {
			edits = append(edits, apply.Restore(live[0], taken))
		}
	}
	return d.writer(d.env).Apply(ctx, edits)
}

func (d *deployment) rollBack(
	ctx context.Context,
	good *revision,
	undoes map[object.Ref]apply.Change,
) (*revision, error) {
	version, err := d.history.versionOf(ctx, good.release)
	if err != nil {
		return nil, err
	}
	release := good.release.RollbackAs(d.target.release.Version + 1)
	made := stamp{ForeignValues: true, Sensitive: d.history.sensitive}
	if good.stamp != nil {
		made = *good.stamp
	}
	made.Helm = version
	created := d.created()
	back := &rollout{
		Release: d.Release, env: d.env, history: d.history, operation: rollingBack(), undoes: undoes,
		target:   &revision{release: release, stamp: &made, objects: good.objects, apis: good.apis},
		replaces: append(slices.Clone(d.history.lineage), d.target),
		spared:   func(ref object.Ref) bool { return !slices.Contains(created, ref) },
	}
	back.markPending()
	if err := d.giveBack(ctx); err != nil {
		return nil, err
	}
	return back.target, back.deploy(ctx, true, fmt.Sprintf("Rollback to %d", good.release.Version))
}

func (d *deployment) undoInstall(ctx context.Context) error {
	release := d.target.release
	// Delete hooks tend to need the release working, and would act on objects that were only adopted.
	runHooks := func(event helm.HookEvent) {
		if len(d.created()) < len(d.before) {
			return
		}
		if err := d.runHooks(ctx, d.env, d.history, release, event); err != nil {
			progress.Warn(ctx, "%v", err)
		}
	}
	runHooks(helm.HookPreDelete)
	if err := errors.Join(d.giveBack(ctx), d.revertOwn(ctx), d.deleteCreated(ctx, false)); err != nil {
		return err
	}
	runHooks(helm.HookPostDelete)
	entries, err := d.history.all(ctx)
	if err != nil {
		return err
	}
	return d.history.store.Delete(ctx,
		slices.DeleteFunc(entries, func(at helm.Entry) bool { return at.Number != release.Version }))
}

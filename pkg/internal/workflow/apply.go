package workflow

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Apply installs the steps, or previews that.
func (w *Workflow) Apply(ctx context.Context) error {
	if w.file != nil {
		return w.run(ctx, w.applyFile)
	}
	return w.run(ctx, func(ctx context.Context) ([]report.Step, error) {
		w.each(ctx, func(s *step) bool {
			result, outputs := w.runner.Install(ctx, s.prepared)
			return w.finish(s, result, outputs)
		})
		return w.results(ctx)
	})
}

// readyFile reads the record, and the first time checks the file and gets all that its steps read.
func (w *Workflow) readyFile(ctx context.Context) (*record, error) {
	if w.Prune && w.isPartial() {
		return nil, errors.New("--prune needs the whole file, so it cannot go with --only, -l or --skip")
	}
	if err := w.checkListsSteps(); err != nil {
		return nil, err
	}
	owned, err := w.readRecord(ctx)
	if err == nil && !w.isLoaded {
		err = w.prepare(ctx)
	}
	if err != nil {
		return nil, err
	}
	w.trackOwnership(owned, slices.DeleteFunc(slices.Clone(w.steps), func(s *step) bool { return s.isAbsent }))
	if !w.isLoaded {
		err = w.load(ctx)
	}
	w.isLoaded = err == nil
	return owned, err
}

// checkAhead does all of an apply that comes before its first write, and asks its questions. An Apply may follow much
// later, and then looks at the cluster again.
func (w *Workflow) checkAhead(ctx context.Context) error {
	owned, err := w.readyFile(ctx)
	if err == nil {
		_, err = w.planRecording(progress.Muted(ctx), owned)
	}
	return err
}

func (w *Workflow) applyFile(ctx context.Context) ([]report.Step, error) {
	owned, err := w.readyFile(ctx)
	if err != nil {
		return nil, err
	}
	ctx, release := w.fence(ctx)
	defer release()
	// A step gets its entry only when it starts, so that one that never does owns nothing.
	follow, err := w.planRecording(ctx, owned)
	if err == nil {
		err = w.update(ctx, owned, follow)
	}
	if err != nil {
		return nil, err
	}
	recorded := owned.entries()
	w.each(ctx, func(s *step) bool {
		if w.mustUndo() {
			return w.conclude(s, report.Skipped, reasonUndoing)
		}
		return w.install(ctx, s, owned)
	})
	if !w.mustUndo() {
		w.finishPostponed(ctx)
	}
	w.reconcileCreations(ctx)
	var more []report.Step
	var undoErr error
	if w.mustUndo() && ctx.Err() == nil {
		more, undoErr = w.undo(ctx, owned, recorded)
	}
	if w.runner.Atomic && !w.runner.DryRun() && ctx.Err() != nil {
		progress.Warn(ctx, "the run has been stopped, so what it has changed stays; a plain apply goes on from there")
	}
	results, err := w.results(ctx)
	if results = append(results, more...); cmp.Or(err, undoErr) != nil {
		return results, cmp.Or(err, undoErr)
	}
	allWell := !slices.ContainsFunc(results, failed)
	removed, err := w.removeUnwanted(ctx, owned, allWell)
	if allWell && w.runner.Atomic && !w.runner.DryRun() && slices.ContainsFunc(removed, failed) {
		progress.Warn(
			ctx,
			"the run is not undone: all steps had succeeded, and what it has begun to remove cannot be put back",
		)
	}
	return append(results, removed...), err
}

func (w *Workflow) install(ctx context.Context, s *step, owned *record) bool {
	resolved, err := w.resolveToRun(ctx, s)
	switch {
	case err != nil:
		return w.conclude(s, report.Failed, err.Error())
	case !*resolved.Spec.Enabled:
		return w.conclude(s, report.Skipped, reasonDisabled)
	case !isIdentified(resolved):
		action := report.Installed
		if owned.hasStep(s.Name, "") {
			action = report.Upgraded
		}
		result := w.runner.Conclude(s.Name, s.kind.Name, action, resolved.KnownAfter())
		result.Estimated = true
		return w.finish(s, result, nil)
	case !canRecord(s.prepared) && canRecord(resolved):
		if err := w.reserveLate(ctx, owned, s, resolved); err != nil {
			return w.conclude(s, report.Failed, err.Error())
		}
	}
	if s.ran = resolved; !s.kind.OnlyWaits {
		resolved.Begin = w.beginStep(owned, resolved)
	}
	result, outputs := w.runner.Install(ctx, resolved)
	if w.ownership.note(resolved.Owner, result); !failed(result) && !resolved.Spec.InstallOnly {
		w.ownership.noteDone(resolved.Owner)
	}
	return w.finish(s, result, outputs)
}

// finishPostponed runs the steps again that could not decide on an object before the others had ended.
func (w *Workflow) finishPostponed(ctx context.Context) {
	postponed := w.ownership.end()
	if w.runner.DryRun() || ctx.Err() != nil {
		return
	}
	runner := *w.runner
	runner.Listener = func(event progress.Event) {
		// The step has had its line.
		if event.Kind != progress.KindStarted && (event.Kind != progress.KindFinished || failed(event.Result)) {
			w.runner.Listener(event)
		}
	}
	for _, s := range w.steps {
		if s.ran == nil || !postponed.Has(s.ran.Owner) || failed(*s.result) {
			continue
		}
		s.ran.RunsAgain = true
		again, _ := runner.Install(ctx, s.ran)
		w.ownership.note(s.ran.Owner, again)
		result := *s.result
		result.Changes, result.Warnings = slices.Concat(result.Changes, again.Changes), again.Warnings
		result.Kept = append(
			slices.DeleteFunc(result.Kept, func(kept report.Kept) bool { return slices.Contains(again.Kept, kept) }),
			again.Kept...)
		if failed(again) || (result.Action == report.Unchanged && len(again.Changes) > 0) {
			result.State, result.Action, result.Ready = again.State, again.Action, again.Ready
			result.Message, result.Problems = again.Message, again.Problems
		}
		w.finish(s, result, s.outputs)
	}
}

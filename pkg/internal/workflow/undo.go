package workflow

import (
	"context"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

const reasonUndoing = "another step has failed, and the run is to be undone"

// mustUndo reports whether the run is an atomic apply in which a step has failed.
func (w *Workflow) mustUndo() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.runner.Atomic && !w.runner.DryRun() &&
		slices.ContainsFunc(w.steps, func(s *step) bool { return s.result != nil && failed(*s.result) })
}

// undo takes back what the steps have written, dependents first, and adds that to their results. recorded holds the
// entries that the record had before. It returns the results of any further work.
func (w *Workflow) undo(ctx context.Context, owned *record, recorded []entry) ([]report.Step, error) {
	progress.Note(ctx, "a step has failed; undoing this run")
	// No saved plan lists these writes, and no consent to lose data covers them.
	w.runner.Review, w.runner.AllowDataLoss = nil, false
	graph.Run(w.keys(), graph.Reverse(w.needs), w.Concurrency, func(key string) bool {
		if s := w.byKey[key]; s.ran != nil && ctx.Err() == nil {
			w.undoStep(ctx, s)
		}
		// What one step could not take back is no reason to leave the others.
		return true
	}, func(string, string) {})
	if ctx.Err() != nil {
		return nil, nil //nolint:nilerr // The caller reports that the run has been stopped.
	}

	// A step that this run has recorded, and that has left nothing, must not wait for a prune once it leaves the file.
	var gone []entry
	results := map[string]*report.Step{}
	for _, e := range owned.entries() {
		isNew := !slices.ContainsFunc(recorded, func(old entry) bool { return old.Owner == e.Owner })
		if !isNew {
			continue
		}
		if status, _, _ := w.runner.Silent().Status(ctx, w.build(e, true)); status.State == report.Absent {
			gone, results[e.Owner] = append(gone, e), &status
		}
	}
	if len(gone) == 0 {
		return nil, nil
	}
	w.trackOwnership(owned, nil)
	w.ownership.end()
	w.ownership.setLeaving(gone)
	for owner, result := range results {
		w.ownership.note(owner, *result)
	}
	return w.dropRemoved(ctx, owned, results, true)
}

func (w *Workflow) undoStep(ctx context.Context, s *step) {
	result := *s.result
	switch {
	case s.ran.CanBeUndone():
		if result.Undo = w.runner.Undo(ctx, s.ran); result.Undo.Error == "" && changes(result) && !failed(result) {
			result.Action, result.Ready, result.Outputs = report.Undone, false, report.Outputs{}
		}
	case len(result.Changes) > 0 || (s.ran.HasWritten() && changes(result)):
		result.Undo = &report.Undo{Changes: []report.Change{}, Kept: []report.Kept{
			{Object: s.kind.Name + "/" + s.Name, Namespace: result.Namespace, Reason: s.kind.WhyNotUndone()},
		}}
	}
	w.finish(s, result, s.outputs)
}

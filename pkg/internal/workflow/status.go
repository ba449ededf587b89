package workflow

import (
	"context"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/table"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Status describes the file's steps, and says what the tables show of them. It needs no charts.
func (w *Workflow) Status(ctx context.Context) ([]report.Step, []table.Query, error) {
	if err := w.requireCluster(ctx); err != nil {
		return nil, nil, err
	}
	tasks, err := w.selectTasks(ctx)
	if err != nil {
		return nil, nil, err
	}
	w.each(ctx, tasks, func(t *task) bool {
		w.describe(ctx, t)
		// What is wrong with one step hides nothing of those that need it.
		return true
	})
	results := w.results()
	var rows []table.Query
	for _, t := range tasks {
		if t.rows != nil {
			rows = append(rows, *t.rows)
		}
	}
	owned, err := w.readRecord(ctx)
	if err != nil {
		return results, rows, err
	}
	for _, left := range owned.Steps {
		if !w.hasStep(left.Step.Name) {
			results = append(results, w.runner.Conclude(left.Step.Name, left.Step.Type(), report.Skipped, hasLeft))
		}
	}
	return results, rows, nil
}

func (w *Workflow) describe(ctx context.Context, t *task) {
	switch step, err := w.resolve(ctx, forLooking(t.Step)); {
	case err != nil:
		w.conclude(t, report.Failed, err.Error())
	case !*step.Spec.Enabled:
		w.conclude(t, report.Skipped, reasonDisabled)
	case !step.isIdentified():
		w.conclude(t, report.Unchanged, "")
	default:
		if t.Manifests != nil {
			step = w.withContent(ctx, t, step)
		}
		result, outputs, rows := w.runner.Status(ctx, step.Step)
		t.rows = &rows
		w.finish(t.Name, result, outputs)
	}
}

// withContent returns a manifests step with its objects read, since only those show a hand edit.
func (w *Workflow) withContent(ctx context.Context, t *task, bare resolved) resolved {
	whole, err := w.resolve(ctx, t.Step)
	if err == nil && len(whole.unknown) > 0 {
		return bare
	}
	if err == nil {
		err = w.runner.Load(ctx, whole.Step)
	}
	if err != nil {
		progress.Warn(ctx, "%s: not looking for edits: %v", t.Name, w.runner.Masked(err))
		return bare
	}
	return whole
}

package workflow

import (
	"context"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/table"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Status describes the steps, and returns what the tables show of them. It needs no charts.
func (w *Workflow) Status(ctx context.Context) (rows []table.Query, err error) {
	err = w.run(ctx, w.status)
	for _, s := range w.steps {
		if s.rows != nil {
			rows = append(rows, *s.rows)
		}
	}
	return rows, err
}

func (w *Workflow) status(ctx context.Context) ([]report.Step, error) {
	if err := w.selectSteps(ctx); err != nil {
		return nil, err
	}
	w.each(ctx, func(s *step) bool {
		w.describe(ctx, s)
		// What is wrong with one step hides nothing of those that need it.
		return true
	})
	results, err := w.results(ctx)
	if err != nil {
		return results, err
	}
	owned, err := w.readRecord(ctx)
	if err != nil {
		return results, err
	}
	for _, left := range owned.Steps {
		if w.byKey[left.Step.Name] == nil {
			results = append(results, w.runner.Conclude(left.Step.Name, left.Step.Type(), report.Skipped, hasLeft))
		}
	}
	return results, nil
}

func (w *Workflow) describe(ctx context.Context, s *step) {
	switch resolved, err := w.resolveForStatus(ctx, s); {
	case err != nil:
		w.conclude(s, report.Failed, err.Error())
	case !*resolved.Spec.Enabled:
		w.conclude(s, report.Skipped, reasonDisabled)
	case !isIdentified(resolved):
		w.conclude(s, report.Unchanged, "")
	default:
		result, outputs, rows := w.runner.Status(ctx, resolved)
		s.rows = &rows
		w.finish(s, result, outputs)
	}
}

// resolveForStatus reads a step's inputs only if its kind needs them, and does without those that it cannot have.
func (w *Workflow) resolveForStatus(ctx context.Context, s *step) (*engine.Step, error) {
	if w.file == nil {
		return s.prepared, nil
	}
	bare, err := w.resolve(s.forStatus(), w.lookup(ctx))
	if err != nil || !s.kind.StatusNeedsInputs || !canRecord(bare) || !*bare.Spec.Enabled {
		return bare, err
	}
	whole, err := w.resolve(s.Step, w.lookup(ctx))
	if err == nil && len(whole.Unknown) > 0 {
		return bare, nil
	}
	if err == nil {
		err = w.runner.Load(ctx, whole)
	}
	if err != nil {
		progress.Warn(ctx, "%s: not looking for edits: %v", s.Name, w.runner.Masked(err))
		return bare, nil
	}
	return whole, nil
}

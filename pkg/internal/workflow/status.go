package workflow

import (
	"cmp"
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
		if s.leftOut == "" {
			w.describe(ctx, s)
		} else {
			w.describeUnwanted(ctx, s)
		}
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
		if w.byKey[left.Step.Name] == nil && len(w.Selectors) == 0 {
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
		w.describeUnwanted(ctx, s)
	case !isIdentified(resolved):
		w.conclude(s, report.Unchanged, "")
	default:
		result, outputs, rows := w.runner.Status(ctx, resolved)
		s.rows = &rows
		w.finish(s, result, outputs)
	}
}

// describeUnwanted is for a step that is disabled or is to be absent. Only the second is at fault if it is installed.
func (w *Workflow) describeUnwanted(ctx context.Context, s *step) {
	reason, access := cmp.Or(s.leftOut, reasonDisabled), w.lenient()
	if s.isAbsent {
		access = w.strict()
	}
	bare, err := w.resolve(ctx, s, s.forStatus(), access)
	if err != nil && s.isAbsent {
		w.conclude(s, report.Failed, err.Error())
		return
	}
	if err != nil || !isIdentified(bare) || s.kind.OnlyWaits {
		w.conclude(s, report.Skipped, reason)
		return
	}
	result, outputs, rows := w.runner.Silent().Status(ctx, bare)
	switch {
	case failed(result) && s.isAbsent:
	case failed(result):
		result.Action, result.Message = report.Skipped, reason+"; whether it is installed is not known: "+result.Message
	case result.State == report.Absent:
		result.Action, result.Message = report.Skipped, reason
	case s.isAbsent:
		s.rows, result.State, result.Message = &rows, report.Outdated, reason+", but still installed"
	default:
		s.rows, result.Action, result.Message = &rows, report.Skipped, reason+", but installed"
	}
	w.finish(s, result, outputs)
}

// resolveForStatus reads a step's inputs only if its kind needs them, and does without those that it cannot have.
func (w *Workflow) resolveForStatus(ctx context.Context, s *step) (*engine.Step, error) {
	if w.file == nil {
		return s.prepared, nil
	}
	bare, err := w.resolve(ctx, s, s.forStatus(), w.strict())
	if err != nil || !s.kind.StatusNeedsInputs || !canRecord(bare) || !*bare.Spec.Enabled {
		return bare, err
	}
	whole, err := w.resolveWhole(ctx, s, w.strict())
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

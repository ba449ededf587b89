package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// HasWritten reports whether an atomic run has begun to carry out a plan of the step's that writes.
func (s *Step) HasWritten() bool { return len(s.executed) > 0 }

// CanBeUndone reports whether one of those plans can be taken back.
func (s *Step) CanBeUndone() bool {
	return slices.ContainsFunc(s.executed, func(plan *Plan) bool { return plan.Undo != nil })
}

// Undo takes back what a step that CanBeUndone has written, under its Lease. It deletes no volume.
func (r *Runner) Undo(ctx context.Context, step *Step) *report.Undo {
	undoing := *step
	undoing.Pruning, undoing.Others = true, nil
	result := r.Do(ctx, &undoing, func(_ context.Context, env *Env) (*Plan, error) {
		return &Plan{
			Action: report.Undone, Lock: step.executed[0].Lock,
			// Each Undo finds out by itself whether another run has written.
			StillValid: func(context.Context) (bool, error) { return true, nil },
			Execute: func(ctx context.Context) (report.Outputs, error) {
				for _, plan := range slices.Backward(step.executed) {
					if plan.Undo == nil {
						continue
					}
					if err := plan.Undo(ctx, env); err != nil {
						return nil, fmt.Errorf("undoing it: %w", err)
					}
				}
				return nil, nil
			},
		}, nil
	})
	for i, kept := range result.Kept {
		result.Kept[i].Reason = remove.WithoutOverride(kept.Reason)
	}
	return &report.Undo{Changes: result.Changes, Kept: result.Kept, Error: result.Message}
}

// Why some objects stay as a run that is undone has left them.
const (
	CRDsStay = "a CRD is not taken back, since its resources could lose data"
	HasRun   = "it may have run, and what it did stays"
)

package workflow

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// confirm checks that the entries can be removed, shows what that would delete, and asks, unless it has asked about
// them all.
func (w *Workflow) confirm(ctx context.Context, toRemove []entry, pruning bool) error {
	if err := w.prepareRemoval(ctx, toRemove); err != nil {
		return err
	}
	if !w.asks() || !slices.ContainsFunc(toRemove, func(e entry) bool { return !w.confirmed[e.Owner] }) {
		return nil
	}
	stays := reasonsToKeep(toRemove)
	var going []*engine.Step
	for _, e := range slices.Backward(toRemove) {
		if w.confirmed[e.Owner] = true; stays[e.Owner] == "" {
			built := w.build(e, pruning)
			built.FollowsChanges, going = true, append(going, built)
		}
	}
	w.ownership.setLeaving(toRemove)
	defer w.ownership.setLeaving(nil)
	return w.askToRemove(ctx, going, "and any namespace that these steps created, unless it holds something else")
}

func (w *Workflow) asks() bool { return w.Confirm != nil && !w.runner.DryRun() }

// askToRemove previews the removal of steps, and asks unless there is nothing to remove. more ends the question.
func (w *Workflow) askToRemove(ctx context.Context, going []*engine.Step, more ...string) error {
	lines, _ := parallel.Map(going, func(one *engine.Step) ([]string, error) {
		preview := w.runner.Silent().Remove(ctx, one)
		// An object that moves to another step holds the removal up only until that step has run.
		if isGone(&preview) && len(preview.Changes) == 0 && !steps.KindOf(one.Spec).KeepsHistory {
			return nil, nil
		}
		lines := []string{fmt.Sprintf("step %s (%s)", one.Spec.Name, one.Owner)}
		if failed(preview) {
			lines = append(lines, "  what it would delete is not known: "+preview.Message)
		}
		for _, change := range preview.Changes {
			if change.Change == report.Deleted || change.Change == report.Executed {
				lines = append(lines, "  "+change.Object)
			}
		}
		return lines, nil
	})
	if question := slices.Concat(lines...); len(question) > 0 {
		return w.Confirm(ctx, append(question, more...))
	}
	return nil
}

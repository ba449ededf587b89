package workflow

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// confirm shows what removing the entries would delete, and asks, unless it has asked about them all.
func (w *Workflow) confirm(ctx context.Context, owned *record, doomed []entry) error {
	if w.Confirm == nil || w.runner.DryRun() {
		return nil
	}
	if !slices.ContainsFunc(doomed, func(e entry) bool { return !w.confirmed[e.Owner] }) {
		return nil
	}
	for _, e := range doomed {
		w.confirmed[e.Owner] = true
	}
	stays := spared(doomed)
	w.claims.setLeaving(doomed)
	defer w.claims.setLeaving(nil)
	lines, _ := parallel.Map(doomed, func(e entry) ([]string, error) {
		if stays[e.Owner] != "" {
			return nil, nil
		}
		step := w.build(e, len(doomed) < len(owned.Steps))
		step.FollowsChanges = true
		preview := w.runner.Silent().Remove(ctx, step)
		// An object that moves to another step holds the removal up only until that step has run.
		if isGone(&preview) && len(preview.Changes) == 0 && e.Step.Release == nil {
			return nil, nil
		}
		lines := []string{fmt.Sprintf("step %s (%s)", e.Step.Name, e.Owner)}
		for _, change := range preview.Changes {
			if change.Change == report.Deleted {
				lines = append(lines, "  "+change.Object)
			}
		}
		return lines, nil
	})
	if slices.Reverse(lines); len(slices.Concat(lines...)) == 0 {
		return nil
	}
	return w.Confirm(ctx, append(slices.Concat(lines...), "and any namespace that these steps created, unless it holds something else"))
}

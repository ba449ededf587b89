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

// Question is what a user is asked before a removal.
type Question struct {
	// Lines list what would go.
	Lines []string
	// Steps counts the components that would go, and Objects what would be deleted, as far as that is known.
	Steps, Objects int
	// Context and Server name the cluster.
	Context, Server string
}

// askToRemove previews the removal of steps, and asks unless there is nothing to remove. more ends the question.
func (w *Workflow) askToRemove(ctx context.Context, going []*engine.Step, more ...string) error {
	previews, _ := parallel.Map(going, func(one *engine.Step) (report.Step, error) {
		return w.runner.Silent().Remove(ctx, one), nil
	})
	var question Question
	for i, preview := range previews {
		if i > 0 && len(preview.Kept) > 0 { // the reason to keep it may go with an earlier step
			restore := w.ownership.assumeDeleted(previews[:i])
			preview = w.runner.Silent().Remove(ctx, going[i])
			restore()
		}
		// An object that moves to another step holds the removal up only until that step has run.
		if !isGone(&preview) || len(preview.Changes) > 0 || steps.KindOf(going[i].Spec).KeepsHistory {
			question.add(going[i], preview)
		}
	}
	if question.Steps == 0 {
		return nil
	}
	question.Lines = append(question.Lines, more...)
	return w.ask(ctx, question)
}

func (w *Workflow) ask(ctx context.Context, question Question) error {
	question.Context, question.Server = w.session.Report.Context, w.runner.Secrets.Name(w.session.Report.Server)
	for i, line := range question.Lines {
		question.Lines[i] = w.runner.Secrets.Name(line)
	}
	return w.Confirm(ctx, question)
}

func (q *Question) add(step *engine.Step, preview report.Step) {
	q.Steps, q.Lines = q.Steps+1, append(q.Lines, fmt.Sprintf("step %s (%s)", step.Spec.Name, step.Owner))
	if failed(preview) {
		q.Lines = append(q.Lines, "  what it would delete is not known: "+preview.Message)
	}
	named := map[string]int{}
	for _, change := range preview.Changes {
		if change.Hook == "" && change.Namespace != "" {
			named[change.Object]++
		}
	}
	for _, change := range preview.Changes {
		switch {
		case change.Hook != "":
			q.Lines = append(q.Lines, fmt.Sprintf("  (runs %s as a %s hook)", change.Object, change.Hook))
		case change.Change == report.Deleted:
			line := "  " + change.Object
			if named[change.Object] > 1 {
				line += " in " + change.Namespace
			}
			q.Objects, q.Lines = q.Objects+1, append(q.Lines, line)
		case change.Change == report.Executed:
			q.Lines = append(q.Lines, "  "+change.Object)
		}
	}
}

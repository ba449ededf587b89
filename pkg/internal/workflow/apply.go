package workflow

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Apply converges the file, or previews that if the runner's DryRun is set. An error is one that no step is to blame for.
func (w *Workflow) Apply(ctx context.Context) ([]report.Step, error) {
	if w.Prune && len(w.Only)+len(w.Skip) > 0 {
		return nil, errors.New("--prune needs the whole file, so it cannot go with --only or --skip")
	}
	if origin := yamlfile.OriginOf(w.file); w.file.Steps == nil && origin.IsFromFile() {
		return nil, origin.Errorf("steps", "the file has no steps, as if it had been cut off; write steps: [] if that is meant")
	}
	if err := w.requireCluster(ctx); err != nil {
		return nil, err
	}
	owned, err := w.readRecord(ctx)
	if err != nil {
		return nil, err
	}
	tasks, err := w.prepare(ctx)
	if err != nil {
		return nil, err
	}
	w.useClaims(owned, tasks)
	if err := w.load(ctx, tasks); err != nil {
		return nil, err
	}
	ctx, release := w.fence(ctx)
	defer release()
	if err := w.begin(ctx, owned, tasks); err != nil {
		return nil, err
	}
	w.each(ctx, tasks, func(t *task) bool { return w.install(ctx, t, owned) })
	w.finishPostponed(ctx, tasks)
	results := w.results()
	if ctx.Err() != nil {
		return results, context.Cause(ctx)
	}
	leavers, err := w.settleLeavers(ctx, owned, tasks, !slices.ContainsFunc(results, failed))
	return append(results, leavers...), err
}

// each calls run for every task that is to run, as soon as those that it needs have succeeded.
func (w *Workflow) each(ctx context.Context, tasks []*task, run func(*task) (succeeded bool)) {
	byName, used := index(tasks), map[string]bool{}
	for _, t := range running(tasks) {
		for _, ref := range w.uses[t.Name] {
			used[ref.Step] = true
		}
	}
	skip := func(name, reason string, outputs report.Outputs) bool {
		return w.finish(name, w.runner.Conclude(name, byName[name].Type(), report.Skipped, reason), outputs)
	}
	graph.Run(w.names, w.needs, w.Concurrency, func(name string) bool {
		switch t := byName[name]; {
		case ctx.Err() != nil:
			return skip(name, context.Cause(ctx).Error(), nil)
		case t.leftOut != "" && used[name]:
			return skip(name, t.leftOut, w.installedOutputs(ctx, t))
		case t.leftOut != "":
			return skip(name, t.leftOut, nil)
		default:
			return run(t)
		}
	}, func(name, cause string) { skip(name, "it needs "+cause+", which failed", nil) })
}

func (w *Workflow) conclude(t *task, action report.Action, message string) bool {
	return w.finish(t.Name, w.runner.Conclude(t.Name, t.Type(), action, message), nil)
}

func (w *Workflow) install(ctx context.Context, t *task, owned *record) bool {
	step, err := w.refine(ctx, t)
	switch {
	case err != nil:
		return w.conclude(t, report.Failed, err.Error())
	case !*step.Spec.Enabled:
		return w.conclude(t, report.Skipped, reasonDisabled)
	case !step.isIdentified():
		return w.conclude(t, report.Installed, "known after "+strings.Join(step.After, ", "))
	case !t.early.canClaim() && step.canClaim():
		if err := w.reserveLate(ctx, owned, t, step); err != nil {
			return w.conclude(t, report.Failed, err.Error())
		}
	}
	t.ran, step.Begin = step.Step, w.beginStep(owned, step)
	result, outputs := w.runner.Install(ctx, step.Step)
	if w.claims.note(step.Owner, result); !failed(result) && !step.Spec.InstallOnly {
		w.claims.noteDone(step.Owner)
	}
	return w.finish(t.Name, result, outputs)
}

// finishPostponed runs the steps again that could not decide on an object before the others had ended.
func (w *Workflow) finishPostponed(ctx context.Context, tasks []*task) {
	postponed := w.claims.end()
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
	for _, t := range tasks {
		first := w.ended[t.Name]
		if t.ran == nil || !postponed.Has(t.ran.Owner) || failed(first.Step) {
			continue
		}
		again, _ := runner.Install(ctx, t.ran)
		w.claims.note(t.ran.Owner, again)
		result := first.Step
		result.Changes, result.Warnings = slices.Concat(result.Changes, again.Changes), again.Warnings
		result.Kept = append(slices.DeleteFunc(result.Kept, func(kept report.Kept) bool { return slices.Contains(again.Kept, kept) }), again.Kept...)
		if failed(again) || (result.Action == report.Unchanged && len(again.Changes) > 0) {
			result.State, result.Action, result.Ready = again.State, again.Action, again.Ready
			result.Message, result.Problems = again.Message, again.Problems
		}
		w.finish(t.Name, result, first.outputs)
	}
}

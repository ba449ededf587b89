package workflow

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

const hasLeft = "it has left the file; apply --prune removes it, and --forget lets it go"

// Destroy removes what the record lists, dependents first. It needs neither charts nor secrets.
func (w *Workflow) Destroy(ctx context.Context) ([]report.Step, error) {
	if err := w.requireCluster(ctx); err != nil {
		return nil, err
	}
	owned, err := w.readRecord(ctx)
	if err != nil {
		return nil, err
	}
	if owned.stored == nil {
		progress.Note(ctx, "nothing to destroy: namespace %s has no record of %s", w.file.RecordNamespace, w.file.Name)
		return nil, nil
	}
	// Protection counts as soon as it is written, and until an apply has recorded that it is lifted.
	doomed := slices.Clone(owned.Steps)
	for i, e := range doomed {
		if at := slices.Index(w.names(), e.Step.Name); at >= 0 && w.file.Steps[at].Protect {
			doomed[i].Step.Protect = true
		}
	}
	w.factory.Manifests.Destroying = true
	if err := w.confirm(ctx, owned, doomed); err != nil {
		return nil, err
	}
	return w.remove(ctx, owned, doomed, false)
}

// settleLeavers prunes the steps that have left the file, or reports them.
func (w *Workflow) settleLeavers(ctx context.Context, owned *record, tasks []*task, allWell bool) ([]report.Step, error) {
	leavers := leaversOf(owned, tasks)
	if w.Prune && allWell && len(leavers) > 0 {
		return w.remove(ctx, owned, leavers, true)
	}
	reason := hasLeft
	if w.Prune {
		reason = "it has left the file, and is not pruned while a step fails"
	}
	var results []report.Step
	for _, e := range leavers {
		// A manifests step that was renamed has handed over all its objects.
		if step := w.build(e, true); allWell && len(w.Only)+len(w.Skip) == 0 && e.Step.Manifests != nil {
			runner := w.quiet()
			if preview := runner.Remove(ctx, step); !failed(preview) && len(preview.Changes)+len(preview.Kept) == 0 {
				runner.DryRun = w.runner.DryRun
				if !failed(runner.Remove(ctx, step)) {
					if err := w.update(ctx, owned, func(c *content) { c.drop(e.Owner) }); err != nil {
						return results, err
					}
					continue
				}
			}
		}
		results = append(results, w.runner.Conclude(e.Step.Name, e.Step.Type(), report.Skipped, reason))
	}
	return results, nil
}

func (w *Workflow) build(e entry, pruning bool) *engine.Step {
	settings := identity(e.Step)
	settings.SetDefaults()
	step := w.factory.Build(settings)
	step.Provisional, step.Pruning = w.runner.DryRun, pruning
	return step
}

// spared returns why some of the doomed must stay, by Owner: they are protected, or something protected needs them.
func spared(doomed []entry) map[string]string {
	needs, reasons := needsOf(doomed), map[string]string{}
	for _, e := range doomed {
		if e.Step.Protect {
			for _, needed := range graph.Closure(e.Needs, needs) {
				if reasons[needed] == "" {
					reasons[needed] = "the protected step " + e.Step.Name + " needs it"
				}
			}
			reasons[e.Owner] = "it is protected"
		}
	}
	return reasons
}

func needsOf(entries []entry) graph.Needs {
	needs := graph.Needs{}
	for _, e := range entries {
		needs[e.Owner] = e.Needs
	}
	return needs
}

// confirm shows what removing the entries would delete, and asks.
func (w *Workflow) confirm(ctx context.Context, owned *record, doomed []entry) error {
	if w.Confirm == nil || w.runner.DryRun {
		return nil
	}
	stays := spared(doomed)
	lines, _ := parallel.Map(doomed, func(e entry) ([]string, error) {
		if stays[e.Owner] != "" {
			return nil, nil
		}
		step := w.build(e, len(doomed) < len(owned.Steps))
		step.Provisional = true
		preview := w.quiet().Remove(ctx, step)
		if !failed(preview) && len(preview.Changes) == 0 && e.Step.Release == nil {
			return nil, nil
		}
		lines := []string{fmt.Sprintf("step %s (%s)", e.Step.Name, e.Owner)}
		for _, change := range preview.Changes {
			lines = append(lines, "  "+change.Object)
		}
		return lines, nil
	})
	if slices.Reverse(lines); len(slices.Concat(lines...)) == 0 {
		return nil
	}
	return w.Confirm(ctx, append(slices.Concat(lines...), "and any namespace that these steps created, unless it holds something else"))
}

// remove uninstalls entries, each after those that need it are gone, and then the namespaces that they created.
func (w *Workflow) remove(ctx context.Context, owned *record, doomed []entry, pruning bool) ([]report.Step, error) {
	stays, byOwner := spared(doomed), map[string]entry{}
	var owners []string
	for _, e := range slices.Backward(doomed) {
		owners, byOwner[e.Owner] = append(owners, e.Owner), e
	}
	skip := func(owner, reason string) bool {
		step := byOwner[owner].Step
		return w.finish(owner, w.runner.Conclude(step.Name, step.Type(), report.Skipped, reason), nil)
	}
	graph.Run(owners, graph.Reverse(needsOf(doomed)), w.Concurrency, func(owner string) bool {
		switch {
		case stays[owner] != "":
			return skip(owner, stays[owner])
		case ctx.Err() != nil:
			return skip(owner, context.Cause(ctx).Error())
		default:
			return w.finish(owner, w.runner.Remove(ctx, w.build(byOwner[owner], pruning)), nil)
		}
	}, func(owner, cause string) { skip(owner, byOwner[cause].Step.Name+" needs it, and could not be removed") })
	if ctx.Err() != nil {
		return w.resultsOf(owners), context.Cause(ctx)
	}

	gone := slices.DeleteFunc(slices.Clone(owners), func(owner string) bool {
		return failed(w.results[owner]) || w.results[owner].Action == report.Skipped
	})
	// The entries go last: they are what tells the namespaces as ours to a run that comes after a crash.
	left, err := w.removeNamespaces(ctx, owned, gone, pruning)
	if err == nil {
		err = w.update(ctx, owned, func(c *content) {
			if c.drop(gone...); len(c.Steps) == 0 {
				left = nil
			}
			c.Namespaces = left
		})
	}
	return w.resultsOf(append(owners, namespacesStep)), err
}

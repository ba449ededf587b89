package workflow

import (
	"context"
	"errors"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

func (w *Workflow) build(e entry, pruning bool) *engine.Step {
	settings := steps.Identity(e.Step)
	if fromFile, found := w.removals[e.Owner]; found {
		settings = fromFile
	}
	settings.SetDefaults()
	built := w.factory.Build(settings)
	built.FollowsChanges, built.Pruning, built.MayNotHaveStarted = w.runner.DryRun(), pruning, !e.Started
	return built
}

// reasonsToKeep returns why some of the entries must stay, by Owner: they are protected, or something protected needs
// them.
func reasonsToKeep(toRemove []entry) map[string]string {
	needs, reasons := needsOf(toRemove), map[string]string{}
	for _, e := range toRemove {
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

// isEmpty reports whether the preview of a removal has found nothing to delete and nothing to keep.
func isEmpty(preview report.Step) bool {
	return isGone(&preview) && len(preview.Changes)+len(preview.Kept) == 0
}

// remove uninstalls entries, and then the namespaces that they created.
func (w *Workflow) remove(ctx context.Context, owned *record, toRemove []entry, pruning bool) ([]report.Step, error) {
	if err := w.acquire(owned); err != nil {
		return nil, err
	}
	w.ownership.setLeaving(toRemove)
	results, byOwner := w.uninstall(ctx, toRemove, pruning)
	if ctx.Err() != nil {
		return results, context.Cause(ctx)
	}
	cleanedUp, err := w.dropRemoved(ctx, owned, byOwner, pruning)
	return append(results, cleanedUp...), err
}

// dropRemoved removes the namespaces that only the components that are gone have used, and takes those components out
// of the record. It returns the result of the former, if there was anything to do.
func (w *Workflow) dropRemoved(
	ctx context.Context,
	owned *record,
	byOwner map[string]*report.Step,
	pruning bool,
) ([]report.Step, error) {
	var gone []string
	for owner, result := range byOwner {
		if isGone(result) {
			gone = append(gone, owner)
		}
	}
	var results []report.Step
	cleanup := w.newCleanup(ctx, owned, byOwner, pruning)
	if result, needed := w.removeNamespaces(ctx, cleanup); needed {
		if results = append(results, result); failed(result) {
			return results, errors.New("the record is kept until the namespaces are gone; run this again")
		}
	}
	// The entries go last: they are what tells the namespaces as ours to a run that comes after a crash.
	return results, w.update(ctx, owned, func(c *content) {
		if c.drop(gone...); pruning {
			c.link(w.needs)
		}
		if c.Namespaces = cleanup.left; len(c.Steps) == 0 {
			c.Namespaces = nil
		}
	})
}

func isGone(result *report.Step) bool {
	return result != nil && result.Action != report.Failed && result.Action != report.Skipped
}

// uninstall removes each entry after those that need it are gone. The results are last entry first, and byOwner points
// into them.
func (w *Workflow) uninstall(
	ctx context.Context,
	toRemove []entry,
	pruning bool,
) (results []report.Step, byOwner map[string]*report.Step) {
	results, byOwner = make([]report.Step, len(toRemove)), map[string]*report.Step{}
	stays, entries := reasonsToKeep(toRemove), map[string]entry{}
	var owners []string
	for _, e := range slices.Backward(toRemove) {
		byOwner[e.Owner], entries[e.Owner] = &results[len(owners)], e
		owners = append(owners, e.Owner)
	}
	skip := func(owner, reason string) {
		recorded := entries[owner].Step
		*byOwner[owner] = w.runner.Conclude(recorded.Name, recorded.Type(), report.Skipped, reason)
	}
	graph.Run(owners, graph.Reverse(needsOf(toRemove)), w.Concurrency, func(owner string) bool {
		switch {
		case stays[owner] != "":
			skip(owner, stays[owner])
		case ctx.Err() != nil:
			skip(owner, context.Cause(ctx).Error())
		default:
			*byOwner[owner] = w.runner.Remove(ctx, w.build(entries[owner], pruning))
			w.ownership.note(owner, *byOwner[owner])
			return isGone(byOwner[owner])
		}
		return true
	}, func(owner, cause string) { skip(owner, entries[cause].Step.Name+" needs it, and could not be removed") })
	return results, byOwner
}

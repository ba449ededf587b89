package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Destroy removes what a file's record lists, dependents first, or the steps of a command.
// It needs neither charts nor secrets.
func (w *Workflow) Destroy(ctx context.Context) error {
	if w.file != nil {
		return w.run(ctx, w.destroyFile)
	}
	return w.run(ctx, func(ctx context.Context) ([]report.Step, error) {
		var going []*engine.Step
		for _, s := range w.steps {
			going = append(going, s.prepared)
		}
		if w.asks() {
			if err := w.askToRemove(ctx, going); err != nil {
				return nil, err
			}
		}
		w.each(ctx, func(s *step) bool { return w.finish(s, w.runner.Remove(ctx, s.prepared), nil) })
		return w.results(ctx)
	})
}

func (w *Workflow) destroyFile(ctx context.Context) ([]report.Step, error) {
	if len(w.Only)+len(w.Skip)+len(w.Forget) > 0 {
		return nil, errors.New("destroy removes all that the record lists, and cannot leave steps out")
	}
	owned, err := w.readRecord(ctx)
	if err != nil {
		return nil, err
	}
	if owned.stored == nil {
		if w.keepsRecord() {
			w.lockKey().ClearIfDead(ctx, w.runner.Cluster)
		}
		progress.Note(ctx, "nothing to destroy: namespace %s has no record of %s", w.file.RecordNamespace, w.file.Name)
		return nil, nil
	}
	protected, err := w.protectedSteps(ctx, owned)
	if err != nil {
		return nil, err
	}
	w.trackOwnership(owned, protected)
	w.ownership.destroying = true
	w.ownership.end()
	ctx, release := w.fence(ctx)
	defer release()
	// The record may change until the Lease is held.
	for locked := false; ; locked = true {
		// Protection counts as soon as it is written, and until an apply has recorded that it is lifted.
		for i, e := range owned.Steps {
			owned.Steps[i].Step.Protect = e.Step.Protect ||
				slices.ContainsFunc(protected, func(s *step) bool { return s.standsFor(e) || s.Name == e.Step.Name })
		}
		if err := w.confirm(ctx, owned, owned.entries()); err != nil {
			return nil, err
		}
		if locked {
			return w.remove(ctx, owned, owned.entries(), false)
		}
		if err := w.acquire(owned); err != nil {
			return nil, err
		}
	}
}

// protectedSteps returns the steps that the file protects now. Only their variables, and those in protect, are needed.
func (w *Workflow) protectedSteps(ctx context.Context, owned *record) ([]*step, error) {
	var protected []*step
	for _, s := range w.steps {
		s.leftOut = reasonDisabled
		if err := w.readProtection(s, w.lookup(ctx)); err != nil {
			return nil, fmt.Errorf("finding out whether the step %s is protected: %w", s.Name, err)
		}
		if !s.isProtected() {
			continue
		}
		if err := w.identify(ctx, s, true); s.owner == "" && !slices.ContainsFunc(owned.Steps, s.standsFor) {
			return nil, s.errorf("", "the step %s is protected, and it is not known which component it is: %w", s.Name,
				cmp.Or(err, errors.New("that depends on an output, and the record has no step of that name")))
		}
		protected = append(protected, s)
	}
	return protected, nil
}

func (w *Workflow) build(e entry, pruning bool) *engine.Step {
	settings := steps.Identity(e.Step)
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
	var gone []string
	for owner, result := range byOwner {
		if isGone(result) {
			gone = append(gone, owner)
		}
	}
	cleanup := w.newCleanup(ctx, owned, byOwner, pruning)
	if result, needed := w.removeNamespaces(ctx, cleanup); needed {
		if results = append(results, result); failed(result) {
			return results, errors.New("the record is kept until the namespaces are gone; run this again")
		}
	}
	// The entries go last: they are what tells the namespaces as ours to a run that comes after a crash.
	return results, w.update(ctx, owned, func(c *content) {
		c.drop(gone...)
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

package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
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
	if len(w.Skip)+len(w.Forget) > 0 {
		return nil, errors.New("destroy can select steps, but neither skip nor forget them")
	}
	owned, err := w.readRecord(ctx)
	if err != nil {
		return nil, err
	}
	if owned.stored == nil {
		if _, err := w.chosen(w.Only); err != nil {
			return nil, err
		}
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
	w.trackOwnership(owned, w.stepsThatStay(ctx, owned, protected))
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
		going, err := w.entriesToDestroy(owned)
		if err == nil {
			err = w.confirm(ctx, going, false)
		}
		switch {
		case err != nil:
			return nil, err
		case len(going) == 0 && w.isPartial():
			progress.Note(ctx, "nothing to destroy: none of these steps is in the record")
			return nil, nil
		case locked:
			return w.remove(ctx, owned, going, false)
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
		if err := w.readProtection(ctx, s, w.strict()); err != nil {
			return nil, fmt.Errorf("finding out whether the step %s is protected: %w", s.Name, err)
		}
		if !s.isProtected() || s.kind.OnlyWaits {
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

// stepsThatStay returns the steps that still want their objects: the protected ones, and the installed ones that the
// run does not select.
func (w *Workflow) stepsThatStay(ctx context.Context, owned *record, protected []*step) []*step {
	if !w.isPartial() {
		return protected
	}
	chosen, _ := w.chosen(w.Only) // entriesToDestroy reports the error.
	return slices.DeleteFunc(slices.Clone(w.steps), func(s *step) bool {
		if slices.Contains(protected, s) {
			return false
		}
		_ = w.identify(ctx, s, false) // Without its variables, its name tells.
		return chosen.Has(s.Name) || !owned.hasStep(s.Name, s.owner)
	})
}

// entriesToDestroy returns all of a record's entries, or those that the run selects. It refuses to remove one that
// another needs, which stays.
func (w *Workflow) entriesToDestroy(owned *record) ([]entry, error) {
	entries := owned.entries()
	var names []string
	for _, e := range entries {
		names = append(names, e.Step.Name)
	}
	chosen, err := w.chosen(names)
	if chosen == nil || err != nil {
		return entries, err
	}
	isChosen := func(e entry) bool {
		// The step may have been renamed since the last apply.
		if i := slices.IndexFunc(w.steps, func(s *step) bool { return s.owner == e.Owner }); i >= 0 {
			return chosen.Has(w.steps[i].Name)
		}
		return chosen.Has(e.Step.Name)
	}
	going := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !isChosen(e) })
	needs := needsOf(entries)
	var errs []error
	for _, stays := range slices.DeleteFunc(entries, isChosen) {
		needed := sets.New(graph.Closure(stays.Needs, needs)...)
		for _, e := range going {
			switch {
			case !needed.Has(e.Owner):
			case stays.Step.Protect:
				errs = append(errs,
					fmt.Errorf("%s cannot be removed: the protected step %s needs it", e.Step.Name, stays.Step.Name))
			case !w.NoNeeds:
				errs = append(errs, fmt.Errorf("%s needs %s: select it too, or use --no-needs to leave it without", stays.Step.Name,
					e.Step.Name))
			}
		}
	}
	return going, errors.Join(errs...)
}

package workflow

import (
	"context"
	"errors"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// checkAbsent refuses a step that is to be absent and cannot be removed for sure.
func (w *Workflow) checkAbsent(s *step) error {
	switch {
	case s.kind.OnlyWaits:
		return nil
	case s.owner == "" || s.protect == nil:
		return s.errorf("absent", "step %s: the name, the namespace and the protection of a step that is to be absent "+
			"cannot depend on an output", s.Name)
	default:
		return w.reserve(s, s.owner)
	}
}

// absentEntries returns an entry for each step that this run is to remove. The file names the component, so that need
// not be in the record: Helm may have installed it.
func (w *Workflow) absentEntries(owned *record) (entries []entry) {
	for _, s := range w.steps {
		if s.leftOut != reasonAbsent || s.kind.OnlyWaits {
			continue
		}
		e, recorded := owned.find(s.owner)
		if !recorded {
			e = entry{Owner: s.owner, Step: s.identity}
			for _, needed := range w.needs[s.key] {
				e.Needs = append(e.Needs, w.byKey[needed].owner)
			}
		}
		e.Step.Name, e.Started = s.Name, true
		entries = append(entries, e)
	}
	return entries
}

// checkRemovable fails for an absent step that the run would leave in place, since it could not do what the file says.
func (w *Workflow) checkRemovable(owned *record, absent []entry) error {
	var errs []error
	for _, e := range absent {
		s := w.byKey[e.Step.Name]
		for _, other := range owned.entries() {
			if other.Step.Name == s.Name && other.Step.Type() == s.Type() && !owned.has(e.Owner) {
				errs = append(errs, s.errorf("absent", "step %s names %s, but has installed %s; keep its name and namespace",
					s.Name, e.Owner, other.Owner))
			}
		}
		if e.Step.Protect || s.isProtected() {
			errs = append(errs, s.errorf("absent", "step %s is protected; apply the file without protect and without absent "+
				"first, or with enabled: false", s.Name))
		}
		for _, other := range w.steps {
			recorded, _ := owned.find(other.owner)
			isProtected := other.isProtected() || (other.protect == nil && recorded.Step.Protect)
			if isProtected && other != s && owned.has(e.Owner) &&
				slices.Contains(graph.Closure(w.needs[other.key], w.needs), s.key) {
				errs = append(errs,
					s.errorf("absent", "step %s cannot be removed: the protected step %s needs it", s.Name, other.Name))
			}
		}
	}
	return errors.Join(errs...)
}

// absentToRemove returns the entries of the absent steps that have something to remove, and the results of the others.
func (w *Workflow) absentToRemove(
	ctx context.Context,
	owned *record,
	allWell bool,
) (toRemove []entry, results []report.Step) {
	entries := w.absentEntries(owned)
	previews, _ := parallel.Map(entries, func(e entry) (report.Step, error) {
		if owned.has(e.Owner) {
			return report.Step{}, nil
		}
		return w.runner.Silent().Remove(ctx, w.build(e, true)), nil
	})
	for i, e := range entries {
		switch preview := previews[i]; {
		case preview.State == report.Absent && preview.Action == report.Unchanged:
			// Nothing is written, and so no Lease is taken.
			w.runner.Listener(progress.Event{Kind: progress.KindFinished, Step: e.Step.Name, Result: preview})
			results = append(results, preview)
		case !allWell:
			results = append(results, w.runner.Conclude(e.Step.Name, e.Step.Type(), report.Skipped,
				reasonAbsent+", and is not removed while a step fails"))
		default:
			toRemove = append(toRemove, e)
		}
	}
	return toRemove, results
}

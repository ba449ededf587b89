package workflow

import (
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

const hasLeft = "it has left the file; apply --prune removes it, and --forget lets it go"

// obsoleteEntries returns the recorded components that no step of the file stands for any more.
func (w *Workflow) obsoleteEntries(owned *record) []entry {
	owners, names := map[string]bool{}, map[string]bool{}
	for _, s := range w.steps {
		if s.ran != nil {
			owners[s.ran.Owner] = true
			continue
		}
		// A step that does not run stays as it was installed, whatever it says now.
		owners[s.owner] = true
		names[s.Name] = !s.kind.OnlyWaits && ((s.leftOut != "" && s.leftOut != reasonAbsent) || s.owner == "")
	}
	return slices.DeleteFunc(owned.entries(), func(e entry) bool { return owners[e.Owner] || names[e.Step.Name] })
}

// renamedTo returns a step that may be an entry's under a new name, since it is not known which component it is.
func (w *Workflow) renamedTo(e entry, owned *record) *step {
	recorded := owned.entries()
	for _, s := range w.steps {
		if s.owner == "" && s.ran == nil && s.Type() == e.Step.Type() && !slices.ContainsFunc(recorded, s.standsFor) {
			return s
		}
	}
	return nil
}

func (w *Workflow) toForget(ctx context.Context, obsolete []entry) (owners []string, err error) {
	var names []string
	w.session.Report.Forgotten = nil
	for _, e := range obsolete {
		names = append(names, e.Step.Name)
		if slices.Contains(w.Forget, e.Step.Name) {
			owners = append(owners, e.Owner)
			if w.session.Report.Forgotten = append(w.session.Report.Forgotten, e.Step.Name); !w.runner.DryRun() {
				progress.Note(ctx, "forgetting %s (%s), which stays in the cluster", e.Step.Name, e.Owner)
			}
		}
	}
	for _, name := range w.Forget {
		switch {
		case slices.Contains(names, name):
		case w.byKey[name] != nil:
			return nil, fmt.Errorf("--forget %s: the step is still in the file, so it would be recorded again", name)
		default:
			// No error, so that the same command can run twice.
			progress.Warn(ctx, "--forget %s: the record has no such step%s", name, suggest.Hint(name, names))
		}
	}
	return owners, nil
}

// removeUnwanted removes the steps that are to be absent, and prunes those that have left the file or reports them.
func (w *Workflow) removeUnwanted(ctx context.Context, owned *record, allWell bool) ([]report.Step, error) {
	obsolete := w.obsoleteEntries(owned)
	toRemove, results := w.absentToRemove(ctx, owned, allWell)
	if w.Prune && allWell {
		for _, e := range obsolete {
			if s := w.renamedTo(e, owned); s != nil {
				return results, s.errorf("",
					"not pruning %s: the step %s does not run and may be the same, since its name or namespace is not known",
					e.Step.Name, s.Name)
			}
		}
		// A step that takes its name or namespace from an output shows only now what it has left behind.
		if err := w.confirm(ctx, obsolete, true); err != nil {
			return results, err
		}
		toRemove, obsolete = append(toRemove, obsolete...), nil
	}
	reason := hasLeft
	if w.Prune {
		reason = "it has left the file, and is not pruned while a step fails"
	}
	for _, e := range obsolete {
		if !allWell || w.isPartial() || !w.removeIfEmpty(ctx, owned, e) {
			results = append(results, w.runner.Conclude(e.Step.Name, e.Step.Type(), report.Skipped, reason))
		} else if err := w.update(ctx, owned, func(c *content) { c.drop(e.Owner) }); err != nil {
			return results, err
		}
	}
	if len(toRemove) == 0 {
		return results, nil
	}
	removed, err := w.remove(ctx, owned, toRemove, true)
	return append(results, removed...), err
}

// removeIfEmpty silently removes a manifests step that has handed over all its objects, as a renamed one has.
func (w *Workflow) removeIfEmpty(ctx context.Context, owned *record, e entry) (removed bool) {
	if kind := steps.KindOf(e.Step); !kind.NamedAfterStep || !kind.SharesObjects {
		return false
	}
	built, runner := w.build(e, true), w.runner.Silent()
	if !isEmpty(runner.Remove(ctx, built)) {
		return false
	}
	runner.Mode = w.runner.Mode
	return w.acquire(owned) == nil && isEmpty(runner.Remove(ctx, built))
}

// renamedToProtected returns the Owners of the manifests steps that have left, and whose objects a new and protected
// step has. An inventory goes by its step's name, so only the objects can tell that the two are one component.
func (w *Workflow) renamedToProtected(ctx context.Context, owned *record, obsolete []entry) map[string]bool {
	renamed := map[string]bool{}
	for _, s := range w.steps {
		if !s.kind.NamedAfterStep || !s.isProtected() || owned.hasStep(s.Name, s.owner) {
			continue
		}
		for _, e := range obsolete {
			if !steps.KindOf(e.Step).NamedAfterStep {
				continue
			}
			wanted, _ := w.wantedBy(ctx, s, true)
			_, _, had := w.runner.Silent().Status(ctx, w.build(e, false))
			renamed[e.Owner] = renamed[e.Owner] || wanted.Objects.HasAny(object.RefsOf(had.Objects)...)
		}
	}
	return renamed
}

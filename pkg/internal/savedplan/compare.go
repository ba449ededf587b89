package savedplan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Allows returns an error unless a plan that was made again has the same inputs, and would write nothing but what this
// one lists. It may write less, so that applying a plan twice does no harm.
func (p *Plan) Allows(now *Plan) error {
	saved, current := p.byID(), now.byID()
	var lines []string
	for _, step := range now.Steps {
		for _, difference := range saved[step.id()].differencesTo(step) {
			lines = append(lines, "step "+step.Name+": "+difference)
		}
	}
	for _, step := range p.Steps {
		if step.Removes == "" && current[step.id()] == nil {
			lines = append(lines, "step "+step.Name+": it is in the plan, and no longer runs")
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return fmt.Errorf("the saved plan no longer holds, so nothing was changed:\n%s\n"+
		"Make a new plan. If nothing has changed, give apply the variables that plan had, and keep the plan's file out "+
		"of the folders that steps read", listed(lines))
}

func (p *Plan) byID() map[stepID]*Step {
	steps := map[stepID]*Step{}
	for _, step := range p.Steps {
		steps[step.id()] = step
	}
	return steps
}

func (s *Step) acts() bool { return s.Action != report.Unchanged && s.Action != report.Skipped }

// differencesTo compares a saved step, which is nil if the plan has none, with the step as it is planned now.
func (s *Step) differencesTo(now *Step) []string {
	switch {
	case now.Removes != "" && !now.acts():
		return nil
	case s == nil && now.Removes != "":
		return []string{"it would be removed, and the plan does not say so"}
	case s == nil:
		return []string{"it is not in the plan"}
	case s.KnownAfter && !now.KnownAfter && !now.acts():
		return nil // The plan has been applied, and the outputs have taken the place of the placeholders.
	}
	if lines := changedParts(s.Inputs, now.Inputs); len(lines) > 0 || !now.acts() {
		return lines
	}
	lines := append(changedParts(s.Basis, now.Basis), s.unlisted(now, func(_, _ Change) bool { return false })...)
	if len(lines) == 0 && s.Action != now.Action {
		return []string{fmt.Sprintf("it would be %s, and the plan says %s", now.Action, s.Action)}
	}
	return lines
}

func changedParts(saved, now map[string]Fingerprint) (lines []string) {
	for _, name := range slices.Sorted(maps.Keys(now)) {
		if saved[name] != now[name] {
			lines = append(lines, "there is a change in its "+name)
		}
	}
	return lines
}

// unlisted describes the changes of now that the saved step lacks, or that find another object than it did and are
// not excused.
func (s *Step) unlisted(now *Step, isExcused func(saved, now Change) bool) (lines []string) {
	byID := map[Fingerprint][]Change{}
	for _, change := range s.Changes {
		byID[change.ID] = append(byID[change.ID], change)
	}
	for _, change := range now.Changes {
		asFound := func(saved Change) bool { return saved.Found == change.Found || isExcused(saved, change) }
		switch saved := byID[change.ID]; {
		case len(saved) == 0:
			lines = append(lines, fmt.Sprintf("%s would be %s, and the plan does not say so", change.Object, change.Change))
		case slices.ContainsFunc(saved, asFound):
		case change.Found == "":
			lines = append(lines, change.Object+" has been deleted")
		case saved[0].Found == "":
			lines = append(lines, change.Object+" has been created")
		default:
			lines = append(lines, change.Object+" has changed")
		}
	}
	return lines
}

// Reviewer returns the engine.Reviewer that holds an apply to the recorded plan. Each step plans again when its turn
// comes, and by then earlier steps, or anyone else, may have changed what it finds.
func (r *Recorder) Reviewer() engine.Reviewer {
	listings := map[Fingerprint]int{}
	// What a step's hooks leave in a namespace decides whether that goes with its own step, or after all steps.
	var namespaces []Change
	for _, step := range r.steps {
		for _, change := range step.Changes {
			if listings[change.ID]++; change.Change == report.Deleted && strings.HasPrefix(change.Object, "namespace/") {
				namespaces = append(namespaces, change)
			}
		}
	}
	return func(step *engine.Step, plan *engine.Plan, removes bool) error {
		now := r.describe(step, plan, removes)
		saved := r.steps[now.id()]
		if removes && (saved != nil || step.Component == nil) {
			widened := *cmp.Or(saved, &Step{Inputs: now.Inputs})
			widened.Changes, saved = slices.Concat(widened.Changes, namespaces), &widened
		}
		var lines []string
		switch {
		case saved == nil || (removes && !now.acts()):
			lines = saved.differencesTo(now)
		case saved.KnownAfter:
		case step.RunsAgain: // It finds what it has made itself.
			lines = saved.unlisted(now, func(_, _ Change) bool { return true })
		default:
			lines = slices.Concat(changedParts(saved.Inputs, now.Inputs), changedParts(saved.Basis, now.Basis),
				saved.unlisted(now, func(was, is Change) bool { return mayDifferMidway(was, is, listings[is.ID] > 1) }))
		}
		if len(lines) == 0 {
			return nil
		}
		return fmt.Errorf("since this run began, the saved plan has ceased to hold for this step, so it is left as it is:\n"+
			"%s\nA new plan shows what is left to do", listed(lines))
	}
}

// mayDifferMidway reports whether a change is still the planned one, although the run has reached its object in another
// state. isShared says that the plan lists the object more than once, as it does when that moves between steps.
func mayDifferMidway(planned, now Change, isShared bool) bool {
	kind, _, _ := strings.Cut(planned.Object, "/")
	switch {
	case planned.Hook != "", planned.effect == now.effect:
		return true
	case planned.Change != report.Created:
		return isShared
	default:
		// Whichever step comes first creates the first two, and the cluster gives each new namespace the third.
		return (isShared && (kind == "namespace" || strings.HasPrefix(kind, "customresourcedefinition."))) ||
			strings.HasPrefix(planned.Object, "serviceaccount/default ")
	}
}

// listed returns the first few lines as a list.
func listed(lines []string) string {
	const most = 20
	if len(lines) > most {
		lines = append(slices.Clip(lines[:most]), fmt.Sprintf("and %d more", len(lines)-most))
	}
	return "- " + strings.Join(lines, "\n- ")
}

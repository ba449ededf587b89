package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// This file works out what a plan's table and its list of risks say, for a terminal and for Markdown alike.

// isFolded reports whether a change is only counted, unless all details are asked for.
func isFolded(change report.Change) bool { return change.OnlyVersionLabels && change.Hook == "" }

func count(changes []report.Change, matches func(report.Change) bool) (n int) {
	for _, change := range changes {
		if matches(change) {
			n++
		}
	}
	return n
}

// risk is a kind of change that a reviewer must not miss.
type risk struct {
	heading, style string
	is             func(report.Change) bool
}

func risks() []risk { return []risk{deletion(), adoption(), restart()} }

func deletion() risk {
	return risk{"Will be deleted", red, func(change report.Change) bool {
		return change.Change == report.Deleted || (change.Replaced && change.Hook == "")
	}}
}

func adoption() risk {
	return risk{"Will be adopted", yellow, func(change report.Change) bool { return change.Adopted }}
}

func restart() risk {
	return risk{"Pods will restart", yellow, func(change report.Change) bool { return change.RestartsPods }}
}

// riskOf returns the gravest that a change has.
func riskOf(change report.Change) (risk, bool) {
	for _, one := range risks() {
		if one.is(change) {
			return one, true
		}
	}
	return risk{}, false
}

// objectsOf names a step's objects that have the risk. Those that hold data, or other objects, come first.
func (r risk) objectsOf(step report.Step) []string {
	var first, rest []string
	for _, change := range step.Changes {
		name := nameIn(step, change.Object, change.Namespace)
		switch kind, _, _ := strings.Cut(change.Object, "/"); {
		case !r.is(change) || (change.Change == report.Restarted && slices.Contains(rest, name)):
		case kind == "namespace", strings.HasPrefix(kind, "persistentvolume"),
			strings.HasPrefix(kind, "customresourcedefinition."):
			first = append(first, name)
		default:
			rest = append(rest, name)
		}
	}
	return append(first, rest...)
}

// tally counts a step's changes: "+1 ~46 (38 only in version labels) -2, 1 hook". None of the text is the user's.
func tally(step report.Step) string {
	var signs, parts []string
	for _, sign := range []struct {
		text string
		kind report.ChangeKind
	}{{"+", report.Created}, {"~", report.Configured}, {"-", report.Deleted}} {
		n := count(step.Changes, func(change report.Change) bool { return change.Change == sign.kind && change.Hook == "" })
		if n > 0 {
			signs = append(signs, fmt.Sprint(sign.text, n))
		}
		if folded := count(step.Changes, isFolded); folded > 0 && sign.kind == report.Configured {
			signs = append(signs, fmt.Sprintf("(%d only in version labels)", folded))
		}
	}
	if len(signs) > 0 {
		parts = append(parts, strings.Join(signs, " "))
	}
	for _, more := range []struct {
		noun string
		n    int
	}{
		{"hook", count(step.Changes, func(change report.Change) bool { return change.Hook != "" })},
		{"command", count(step.Changes, func(change report.Change) bool { return change.Change == report.Executed })},
		{"replacement", count(step.Changes, func(change report.Change) bool { return change.Replaced && change.Hook == "" })},
		{"adoption", len(adoption().objectsOf(step))},
		{"restart", len(restart().objectsOf(step))},
	} {
		if more.n > 0 {
			parts = append(parts, Count(more.n, more.noun))
		}
	}
	if acts(step) && step.Estimated {
		parts = append(parts, "not all known yet")
	} else if acts(step) && len(parts) == 0 {
		parts = append(parts, "no object changes")
	}
	return strings.Join(parts, ", ")
}

// hasRow reports whether a step is in a plan's table. The others are counted below it.
func hasRow(step report.Step) bool { return acts(step) || step.Action == report.Failed }

// hasDetails reports whether there is more to say about a step than its table does.
func hasDetails(step report.Step) bool {
	return acts(step) || len(step.Changes)+len(step.Kept) > 0 || (step.Action == report.Unchanged && step.Message != "")
}

// footer counts the steps that have no row. quote is given each text that is the user's.
func footer(plan report.Report, quote func(string) string) []string {
	steps := plan.Steps
	var unchanged int
	var reasons, lines []string
	skipped := map[string][]string{}
	for _, step := range steps {
		switch step.Action {
		case report.Unchanged:
			unchanged++
		case report.Skipped:
			if skipped[step.Message] == nil {
				reasons = append(reasons, step.Message)
			}
			skipped[step.Message] = append(skipped[step.Message], quote(step.Name))
		}
	}
	if unchanged > 0 || len(steps) == 0 {
		lines = append(lines, Count(unchanged, "step")+" unchanged")
	}
	for _, reason := range reasons {
		names := skipped[reason]
		lines = append(lines, fmt.Sprintf("%s skipped (%s): %s", Count(len(names), "step"), some(names), quote(reason)))
	}
	for _, name := range plan.Forgotten {
		lines = append(lines, "The step "+quote(name)+" will be forgotten, and stays installed")
	}
	return lines
}

// heading names a plan's file and its cluster.
func heading(plan report.Report, quote func(string) string) string {
	text := "Plan"
	if plan.Name != "" {
		text += " for " + quote(plan.Name)
	}
	if plan.Environment != "" && plan.Environment != plan.Context {
		text += " in the environment " + quote(plan.Environment)
	}
	switch {
	case plan.Server == "":
		return text
	case plan.Context == "":
		return text + " on " + quote(plan.Server)
	default:
		return fmt.Sprintf("%s on %s (%s)", text, quote(plan.Context), quote(plan.Server))
	}
}

// shownDiff returns a change's diff without the lines that name the object once more, or "" if it is not worth showing.
func shownDiff(change report.Change, detail Detail) string {
	if change.OnlyVersionLabels && detail != Full {
		return ""
	}
	if lines := strings.SplitN(change.Diff, "\n", 3); len(lines) == 3 && strings.HasPrefix(change.Diff, "--- ") {
		return lines[2]
	}
	return change.Diff
}

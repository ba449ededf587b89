package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Summary ends the run of a file: which steps did what, and what was kept on purpose.
// isWhole is false if the run has failed for a reason that is no step's.
func (p *Printer) Summary(steps []report.Step, isWhole bool) {
	if len(steps) == 0 {
		return
	}
	steps = p.secrets.Steps(steps)
	var text strings.Builder
	heading := "Done:"
	if !isWhole || slices.ContainsFunc(steps, func(step report.Step) bool { return step.Action == report.Failed }) {
		heading = "Failed:"
	}
	text.WriteString("\n" + p.errColours.paint(bold, heading) + "\n")
	styles := map[string]string{"failed": red, "skipped": yellow, "downgraded": yellow, "undone": yellow}
	for _, action := range []string{
		"installed", "upgraded", "downgraded", "repaired", "removed", "migrated", "cleaned up", "undone", "unchanged",
		"skipped", "failed",
	} {
		var names []string
		for _, step := range steps {
			switch {
			case done(step) != action:
			case step.Action == report.Skipped:
				names = append(names, fmt.Sprintf("%s (%s)", step.Name, step.Message))
			case step.Action == report.Failed && step.Undo != nil && step.Undo.Error == "" && len(step.Undo.Changes) > 0:
				names = append(names, step.Name+" (undone)")
			default:
				names = append(names, step.Name)
			}
		}
		separator := ", "
		if action == "skipped" {
			separator = "\n" + strings.Repeat(" ", 13)
		}
		if len(names) > 0 {
			fmt.Fprintf(&text, "  %s %s\n", p.errColours.paint(styles[action], fmt.Sprintf("%-10s", action)),
				Plain(strings.Join(names, separator)))
		}
	}
	var kept, notUndone []string
	for _, step := range steps {
		for _, one := range step.Kept {
			kept = append(kept, one.Object+": "+one.Reason)
		}
		undo := cmp.Or(step.Undo, &report.Undo{})
		if undo.Error != "" {
			notUndone = append(notUndone, title(step)+": "+oneLine(undo.Error))
		}
		for _, one := range undo.Kept {
			notUndone = append(notUndone, one.Object+": "+one.Reason)
		}
	}
	text.WriteString(
		formatList(p.errColours, "Kept on purpose:", kept) + formatList(p.errColours, "Not undone:", notUndone),
	)
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.tell(text.String())
}

func formatList(colours palette, heading string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return colours.paint(bold, heading) + "\n" + indent("  ", Plain(strings.Join(lines, "\n")))
}

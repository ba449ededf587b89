package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Summary ends the run of a file: which steps did what, and what was kept on purpose.
func (p *Printer) Summary(steps []report.Step) {
	if len(steps) == 0 {
		return
	}
	steps = p.secrets.Steps(steps)
	var text strings.Builder
	heading := "Done:"
	if p.mode == engine.Preview {
		heading = "Plan:"
	} else if slices.ContainsFunc(steps, func(step report.Step) bool { return step.Action == report.Failed }) {
		heading = "Failed:"
	}
	text.WriteString("\n" + p.errColours.paint(bold, heading) + "\n")
	styles := map[report.Action]string{report.Failed: red, report.Skipped: yellow}
	for _, action := range []report.Action{
		report.Installed, report.Upgraded, report.Repaired, report.Removed,
		report.Unchanged, report.Skipped, report.Failed,
	} {
		var names []string
		for _, step := range steps {
			if step.Action == action && action == report.Skipped {
				names = append(names, fmt.Sprintf("%s (%s)", step.Name, step.Message))
			} else if step.Action == action {
				names = append(names, step.Name)
			}
		}
		separator := ", "
		if action == report.Skipped {
			separator = "\n" + strings.Repeat(" ", 13)
		}
		if len(names) > 0 {
			fmt.Fprintf(&text, "  %s %s\n", p.errColours.paint(styles[action], fmt.Sprintf("%-10s", action)),
				Plain(strings.Join(names, separator)))
		}
	}
	heading = p.errColours.paint(bold, "Kept on purpose:") + "\n"
	for _, step := range steps {
		for _, kept := range step.Kept {
			text.WriteString(heading + "  " + Plain(kept.Object+": "+kept.Reason) + "\n")
			heading = ""
		}
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.tell(text.String())
}

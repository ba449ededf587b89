package ui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Statuses prints a line for each component on stderr. With onlyProblems it leaves out those of which a table says all.
func (p *Printer) Statuses(steps []report.Step, onlyProblems bool) {
	var text string
	for _, step := range p.secrets.Steps(steps) {
		if !onlyProblems || step.Action == report.Failed || len(step.Problems)+len(step.Changes) > 0 {
			text += formatStatus(p.errColours, step)
		}
	}
	if onlyProblems && text != "" {
		text = "\n" + text
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.tell(text)
}

// StepTable prints a row for each of a file's steps on stdout.
func (p *Printer) StepTable(steps []report.Step) {
	var rows [][]cell
	for _, step := range p.secrets.Steps(steps) {
		ready, state := cell{"no", red}, cell{string(step.State), yellow}
		switch {
		case step.Ready:
			ready = cell{"yes", green}
		case step.State == report.Unknown || step.State == report.Absent:
			ready = cell{text: "-"}
		}
		switch {
		case step.Action == report.Failed || step.State == report.Broken:
			state.style = red
		case step.Action == report.Skipped && (step.State == report.Unknown || step.State == report.Absent):
			state.text = p.Name.InHints(step.Message)
		case step.Message != "":
			state.text += ", " + step.Message
		case step.State == report.Absent:
			state.text = "not installed"
		case step.State == report.Current:
			state.style = ""
		}
		rows = append(rows, []cell{
			{text: step.Name},
			{text: step.Type},
			{text: cmp.Or(step.Namespace, "-")},
			{text: cmp.Or(step.Version, "-")},
			ready, state,
		})
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.result(formatGrid(p.outColours, []string{"STEP", "TYPE", "NAMESPACE", "VERSION", "READY", "STATE"}, rows))
}

// formatStatus is a component's line after the tables, and what is wrong with it.
func formatStatus(colours palette, step report.Step) string {
	head := title(step)
	if step.Namespace != "" {
		head += " in " + step.Namespace
	}
	switch {
	case step.Action == report.Skipped && (step.State == report.Unknown || step.State == report.Absent):
		return fmt.Sprintf("%s: %s\n", head, Plain(step.Message))
	case step.Action == report.Failed:
		return fmt.Sprintf("%s: %s: %s", head, colours.paint(red, "unknown"), hanging(Plain(step.Message)))
	case step.State == report.Absent:
		return head + ": not installed\n"
	}
	var facts []string
	if step.Version != "" {
		facts = append(facts, Plain(step.Version))
	}
	if step.Ready {
		facts = append(facts, colours.paint(green, "ready"))
	} else {
		facts = append(facts, colours.paint(red, "not ready"))
	}
	if step.State != report.Current {
		facts = append(facts, colours.paint(yellow, string(step.State)))
	}
	if step.Message != "" {
		facts = append(facts, colours.paint(yellow, Plain(step.Message)))
	}
	text := fmt.Sprintf("%s: %s\n%s", head, strings.Join(facts, ", "), formatProblems(colours, step.Problems))
	for _, change := range step.Changes {
		if change.Change == report.Configured {
			text += fmt.Sprintf("  %s has been changed:\n%s", Plain(change.Object),
				indent("    ", formatManagers(step, change)+formatDiff(colours, change.Diff)))
		}
	}
	return text
}

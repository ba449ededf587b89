package ui

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Detail is how much of a preview is printed.
type Detail int

const (
	// Usual counts the objects that change only in their version labels, and shows the diffs of the others.
	Usual Detail = iota
	// Full shows every diff.
	Full
	// OnlySummary shows a plan's table alone.
	OnlySummary
)

// Plan ends the preview of a file. It goes in the file's order, so that two plans can be compared.
// isWhole is false if the preview was cut short.
func (p *Printer) Plan(plan report.Report, isWhole bool) {
	p.secrets.Report(&plan)
	colours := p.outColours
	head := colours.paint(bold, heading(plan, oneLine)) + "\n"
	var parts []string
	if p.Detail != OnlySummary {
		for _, change := range plan.Changes {
			parts = append(parts, fmt.Sprintf("%s %s, for the file's record\n", oneLine(change.Object), changeWill(change)))
		}
		for _, step := range plan.Steps {
			if hasDetails(step) {
				parts = append(parts, p.formatPlanned(step))
			}
		}
		for _, one := range risks() {
			parts = append(parts, formatRisk(colours, one, plan.Steps))
		}
	}
	// Above long diffs, and again where the reader of a log or a terminal looks first.
	if parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" }); len(parts) > 0 {
		parts = slices.Insert(parts, 0, head)
	}
	table := formatPlanTable(colours, plan)
	if !isWhole {
		table += colours.paint(red, "The plan is not complete.") + "\n"
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.result(strings.Join(append(parts, head, p.Name.InHints(table)), "\n"))
}

func (p *Printer) formatPlanned(step report.Step) string {
	colours, head := p.outColours, title(step)
	if step.Namespace != "" {
		head += " in " + oneLine(step.Namespace)
	}
	if head += " " + stepWill(step); acts(step) && versions(step) != "" {
		head += " (" + oneLine(versions(step)) + ")"
	}
	var text strings.Builder
	if text.WriteString(colours.paint(bold, head)); step.Message != "" {
		text.WriteString(": " + p.Name.InHints(oneLine(step.Message)))
	}
	text.WriteString("\n")
	line := func(style, words string) { text.WriteString(colours.paint(style, oneLine(words)) + "\n") }
	for _, change := range step.Changes {
		if isFolded(change) && p.Detail != Full {
			continue
		}
		style, mark := bold, "# "
		if one, isRisk := riskOf(change); isRisk {
			style, mark = bold+";"+one.style, "! "
		}
		line(style, mark+nameIn(step, change.Object, change.Namespace)+" "+changeWill(change))
		text.WriteString(formatManagers(step, change) + formatDiff(colours, shownDiff(change, p.Detail)))
	}
	if folded := count(step.Changes, isFolded); folded > 0 && p.Detail != Full {
		line(bold, "# "+Count(folded, "object")+" will change only in version labels; --full shows them")
	}
	for _, kept := range step.Kept {
		line("", "# "+nameIn(step, kept.Object, kept.Namespace)+" will be kept: "+kept.Reason)
	}
	return text.String()
}

func formatRisk(colours palette, one risk, steps []report.Step) string {
	var text string
	for _, step := range steps {
		if names := one.objectsOf(step); len(names) > 0 {
			text += "  " + oneLine(step.Name+": "+some(names)) + "\n"
		}
	}
	if text == "" {
		return ""
	}
	return colours.paint(bold+";"+one.style, one.heading+":") + "\n" + text
}

func formatPlanTable(colours palette, plan report.Report) string {
	styles := map[string]string{"remove": red, "error": red, "downgrade": yellow}
	var rows [][]cell
	for _, step := range plan.Steps {
		if hasRow(step) {
			rows = append(rows,
				[]cell{{text: step.Name}, {verb(step), styles[verb(step)]}, {text: versions(step)}, {text: tally(step)}})
		}
	}
	var text string
	if len(rows) > 0 {
		text = formatGrid(colours, []string{"STEP", "ACTION", "VERSION", "CHANGES"}, rows)
	}
	for _, line := range footer(plan, oneLine) {
		text += line + "\n"
	}
	return text
}

// formatDryRun is the preview of one component, in kubectl's words.
func (p *Printer) formatDryRun(step report.Step) string {
	var text strings.Builder
	for _, change := range step.Changes {
		if isFolded(change) && !change.RestartsPods && p.Detail != Full {
			continue
		}
		text.WriteString(formatChange(change) + dryRun + "\n" + formatManagers(step, change))
		if shownDiff(change, p.Detail) != "" {
			text.WriteString(formatDiff(p.outColours, change.Diff))
		}
	}
	if folded := count(step.Changes, isFolded); folded > 0 && p.Detail != Full {
		text.WriteString(Count(folded, "object") + " configured only in version labels" + dryRun + "; --full shows them\n")
	}
	for _, kept := range step.Kept {
		text.WriteString(formatKept(kept))
	}
	return text.String()
}

const dryRun = " (server dry run)"

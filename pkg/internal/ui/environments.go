package ui

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Environments ends a run on several with a row for each, on stdout. The report must be masked.
func (p *Printer) Environments(whole report.Report) {
	var rows [][]cell
	for _, environment := range whole.Environments {
		result := cell{string(environment.Result), red}
		switch environment.Result {
		case report.ResultSucceeded:
			result.style = green
		case report.ResultSkipped:
			result.style = yellow
		}
		rows = append(rows, []cell{
			{text: environment.Name},
			{text: cmp.Or(environment.Context, "-")},
			{text: strconv.Itoa(environment.Wave)},
			result,
			{text: p.Name.InHints(details(environment, reportOf(whole, environment).Steps, p.mode))},
		})
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.result("\n" + formatGrid(p.outColours, []string{"ENVIRONMENT", "CONTEXT", "WAVE", "RESULT", "DETAILS"}, rows))
}

// reportOf returns the part of a run on several environments that is about one.
func reportOf(whole report.Report, environment report.Environment) report.Report {
	one := report.Report{
		Name: whole.Name, Environment: environment.Name, Context: environment.Context, Server: environment.Server,
		Changes: environment.Changes, Forgotten: environment.Forgotten, Error: environment.Message,
	}
	for _, step := range whole.Steps {
		if step.Environment == environment.Name {
			one.Steps = append(one.Steps, step)
		}
	}
	return one
}

// details counts an environment's steps by what has become of them, or says why it has ended as it has.
func details(environment report.Environment, steps []report.Step, mode engine.Mode) string {
	if reason, _, _ := strings.Cut(environment.Message, "\n"); reason != "" {
		return reason
	}
	counts := map[string]int{}
	for _, step := range steps {
		word := done(step)
		switch {
		case mode == engine.Preview && acts(step):
			word = "to " + verb(step)
		case mode != engine.ShowStatus || step.Action != report.Unchanged:
		case step.Settled():
			word = "ready"
		case step.State == report.Current:
			word = "not ready"
		default:
			word = string(step.State)
		}
		counts[word]++
	}
	var parts []string
	for _, word := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[word], " ", word))
	}
	return cmp.Or(strings.Join(parts, ", "), "no steps")
}

// addEnvironments starts the comment on a plan for several with their table.
func (c *comment) addEnvironments(whole report.Report) {
	c.add(nil, essential, "", "## "+heading(whole, code)+"\n\n")
	table := c.add(nil, essential, "", "| Environment | Wave | Result | Details |\n| --- | --- | --- | --- |\n")
	table.end = "\n"
	for _, environment := range whole.Environments {
		cells := []string{
			code(environment.Name), strconv.Itoa(environment.Wave), string(environment.Result),
			code(details(environment, reportOf(whole, environment).Steps, engine.Preview)),
		}
		c.add(table, essential, "row", tableRow(cells))
	}
}

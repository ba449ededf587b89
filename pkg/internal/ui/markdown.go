package ui

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// commentLimit is what a pull request's comment may hold. Counting bytes keeps to it however characters are counted.
const commentLimit = 65000

// Markdown returns a plan, whose secrets are masked, as a comment for a pull request.
func Markdown(plan report.Report, detail Detail) string {
	c := &comment{}
	if len(plan.Environments) == 0 {
		c.addPlan(plan, detail)
	} else {
		c.addEnvironments(plan)
	}
	for _, environment := range plan.Environments {
		if environment.Result != report.ResultSkipped {
			c.addPlan(reportOf(plan, environment), detail)
		}
	}
	return c.within(commentLimit)
}

func (c *comment) addPlan(plan report.Report, detail Detail) {
	c.add(nil, essential, "", "### "+heading(plan, code)+"\n\n")
	if plan.Error != "" {
		c.add(nil, essential, "", "**The plan has failed:**\n\n"+block("text", shortened(plan.Error)))
	}
	c.addTable(plan)
	if detail != OnlySummary {
		for _, change := range plan.Changes {
			c.add(nil, important, "line", code(change.Object)+" "+changeWill(change)+", for the file's record.\n\n")
		}
		c.addRisks(plan.Steps)
	}
	for _, step := range plan.Steps {
		if step.Action == report.Failed {
			c.add(nil, important, "error", "**"+code(step.Name)+" cannot be planned:**\n\n"+
				block("text", shortened(step.Message)))
		}
		if len(step.Warnings) > 0 && detail != OnlySummary {
			c.add(nil, useful, "warning block", "**Warnings of "+code(step.Name)+":**\n\n"+
				block("text", shortened(strings.Join(step.Warnings, "\n"))))
		}
	}
	for _, step := range plan.Steps {
		if hasDetails(step) && detail != OnlySummary {
			c.addDetails(step, detail)
		}
	}
}

// tableRow replaces each bar, at which a table splits even within code.
func tableRow(cells []string) string {
	for i := range cells {
		cells[i] = strings.ReplaceAll(cells[i], "|", "│")
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func (c *comment) addTable(plan report.Report) {
	steps := plan.Steps
	if slices.ContainsFunc(steps, hasRow) {
		table := c.add(nil, essential, "", "| Step | Action | Version | Changes |\n| --- | --- | --- | --- |\n")
		table.end = "\n"
		for _, step := range steps {
			if !hasRow(step) {
				continue
			}
			rank, action := useful, verb(step)
			if action == "remove" || action == "downgrade" || action == "error" {
				rank, action = important, "**"+action+"**"
			}
			// Two tildes would strike out what is between them.
			cells := []string{code(step.Name), action, code(versions(step)), strings.ReplaceAll(tally(step), "~", `\~`)}
			c.add(table, rank, "row", tableRow(cells))
		}
	}
	if plan.Error == "" || len(steps) > 0 {
		for _, line := range footer(plan, code) {
			c.add(nil, useful, "line", line+"\n\n")
		}
	}
}

func (c *comment) addRisks(steps []report.Step) {
	for _, one := range risks() {
		var list *piece
		for _, step := range steps {
			names := one.objectsOf(step)
			if len(names) == 0 {
				continue
			}
			if list == nil {
				list = c.add(nil, essential, "", "**"+one.heading+":**\n\n")
				list.end = "\n"
			}
			for i, name := range names {
				names[i] = code(name)
			}
			c.add(list, important, "line", "- "+code(step.Name)+": "+some(names)+"\n")
		}
	}
}

func (c *comment) addDetails(step report.Step, detail Detail) {
	section := c.add(nil, stepSection, "step section", fmt.Sprintf(
		"<details><summary><code>%s</code> %s</summary>\n\n", html.EscapeString(oneLine(title(step))), stepWill(step)))
	section.end = "</details>\n\n"
	if step.Message != "" {
		c.add(section, objectLine, "line", block("text", shortened(step.Message)))
	}
	for _, change := range step.Changes {
		if isFolded(change) && detail != Full {
			continue
		}
		will := changeWill(change)
		if _, isRisk := riskOf(change); isRisk {
			will = "**" + will + "**"
		}
		line := c.add(section, objectLine, "object", code(nameIn(step, change.Object, change.Namespace))+" "+will+"\n\n")
		if diff := shownDiff(change, detail); diff != "" {
			rank := diffOfChange
			if change.Change == report.Created && change.Hook == "" {
				rank = diffOfNew
			}
			shown := c.add(line, rank, "diff", block("diff", formatManagers(step, change)+diff))
			shown.instead = "*(diff left out)*\n\n"
		}
	}
	if folded := count(step.Changes, isFolded); folded > 0 && detail != Full {
		c.add(section, objectLine, "line", Count(folded, "object")+" will change only in version labels\n\n")
	}
	for _, kept := range step.Kept {
		c.add(section, objectLine, "object",
			code(nameIn(step, kept.Object, kept.Namespace))+" will be kept: "+code(kept.Reason)+"\n\n")
	}
}

// code returns text as a span of code, in which nothing is markup, a link or a mention.
func code(text string) string {
	const most = 500
	if text = oneLine(text); len(text) > most {
		text = strings.ToValidUTF8(text[:most], "") + "…"
	}
	if text == "" {
		return ""
	}
	fence := fenceFor(text, 1)
	if len(fence) > 1 {
		text = " " + text + " "
	}
	return fence + text + fence
}

// block returns text as a block of code.
func block(language, text string) string {
	text = strings.TrimRight(Plain(text), "\n")
	fence := fenceFor(text, 3)
	return fence + language + "\n" + text + "\n" + fence + "\n\n"
}

// fenceFor returns more backticks than the text has in a row.
func fenceFor(text string, least int) string {
	for _, run := range regexp.MustCompile("`+").FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}

// shortened keeps one message from taking the room of all others.
func shortened(text string) string {
	const most = 4000
	if text = Plain(text); len(text) <= most {
		return text
	}
	return fmt.Sprintf("%s\n(%d more bytes are left out)", strings.ToValidUTF8(text[:most], ""), len(text)-most)
}

package ui

import (
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// asGitHub renders Markdown with GitHub's extensions, and lets its HTML through.
func asGitHub(t *testing.T, markdown string) string {
	var page strings.Builder
	require.NoError(t, goldmark.New(goldmark.WithExtensions(extension.GFM),
		goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe())).Convert([]byte(markdown), &page))
	return page.String()
}

func planWithText(text string) report.Report {
	return report.Report{
		Name:        text,
		Context:     text,
		Server:      text,
		Environment: "e" + text,
		Error:       text,
		Steps: []report.Step{
			{
				Name: text, Type: "release", Action: report.Upgraded, Version: text, Message: text, Warnings: []string{text},
				Changes: []report.Change{
					{Object: text, Namespace: text, Change: report.Configured, Adopted: true, Diff: text},
					{Object: text, Change: report.Deleted},
				},
				Kept: []report.Kept{{Object: text, Reason: text}},
			},
			{Name: text, Action: report.Failed, Message: text},
			{Name: text, Action: report.Skipped, Message: text},
		},
	}
}

func TestTextStaysTextInMarkdown(t *testing.T) {
	code := regexp.MustCompile(`(?s)(<code[^>]*>)[^<]*`)
	want := code.ReplaceAllString(asGitHub(t, Markdown(planWithText("plain"), Usual)), "$1")
	assert.Contains(t, want, "<td>~1 -1, 1 adoption</td>")
	for _, text := range []string{
		"`", "a`b``c", "```\n# heading\n```", "x\n````\n</details>", "~~~\nx", "</code></summary><img src=x>", "a|b", `a\|b`,
		`ends\`, "**b** _i_ ~~s~~", "[a](http://example.com) http://example.com", "@team #1", "<!-- c", "a\r```\rb", "&amp;",
		"\x1b[31m",
	} {
		page := asGitHub(t, Markdown(planWithText(text), Usual))
		assert.Equal(t, want, code.ReplaceAllString(page, "$1"), "%q has changed the page around it", text)
		assert.Contains(t, html.UnescapeString(page), `language-diff">`+Plain(text)+"\n</code>")
	}
}

func TestMarkdownFitsAComment(t *testing.T) {
	planOf := func(steps, objects int, diff func(i int) string) (plan report.Report) {
		for s := range steps {
			step := report.Step{Name: fmt.Sprint("step-", s), Type: "release", Action: report.Upgraded}
			for i := range objects {
				step.Changes = append(step.Changes,
					report.Change{Object: fmt.Sprint("configmap/c", i), Change: report.Configured, Diff: diff(i)})
			}
			plan.Steps = append(plan.Steps, step)
		}
		plan.Steps = append(plan.Steps, report.Step{Name: "last", Action: report.Removed, Changes: []report.Change{
			{Object: "persistentvolumeclaim/data", Change: report.Deleted},
		}})
		return plan
	}
	short := func(int) string { return "+short\n" }
	for name, c := range map[string]struct {
		plan   report.Report
		notice string
	}{
		"all fits": {planOf(2, 3, short), ""},
		"one huge diff": {planOf(1, 3, func(i int) string {
			return []string{strings.Repeat("+é\n", 30000), "+short\n"}[min(i, 1)]
		}), `1 diff\.`},
		"many diffs":   {planOf(10, 30, func(int) string { return strings.Repeat("+line\n", 100) }), `\d+ diffs\.`},
		"many objects": {planOf(10, 1000, short), `\d+ diffs, \d+ objects\.`},
		"many steps":   {planOf(5000, 1, short), `.*\d+ rows, \d+ step sections\.`},
	} {
		t.Run(name, func(t *testing.T) {
			markdown := Markdown(c.plan, Usual)
			assert.LessOrEqual(t, len(markdown), commentLimit)
			if c.notice == "" {
				assert.NotContains(t, strings.ToLower(markdown), "left out")
			} else {
				assert.Regexp(t, `^### Plan\n\n> \*\*Left out to fit a comment:\*\* `+c.notice, markdown)
			}
			page := asGitHub(t, markdown)
			assert.Contains(t, page, "<td><strong>remove</strong></td>")
			assert.Contains(t, page, "<li><code>last</code>: <code>persistentvolumeclaim/data</code></li>")
			assert.Equal(t, strings.Count(page, "<details>"), strings.Count(page, "</details>"))
		})
	}
}

package ui

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// title names a step as kubectl names an object: release/web.
func title(step report.Step) string {
	if step.Name == step.Type || step.Type == "" {
		return Plain(step.Name)
	}
	return Plain(step.Type + "/" + step.Name)
}

// subject names where a problem is: deployment.apps/web, pod web-1, container app.
func subject(problem report.Problem) string {
	text := problem.Object
	if problem.Pod != "" && problem.Object != "pod/"+problem.Pod {
		text += ", pod " + problem.Pod
	}
	if problem.Container != "" {
		text += ", container " + problem.Container
	}
	return Plain(text)
}

func formatProblems(colours palette, problems []report.Problem) string {
	var text strings.Builder
	for _, problem := range problems {
		fmt.Fprintf(&text, "  %s: %s\n", subject(problem), colours.paint(red, Plain(problem.Reason)))
		if problem.Message != "" {
			text.WriteString(indent("    ", Plain(problem.Message)))
		}
		for _, event := range problem.Events {
			text.WriteString(indent("    ", "event "+Plain(event)))
		}
		if problem.Logs != "" {
			text.WriteString("    last log lines:\n" + indent("    | ", Plain(problem.Logs)))
		}
	}
	return text.String()
}

func formatDiff(colours palette, diff string) string {
	styles := map[byte]string{'+': green, '-': red, '@': cyan}
	var text strings.Builder
	for line := range strings.Lines(Plain(diff)) {
		if style := styles[line[0]]; style != "" {
			line = colours.paint(style, strings.TrimSuffix(line, "\n")) + "\n"
		}
		text.WriteString(line)
	}
	return text.String()
}

// formatManagers says who has set the fields that a change sets back, in a line for each field manager.
func formatManagers(step report.Step, change report.Change) string {
	fields := map[string][]string{}
	for _, drift := range step.Drift {
		if drift.Object == change.Object && drift.Namespace == change.Namespace {
			fields[drift.Manager] = append(fields[drift.Manager], drift.Field)
		}
	}
	var text strings.Builder
	for _, manager := range slices.Sorted(maps.Keys(fields)) {
		text.WriteString(Plain(fmt.Sprintf("# changed by %s: %s\n", manager, strings.Join(fields[manager], ", "))))
	}
	return text.String()
}

func formatChange(change report.Change) string {
	text := fmt.Sprintf("%s %s", Plain(change.Object), change.Change)
	if change.Replaced && change.Change == report.Created && change.Hook == "" {
		text = Plain(change.Object) + " deleted and created anew"
	}
	if change.Adopted {
		text += " and adopted"
	}
	if change.Hook != "" {
		text += " as a " + change.Hook + " hook"
	}
	if change.RestartsPods && change.Change != report.Restarted {
		text += ", which restarts its pods"
	}
	return text
}

func formatKept(kept report.Kept) string {
	return Plain(fmt.Sprintf("%s kept: %s\n", kept.Object, kept.Reason))
}

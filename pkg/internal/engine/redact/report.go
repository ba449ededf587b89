package redact

import (
	"maps"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// How much of a log is shown. It is cut only after masking, so that no secret is cut in two.
const (
	logLines = 10
	logBytes = 16 << 10
)

// Report masks all that a report says, in place. It is the last thing to happen to one before it leaves the program.
func (r *Redactor) Report(whole *report.Report) {
	whole.Error, whole.Steps = r.String(whole.Error), r.Steps(whole.Steps)
	whole.Name, whole.Server = r.Name(whole.Name), r.Name(whole.Server)
	whole.Changes = each(whole.Changes, r.change)
}

// Steps returns masked copies of results.
func (r *Redactor) Steps(steps []report.Step) []report.Step { return each(steps, r.step) }

// Event returns a masked copy of an event.
func (r *Redactor) Event(event progress.Event) progress.Event {
	event.Message, event.Problem, event.Result = r.String(event.Message), r.problem(event.Problem), r.step(event.Result)
	event.Change, event.Kept = r.change(event.Change), r.kept(event.Kept)
	return event
}

func (r *Redactor) step(step report.Step) report.Step {
	step.Namespace, step.Version, step.Message = r.Name(step.Namespace), r.Name(step.Version), r.String(step.Message)
	step.Changes, step.Problems, step.Kept = each(step.Changes, r.change), each(step.Problems, r.problem), each(step.Kept,
		r.kept)
	step.PreviousVersion = r.Name(step.PreviousVersion)
	if undo := step.Undo; undo != nil {
		step.Undo = &report.Undo{
			Changes: each(undo.Changes, r.change),
			Kept:    each(undo.Kept, r.kept),
			Error:   r.String(undo.Error),
		}
	}
	step.Warnings = each(step.Warnings, r.String)
	step.Drift = each(step.Drift, func(drift report.Drift) report.Drift {
		drift.Object, drift.Namespace, drift.Field = r.object(drift.Object), r.Name(drift.Namespace), r.String(drift.Field)
		return drift
	})
	step.Outputs = maps.Clone(step.Outputs)
	for name, value := range step.Outputs {
		step.Outputs[name] = r.Value(value)
	}
	return step
}

// change masks a diff once more, for its heading. Its objects were masked before they were compared.
func (r *Redactor) change(change report.Change) report.Change {
	change.Object, change.Namespace, change.Diff = r.object(change.Object), r.Name(change.Namespace), r.Name(change.Diff)
	return change
}

func (r *Redactor) kept(kept report.Kept) report.Kept {
	return report.Kept{Object: r.object(kept.Object), Namespace: r.Name(kept.Namespace), Reason: r.Name(kept.Reason)}
}

func (r *Redactor) problem(problem report.Problem) report.Problem {
	problem.Object, problem.Namespace = r.object(problem.Object), r.Name(problem.Namespace)
	problem.Pod, problem.Container, problem.Reason = r.Name(problem.Pod), r.Name(problem.Container), r.Name(problem.Reason)
	problem.Message, problem.Events = r.String(problem.Message), each(problem.Events, r.String)
	lines := strings.Split(r.String(problem.Logs), "\n")
	log := strings.Join(lines[max(len(lines)-logLines, 0):], "\n")
	problem.Logs = strings.ToValidUTF8(log[max(len(log)-logBytes, 0):], "")
	return problem
}

// object masks TYPE/NAME but for the type, which a weak password may well spell.
func (r *Redactor) object(text string) string {
	if kind, name, found := strings.Cut(text, "/"); found && !strings.Contains(kind, "[") {
		return kind + "/" + r.Name(name)
	}
	return r.Name(text)
}

// each keeps an empty list apart from none.
func each[T any](items []T, mask func(T) T) []T {
	masked := items[:0:0]
	for _, item := range items {
		masked = append(masked, mask(item))
	}
	return masked
}

package workflow

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Severity says what a Finding means for the file.
type Severity int

// Only a Mistake makes a file invalid.
const (
	Warning Severity = iota
	Unchecked
	Mistake
)

// Finding is one thing that validating has to say. It is not masked.
type Finding struct {
	Severity Severity
	// Step is empty for what is not about one step.
	Step string
	Err  error
	// Environments holds those in which it was found.
	Environments []string
}

// String returns the message, with the environments at the end of its first line.
func (f Finding) String() string {
	if len(f.Environments) == 0 {
		return f.Err.Error()
	}
	first, _, _ := strings.Cut(f.Err.Error(), "\n")
	return first + " (in " + strings.Join(f.Environments, ", ") + ")" + f.Err.Error()[len(first):]
}

func (f Finding) place() *yamlfile.LineError {
	located, _ := errors.AsType[*yamlfile.LineError](f.Err)
	return cmp.Or(located, &yamlfile.LineError{Err: f.Err})
}

// repeats reports whether two findings say the same. Two checks may find a mistake, and one add the step or the field.
func (f Finding) repeats(other Finding) bool {
	a, b := f.place(), other.place()
	if f.Severity != other.Severity || a.File != b.File || a.Line != b.Line {
		return false
	}
	first, second := ": "+a.Err.Error(), ": "+b.Err.Error()
	return strings.HasSuffix(first, second) || strings.HasSuffix(second, first)
}

// findings gathers those of one environment, from any goroutine.
type findings struct {
	mutex sync.Mutex
	all   []Finding
}

func (f *findings) note(found Finding) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.all = append(f.all, found)
}

// add notes each error as a mistake, or as unchecked if it is a refusal.
func (f *findings) add(step string, errs ...error) {
	for _, err := range yamlfile.Split(errors.Join(errs...)) {
		found := Finding{Severity: Mistake, Step: step, Err: err}
		if localonly.IsRefusal(err) {
			reason := *found.place()
			reason.Err = errors.New(localonly.Reason(reason.Err))
			if found.Severity, found.Err = Unchecked, reason.Err; reason.File != "" {
				found.Err = &reason
			}
		}
		f.note(found)
	}
}

// hear is the progress.Listener.
func (f *findings) hear(event progress.Event) {
	if event.Kind != progress.KindWarning {
		return
	}
	if event.Step != "" {
		event.Message = "step " + event.Step + ": " + event.Message
	}
	f.note(Finding{Severity: Warning, Step: event.Step, Err: errors.New(event.Message)})
}

// Validation is what validating a file has found.
type Validation struct {
	// Environments holds those that were checked. A file without any has one, whose name is empty.
	Environments []string

	findings []Finding
	steps    []report.Step
}

func (v *Validation) add(environment string, steps []*step, found []Finding) {
	for _, s := range steps {
		if !slices.ContainsFunc(v.steps, func(known report.Step) bool { return known.Name == s.Name }) {
			v.steps = append(v.steps, engine.NewResult(s.Name, s.kind.Name, ""))
		}
	}
	for _, one := range found {
		i := slices.IndexFunc(v.findings, one.repeats)
		if i < 0 {
			i, v.findings = len(v.findings), append(v.findings, one)
		}
		if known := &v.findings[i]; environment != "" && !slices.Contains(known.Environments, environment) {
			known.Environments = append(known.Environments, environment)
		}
	}
}

// Findings returns those of a severity, by file and line.
func (v *Validation) Findings(severity Severity) []Finding {
	found := slices.DeleteFunc(slices.Clone(v.findings), func(one Finding) bool { return one.Severity != severity })
	slices.SortStableFunc(found, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.place().File, b.place().File), cmp.Compare(a.place().Line, b.place().Line),
			cmp.Compare(a.Step, b.Step))
	})
	return found
}

// Err returns the mistakes, or nil.
func (v *Validation) Err() error {
	var errs []error
	for _, mistake := range v.Findings(Mistake) {
		errs = append(errs, errors.New(mistake.String()))
	}
	return errors.Join(errs...)
}

// Steps returns a result for each step of any environment: failed with a mistake, skipped if a part of it was not
// checked, and else unchanged. One without a name has the findings that are about no step.
func (v *Validation) Steps() []report.Step {
	results := append(slices.Clone(v.steps), engine.NewResult("", "", ""))
	for i := range results {
		results[i].Action = report.Unchanged
	}
	for _, severity := range []Severity{Warning, Unchecked, Mistake} {
		for _, found := range v.Findings(severity) {
			result := &results[slices.IndexFunc(results, func(one report.Step) bool { return one.Name == found.Step })]
			switch severity {
			case Warning:
				result.Warnings = append(result.Warnings, found.String())
			case Unchecked:
				result.Action, result.Warnings = report.Skipped, append(result.Warnings, "not checked: "+found.String())
			case Mistake:
				result.Action, result.Message = report.Failed, strings.TrimPrefix(result.Message+"\n"+found.String(), "\n")
			}
		}
	}
	return slices.DeleteFunc(results, func(one report.Step) bool {
		return one.Name == "" && one.Message == "" && len(one.Warnings) == 0
	})
}

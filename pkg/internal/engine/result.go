package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/diagnose"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// run is one step's turn. It gathers the step's events into its result.
type run struct {
	runner *Runner
	step   *Step
	env    *Env
	stop   context.CancelCauseFunc
	// held is the step's Lease, while it has one.
	held atomic.Pointer[lease.Lease]
	// ignoring holds the objects of the ignoreDrift rules that have matched one, and recreating those of recreate.
	ignoring, recreating sync.Map
	// removes says that the step is being removed. reviewed names the objects in its plan, once a Reviewer has seen that.
	removes  bool
	reviewed sets.Set[report.Change]
	// outputs are unmasked.
	outputs report.Outputs

	// mutex guards the lists in result, to which events add.
	mutex  sync.Mutex
	result report.Step
}

// NewReport returns a report with no steps yet.
func (r *Runner) NewReport() *report.Report {
	return &report.Report{
		APIVersion: report.APIVersion,
		Kind:       report.Kind,
		DryRun:     r.Mode == Preview || r.Mode == Render,
		Steps:      []report.Step{},
	}
}

// NewResult returns the result of a step that has not looked at anything yet.
func NewResult(name, stepType, namespace string) report.Step {
	// Scripts find empty lists, not nulls.
	return report.Step{
		Name: name, Type: stepType, Namespace: namespace, State: report.Unknown,
		Changes: []report.Change{}, Problems: []report.Problem{}, Outputs: report.Outputs{},
	}
}

func (r *run) timed(work func(context.Context) error) error {
	ctx, cancel := r.env.FreshTimeout()
	defer cancel()
	return work(ctx)
}

// complete does the step's work, and announces and returns its result.
func (r *run) complete(work func(context.Context) error) report.Step {
	defer r.stop(nil)
	r.hear(progress.Event{Kind: progress.KindStarted})
	err := r.timed(work)
	for errors.Is(err, errStartAgain) {
		err = r.timed(work)
	}

	r.mutex.Lock()
	result := r.result
	r.mutex.Unlock()
	if err != nil {
		result.Action, result.Ready, result.Message = report.Failed, false, err.Error()
		result.Problems = diagnose.ProblemsOf(err)
	}
	result.Problems = append([]report.Problem{}, result.Problems...)
	for name, value := range r.outputs {
		if lazy, isLazy := value.(Lazy); isLazy {
			if r.runner.OmitLazyOutputs {
				continue
			}
			value = lazy()
		}
		if masked, isMasked := value.(Masked); isMasked {
			value = masked.Shown
		}
		result.Outputs[name] = value
	}
	r.hear(progress.Event{Kind: progress.KindFinished, Result: result})
	return result
}

func (r *run) hear(event progress.Event) {
	event.Step = r.step.Spec.Name
	if r.record(event) {
		r.runner.Listener(event)
	}
}

// record adds an event to the result, and reports whether it is news.
func (r *run) record(event progress.Event) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch event.Kind {
	case progress.KindSecret:
		r.env.Secrets.AddData(event.Secret)
		return false
	case progress.KindChanged:
		r.result.Changes = append(r.result.Changes, event.Change)
	case progress.KindKept:
		r.result.Kept = append(r.result.Kept, event.Kept)
	case progress.KindWarning:
		if slices.Contains(r.step.warnings, event.Message) {
			return false
		}
		r.step.warnings = append(r.step.warnings, event.Message)
	default:
	}
	r.result.Warnings = r.step.warnings
	return true
}

// Lazy is an output that is worked out only if someone will see it.
type Lazy func() any

// Masked is an output that a report shows differently from how later steps get it.
type Masked struct {
	Value any
	// Shown is what the report has in its place.
	Shown any
}

// Sensitive returns an output that later steps get and no report shows.
func Sensitive(value any) Masked { return Masked{Value: value, Shown: redact.Mask} }

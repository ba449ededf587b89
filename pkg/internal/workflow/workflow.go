// Package workflow runs steps in their order: those of a bootstrap file, with its variables and the record of what
// it owns, or those that a command names. Run is where both the commands and the Go API begin.
package workflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// DefaultConcurrency is how many steps run at once unless Options says otherwise.
const DefaultConcurrency = 16

// Options are the choices about one workflow.
type Options struct {
	load.Options

	// PreviousEnvironment is an environment whose record the run may take over.
	PreviousEnvironment string
	// Only names the steps to run, and Selectors matches their labels. What they need runs too, unless NoNeeds.
	Only, Selectors []string
	NoNeeds         bool
	// Skip names steps to leave out.
	Skip []string
	// Prune removes the steps that have left the file. Forget only drops the named ones from the record.
	Prune  bool
	Forget []string
	// NoRecord runs the steps without reading or writing a record.
	NoRecord    bool
	Concurrency int
	// Bundle, if set, is the path of the one that has all sources.
	Bundle string
	// Confirm, if set, is shown what a removal would delete, and may refuse.
	Confirm func(ctx context.Context, question Question) error
}

// Workflow is one run of some steps.
type Workflow struct {
	Options

	session *Session
	runner  *engine.Runner
	factory *steps.Factory
	// loaded is nil for the steps of a command. file is its head.
	loaded *load.File
	file   *spec.Bootstrap
	// steps are in the file's order. The keys of byKey and needs are theirs.
	steps []*step
	byKey map[string]*step
	needs graph.Needs
	// confirmed holds the Owners whose removal has been agreed to.
	confirmed map[string]bool
	// removals holds, by Owner, the settings from the file for the components that need them to be removed.
	removals map[string]spec.Step
	// ownership is set by an apply and by a destroy.
	ownership *ownership
	lock      fileLock

	// mutex guards what running steps share.
	mutex    sync.Mutex
	inserted inserted
	// owners holds the step that stands for each Owner.
	owners map[string]string
}

func (s *Session) newWorkflow(options Options, factory *steps.Factory) *Workflow {
	options.Concurrency = cmp.Or(options.Concurrency, DefaultConcurrency)
	return &Workflow{
		Options: options, session: s, runner: s.Runner, factory: factory,
		byKey: map[string]*step{}, confirmed: map[string]bool{}, owners: map[string]string{},
		removals: map[string]spec.Step{},
	}
}

// OfFile returns the workflow of a file, once that and the options are checked. It does not contact the cluster.
func (s *Session) OfFile(ctx context.Context, file *spec.Bootstrap, options Options) (*Workflow, error) {
	if options.Concurrency < 0 {
		return nil, fmt.Errorf("the concurrency must be at least 1, and is %d", options.Concurrency)
	}
	if err := s.obeyLock(file, options); err != nil {
		return nil, err
	}
	loaded, err := load.Open(ctx, file, options.Options, s.Runner.Secrets)
	if err != nil {
		return nil, err
	}
	if s.Report.Environment = loaded.Environment; loaded.Context != "" && s.setup.Mode != engine.Render {
		if err := s.setup.UseContext(loaded.Context); err != nil {
			return nil, fmt.Errorf("the environment %s is for the context %q, %w", loaded.Environment, loaded.Context, err)
		}
	}
	s.Report.Name, s.Printer.IsOfFile = loaded.Head.Name, true
	return s.ofLoaded(loaded, options, s.factoryFor(file, loaded)), nil
}

func (s *Session) factoryFor(file *spec.Bootstrap, loaded *load.File) *steps.Factory {
	return &steps.Factory{
		Dir: file.Dir, File: loaded.Head.Name, RecordNamespace: loaded.Head.RecordNamespace,
		Charts: s.charts.ForAnotherEnvironment(),
	}
}

func (s *Session) ofLoaded(loaded *load.File, options Options, factory *steps.Factory) *Workflow {
	w := s.newWorkflow(options, factory)
	w.loaded, w.file = loaded, loaded.Head
	var order []reference.Step
	for _, written := range loaded.Steps {
		w.add(written.Name, written)
		order = append(order, written.Order())
	}
	w.needs = reference.Needs[spec.Step](order)
	return w
}

// OfSteps returns the workflow of steps that a command has named or found. They must be valid, and have their
// defaults and namespaces. Their text holds no references, none needs another, and no record is kept of them.
func (s *Session) OfSteps(factory *steps.Factory, options Options, given ...spec.Step) *Workflow {
	options.NoRecord = true
	w := s.newWorkflow(options, factory)
	for i, one := range given {
		// Components of different kinds, or in different namespaces, may have the same name.
		w.add(strconv.Itoa(i), &load.Step{Step: one}).prepared = factory.Build(one)
	}
	return w
}

func (w *Workflow) add(key string, written *load.Step) *step {
	added := &step{Step: written, key: key, kind: steps.KindOf(written.Step)}
	w.steps, w.byKey[key] = append(w.steps, added), added
	return added
}

func (w *Workflow) keys() []string {
	keys := make([]string, len(w.steps))
	for i, s := range w.steps {
		keys[i] = s.key
	}
	return keys
}

// running returns the steps that are not left out.
func (w *Workflow) running() []*step {
	return slices.DeleteFunc(slices.Clone(w.steps), func(s *step) bool { return s.leftOut != "" })
}

// each calls run for every step that is to run, as soon as those that it needs have succeeded.
func (w *Workflow) each(ctx context.Context, run func(*step) (succeeded bool)) {
	used := map[string]bool{}
	for _, s := range w.running() {
		for _, ref := range s.Uses {
			used[ref.Step] = true
		}
	}
	graph.Run(w.keys(), w.needs, w.Concurrency, func(key string) bool {
		switch s := w.byKey[key]; {
		case s.leftOut == reasonAbsent && w.runner.Mode != engine.ShowStatus:
			return true // It is removed once the others have ended.
		case ctx.Err() != nil:
			return w.conclude(s, report.Skipped, context.Cause(ctx).Error())
		case w.runner.Mode == engine.ShowStatus && (s.leftOut == reasonDisabled || s.leftOut == reasonAbsent):
			return run(s)
		case s.leftOut != "" && used[key]:
			return w.finish(s, w.runner.Conclude(s.Name, s.kind.Name, report.Skipped, s.leftOut), w.installedOutputs(ctx, s))
		case s.leftOut != "":
			return w.conclude(s, report.Skipped, s.leftOut)
		default:
			return run(s)
		}
	}, func(key, cause string) {
		if s := w.byKey[key]; s.leftOut != reasonAbsent {
			w.conclude(s, report.Skipped, "it needs "+cause+", which failed")
		}
	})
}

// conclude ends a step that does not get to run.
func (w *Workflow) conclude(s *step, action report.Action, message string) bool {
	return w.finish(s, w.runner.Conclude(s.Name, s.kind.Name, action, message), nil)
}

// finish keeps a step's result, and reports whether those that need it may run.
func (w *Workflow) finish(s *step, result report.Step, outputs report.Outputs) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	s.result, s.outputs, s.settled = &result, outputs, !changes(result) && w.needsAreSettled(s)
	return !failed(result)
}

// needsAreSettled must be called under the mutex.
func (w *Workflow) needsAreSettled(s *step) bool {
	return !slices.ContainsFunc(w.needs[s.key], func(needed string) bool {
		return !w.byKey[needed].settled && !w.byKey[needed].isAbsent
	})
}

// results returns those of the steps, once all have ended, and why the run was stopped, if it was.
func (w *Workflow) results(ctx context.Context) ([]report.Step, error) {
	var results []report.Step
	for _, s := range w.steps {
		if s.result != nil {
			results = append(results, *s.result)
		}
	}
	// A command's one step has said so itself, unless it never started.
	if w.file == nil && !slices.ContainsFunc(results, skipped) {
		return results, nil
	}
	return results, context.Cause(ctx)
}

func failed(result report.Step) bool  { return result.Action == report.Failed }
func skipped(result report.Step) bool { return result.Action == report.Skipped }
func changes(result report.Step) bool { return result.Action != report.Unchanged && !skipped(result) }

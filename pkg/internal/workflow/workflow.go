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
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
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
	Variables load.Given
	// Only names the steps to run, with what they need. Skip names steps to leave out.
	Only, Skip []string
	// Prune removes the steps that have left the file. Forget only drops the named ones from the record.
	Prune  bool
	Forget []string
	// NoRecord runs the steps without reading or writing a record.
	NoRecord    bool
	Concurrency int
	// Confirm, if set, is shown what a removal would delete, and may refuse.
	Confirm func(ctx context.Context, lines []string) error
}

// Workflow is one run of some steps.
type Workflow struct {
	Options

	session *Session
	runner  *engine.Runner
	factory *steps.Factory
	// file has its own references resolved, but not those of its steps. It is nil for the steps of a command.
	file *spec.Bootstrap
	// steps are in the file's order. The keys of byKey and needs are theirs.
	steps []*step
	byKey map[string]*step
	needs graph.Needs
	// confirmed holds the Owners whose removal has been agreed to.
	confirmed map[string]bool
	// ownership is set by an apply and by a destroy.
	ownership *ownership
	lock      fileLock

	// mutex guards what running steps share.
	mutex    sync.Mutex
	vars     *load.Variables
	inserted inserted
	// owners holds the step that stands for each Owner.
	owners map[string]string
}

func (s *Session) newWorkflow(options Options, factory *steps.Factory) *Workflow {
	options.Concurrency = cmp.Or(options.Concurrency, DefaultConcurrency)
	return &Workflow{
		Options: options, session: s, runner: s.Runner, factory: factory,
		byKey: map[string]*step{}, confirmed: map[string]bool{}, owners: map[string]string{},
	}
}

// OfFile returns the workflow of a file, once that and the options are checked. It does not contact the cluster.
func (s *Session) OfFile(ctx context.Context, file *spec.Bootstrap, options Options) (*Workflow, error) {
	if err := file.Validate(); err != nil {
		return nil, err
	}
	if options.Concurrency < 0 {
		return nil, fmt.Errorf("the concurrency must be at least 1, and is %d", options.Concurrency)
	}
	vars, err := load.NewVariables(ctx, file, options.Variables, s.Runner.Secrets)
	if err != nil {
		return nil, err
	}
	head, err := load.Head(ctx, file, vars)
	if err != nil {
		return nil, err
	}
	w := s.newWorkflow(options, &steps.Factory{Dir: file.Dir, File: head.Name, RecordNamespace: head.RecordNamespace})
	w.file, w.vars = head, vars
	var order []reference.Step
	for _, written := range file.Steps {
		added := w.add(written.Name, written)
		added.uses, _ = reference.Find(written)
		order = append(order,
			reference.Step{Name: added.Name, Type: added.kind.Name, DependsOn: added.DependsOn, Uses: added.uses})
	}
	for _, warning := range reference.NearMisses(*file) {
		progress.Warn(ctx, "%v", warning)
	}
	w.runner.IsDeclared = func(ref reference.Reference) bool {
		_, isVariable := file.Vars[ref.Keys[0]]
		return (ref.Step == "" && isVariable) || w.byKey[ref.Step] != nil
	}
	w.needs = reference.Needs[spec.Step](order)
	return w, nil
}

// OfSteps returns the workflow of steps that a command has named or found. They must be valid, and have their
// defaults and namespaces. Their text holds no references, none needs another, and no record is kept of them.
func (s *Session) OfSteps(factory *steps.Factory, options Options, given ...spec.Step) *Workflow {
	options.NoRecord = true
	w := s.newWorkflow(options, factory)
	for i, one := range given {
		// Components of different kinds, or in different namespaces, may have the same name.
		w.add(strconv.Itoa(i), one).prepared = factory.Build(one)
	}
	return w
}

func (w *Workflow) add(key string, written spec.Step) *step {
	added := &step{Step: written, key: key, kind: steps.KindOf(written)}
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
		for _, ref := range s.uses {
			used[ref.Step] = true
		}
	}
	graph.Run(w.keys(), w.needs, w.Concurrency, func(key string) bool {
		switch s := w.byKey[key]; {
		case ctx.Err() != nil:
			return w.conclude(s, report.Skipped, context.Cause(ctx).Error())
		case s.leftOut != "" && used[key]:
			return w.finish(s, w.runner.Conclude(s.Name, s.kind.Name, report.Skipped, s.leftOut), w.installedOutputs(ctx, s))
		case s.leftOut != "":
			return w.conclude(s, report.Skipped, s.leftOut)
		default:
			return run(s)
		}
	}, func(key, cause string) { w.conclude(w.byKey[key], report.Skipped, "it needs "+cause+", which failed") })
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
	return !slices.ContainsFunc(w.needs[s.key], func(needed string) bool { return !w.byKey[needed].settled })
}

// results returns those of the steps, once all have ended, and why the run was stopped, if it was.
func (w *Workflow) results(ctx context.Context) ([]report.Step, error) {
	results := make([]report.Step, len(w.steps))
	for i, s := range w.steps {
		results[i] = *s.result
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

// Package workflow runs a whole bootstrap file: its variables, the order of
// its steps, and the record of what it owns.
package workflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// DefaultConcurrency is how many steps run at once unless Options says otherwise.
const DefaultConcurrency = 16

// Options are the choices about one run of a file.
type Options struct {
	// Vars win over VarFiles, of which later ones win.
	Vars     map[string]any
	VarFiles []string
	// Only names the steps to run, with what they need. Skip names steps to leave out.
	Only, Skip []string
	// Prune removes the steps that have left the file. Forget only drops the named ones from the record.
	Prune  bool
	Forget []string
	// NoRecord runs the steps without reading or writing a record.
	NoRecord    bool
	Concurrency int
	// Confirm, if set, is shown what a prune or a destroy would remove, and may refuse.
	Confirm func(ctx context.Context, doomed []string) error
}

// Workflow is one run of one file.
type Workflow struct {
	Options

	runner *engine.Runner
	// file has its own references resolved, but not those of its steps.
	file *spec.Bootstrap
	// names are the steps' in the file's order, and uses holds the references in each.
	names   []string
	uses    map[string][]reference.Reference
	needs   graph.Needs
	factory *steps.Factory
	// confirmed holds the Owners whose removal has been agreed to.
	confirmed map[string]bool
	// claims is set by an apply and by a destroy.
	claims *claims
	lock   fileLock

	// mutex guards what running steps share.
	mutex sync.Mutex
	vars  *variables
	ended map[string]outcome
	// owners holds the step that stands for each Owner.
	owners map[string]string
}

// outcome is what a step leaves for those that need it.
type outcome struct {
	report.Step

	// outputs are unmasked.
	outputs report.Outputs
	// settled says that neither the step nor any that it needs has changed anything, or would.
	settled bool
}

// New checks the file and the options. The runner needs its cluster only later.
func New(ctx context.Context, file *spec.Bootstrap, options Options, runner *engine.Runner) (*Workflow, error) {
	if err := file.Validate(); err != nil {
		return nil, err
	}
	if options.Concurrency < 0 {
		return nil, fmt.Errorf("the concurrency must be at least 1, and is %d", options.Concurrency)
	}
	options.Concurrency = cmp.Or(options.Concurrency, DefaultConcurrency)
	vars, err := newVariables(file, options, runner.Secrets)
	if err != nil {
		return nil, err
	}
	resolved, err := resolveHead(ctx, file, vars)
	if err != nil {
		return nil, err
	}
	w := &Workflow{
		Options: options, runner: runner, file: resolved, vars: vars,
		factory: &steps.Factory{Dir: file.Dir, File: resolved.Name, RecordNamespace: resolved.RecordNamespace},
		uses:    map[string][]reference.Reference{}, confirmed: map[string]bool{}, ended: map[string]outcome{}, owners: map[string]string{},
	}
	var order []reference.Step
	for _, step := range file.Steps {
		w.names = append(w.names, step.Name)
		w.uses[step.Name], _ = reference.Survey(step)
		order = append(order, reference.Step{Name: step.Name, Type: step.Type(), DependsOn: step.DependsOn, Uses: w.uses[step.Name]})
	}
	w.needs = reference.Needs(order)
	return w, nil
}

func (w *Workflow) hasStep(name string) bool {
	_, found := w.needs[name]
	return found
}

// finish keeps a step's result, and reports whether those that need it may run.
func (w *Workflow) finish(name string, result report.Step, outputs report.Outputs) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.ended[name] = outcome{Step: result, outputs: outputs, settled: !changes(result) && w.needsAreSettled(name)}
	return !failed(result)
}

// needsAreSettled must be called under the mutex.
func (w *Workflow) needsAreSettled(name string) bool {
	return !slices.ContainsFunc(w.needs[name], func(needed string) bool { return !w.ended[needed].settled })
}

// results returns those of the file's steps, once all have ended.
func (w *Workflow) results() []report.Step {
	results := make([]report.Step, len(w.names))
	for i, name := range w.names {
		results[i] = w.ended[name].Step
	}
	return results
}

func failed(step report.Step) bool { return step.Action == report.Failed }

func changes(step report.Step) bool {
	return step.Action != report.Unchanged && step.Action != report.Skipped
}

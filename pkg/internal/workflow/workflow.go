// Package workflow runs a whole bootstrap file: its variables, the order of
// its steps, and the record of what it owns.
package workflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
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
	file    *spec.Bootstrap
	needs   graph.Needs
	factory *steps.Factory

	// mutex guards what running steps share.
	mutex   sync.Mutex
	vars    *variables
	results map[string]report.Step
	outputs map[string]report.Outputs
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
	head := *file
	head.Steps, head.Vars = nil, nil
	head, err = reference.Resolve(head, file.Origin, func(ref reference.Reference) (reference.Value, error) { return vars.lookup(ctx, ref) }, runner.Secrets)
	if err != nil {
		return nil, err
	}
	head.Steps = file.Steps
	settings.SetDefaults(&head)
	for field, value := range map[string]string{"name": head.Name, "namespace": head.Namespace, "recordNamespace": head.RecordNamespace} {
		if len(validation.IsDNS1123Label(value)) > 0 {
			return nil, file.Origin.Errorf(field, "%s: %q is not a DNS label", field, value)
		}
	}
	return &Workflow{
		Options: options, runner: runner, file: &head, needs: file.Needs(), vars: vars,
		factory: &steps.Factory{Dir: file.Dir, File: head.Name, RecordNamespace: head.RecordNamespace},
		results: map[string]report.Step{}, outputs: map[string]report.Outputs{},
	}, nil
}

// requireCluster refuses any other cluster than the file names.
func (w *Workflow) requireCluster(ctx context.Context) error {
	required, cluster := w.file.RequireCluster, w.runner.Cluster
	if required == nil {
		return nil
	}
	if *required == (spec.RequireCluster{}) {
		return w.file.Origin.Errorf("requireCluster", "requireCluster is empty, and would let any cluster pass")
	}
	var errs []error
	match := func(what, wanted, found string) {
		if wanted != "" && strings.TrimSuffix(wanted, "/") != strings.TrimSuffix(found, "/") {
			errs = append(errs, fmt.Errorf("this is the wrong cluster: requireCluster wants the %s %q, and this one is %q", what, wanted, found))
		}
	}
	match("context", required.Context, cluster.Context)
	match("server", required.Server, cluster.Config.Host)
	if required.UID != "" {
		system, err := cluster.Get(ctx, object.Ref{Kind: object.Namespace, Name: "kube-system"})
		if system == nil {
			return fmt.Errorf("checking requireCluster's uid: %w", cmp.Or(err, errors.New("there is no kube-system")))
		}
		match("kube-system uid", required.UID, string(system.GetUID()))
	}
	return errors.Join(errs...)
}

// quiet returns a runner that only looks, and shows nothing.
func (w *Workflow) quiet() *engine.Runner {
	runner := *w.runner
	runner.DryRun, runner.Brief, runner.Listener = true, true, func(progress.Event) {}
	return &runner
}

// finish keeps a step's result, and reports whether those that need it may run.
func (w *Workflow) finish(key string, result report.Step, outputs report.Outputs) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.results[key], w.outputs[key] = result, outputs
	return result.Action != report.Failed
}

func (w *Workflow) resultsOf(keys []string) []report.Step {
	results := []report.Step{}
	for _, key := range keys {
		if result, ran := w.results[key]; ran {
			results = append(results, result)
		}
	}
	return results
}

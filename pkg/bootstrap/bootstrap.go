// Package bootstrap does from Go what the plan, apply, destroy and status commands do.
//
// Each function returns a report, after a failure too. Its error says why the
// run could not start, or which steps failed. Secrets are masked in both. The
// file is never changed, and cancelling the context stops a run as an interrupt does.
package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/workflow"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Plan reports what Apply would change.
func Plan(ctx context.Context, file *spec.Bootstrap, options Options) (*report.Report, error) {
	return run(ctx, file, options, engine.Preview, (*workflow.Workflow).Apply)
}

// Apply brings the cluster to what the file says, and waits until it is ready.
func Apply(ctx context.Context, file *spec.Bootstrap, options Options) (*report.Report, error) {
	return run(ctx, file, options, engine.Apply, (*workflow.Workflow).Apply)
}

// Destroy removes what the file's record lists, without asking. It takes no Only, Skip or Forget.
func Destroy(ctx context.Context, file *spec.Bootstrap, options Options) (*report.Report, error) {
	return run(ctx, file, options, engine.Apply, (*workflow.Workflow).Destroy)
}

// Status reports the state of each step. One that is absent or unready is no error.
func Status(ctx context.Context, file *spec.Bootstrap, options Options) (*report.Report, error) {
	return run(ctx, file, options, engine.ShowStatus, func(w *workflow.Workflow, ctx context.Context) ([]report.Step, error) {
		steps, _, err := w.Status(ctx)
		return steps, err
	})
}

type operation func(*workflow.Workflow, context.Context) ([]report.Step, error)

func run(ctx context.Context, file *spec.Bootstrap, options Options, mode engine.Mode, do operation) (*report.Report, error) {
	log := options.Log
	if log == nil {
		log = io.Discard
	}
	secrets := &redact.Redactor{}
	printer := ui.NewPrinter(log, log, mode, secrets)
	defer printer.Close()
	runner := &engine.Runner{Listener: printer.Listen, Secrets: secrets, Options: engine.Options{
		Mode: mode, Force: options.Force, Unlock: options.Unlock, AllowDataLoss: options.AllowDataLoss, FailFast: options.FailFast,
	}}
	result := runner.NewReport()
	result.Context = options.Context
	steps, err := start(progress.WithListener(ctx, printer.Listen), file, options, runner, do)
	if err = runner.Masked(err); err != nil {
		result.Error = err.Error()
	}
	result.Steps = append(result.Steps, steps...)
	secrets.Report(result)
	for _, step := range result.Steps {
		if step.Action == report.Failed {
			err = errors.Join(err, fmt.Errorf("step %s: %s", step.Name, step.Message))
		}
	}
	return result, err
}

func start(ctx context.Context, file *spec.Bootstrap, options Options, runner *engine.Runner, do operation) ([]report.Step, error) {
	if file == nil || options.Config == nil {
		return nil, errors.New("a file and Options.Config are required")
	}
	choices, err := options.forWorkflow()
	if err != nil {
		return nil, err
	}
	flow, err := workflow.New(ctx, file, choices, runner)
	if err != nil {
		return nil, err
	}
	if runner.Cluster, err = kube.New(options.Context, options.Config); err != nil {
		return nil, err
	}
	if err := runner.Cluster.Reach(ctx, options.WaitForCluster); err != nil {
		return nil, err
	}
	return do(flow, ctx)
}

// Package bootstrap does from Go what the plan, apply, destroy and status commands do.
//
// Each function returns a report, after a failure too. Its error says why the
// run could not start, or which steps failed. Secrets are masked in both. The
// file is never changed, and cancelling the context stops a run as an interrupt does.
package bootstrap

import (
	"context"
	"errors"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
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

// Destroy removes what the file's record lists, or the steps that Only and Selectors select, without asking.
// It takes no Skip or Forget.
func Destroy(ctx context.Context, file *spec.Bootstrap, options Options) (*report.Report, error) {
	return run(ctx, file, options, engine.Apply, (*workflow.Workflow).Destroy)
}

// Status reports the state of each step. One that is absent or unready is no error.
func Status(ctx context.Context, file *spec.Bootstrap, options Options) (*report.Report, error) {
	return run(ctx, file, options, engine.ShowStatus, func(w *workflow.Workflow, ctx context.Context) error {
		_, err := w.Status(ctx)
		return err
	})
}

type operation func(*workflow.Workflow, context.Context) error

func run(
	ctx context.Context,
	file *spec.Bootstrap,
	options Options,
	mode engine.Mode,
	do operation,
) (*report.Report, error) {
	result, err := workflow.Run(ctx, options.setup(mode), func(ctx context.Context, session *workflow.Session) error {
		session.Report.Context = options.Context
		if file == nil || options.Config == nil {
			return errors.New("a file and Options.Config are required")
		}
		choices, err := options.forWorkflow()
		if err != nil {
			return err
		}
		flow, err := session.OfFile(ctx, file, choices)
		if err != nil {
			return err
		}
		return do(flow, ctx)
	})
	if failures := workflow.FailuresOf(result.Steps); failures != nil {
		err = errors.Join(err, failures)
	}
	return result, err
}

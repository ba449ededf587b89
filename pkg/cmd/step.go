package cmd

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/workflow"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// stepCommand is a command on one component. Its flags are bound to step.
type stepCommand struct {
	runFlags

	app     *app
	step    spec.Step
	factory steps.Factory
	// complete fills in what comes from the arguments and the connection flags.
	complete func(args []string) error
	// instead, if set, returns the action to take in place of an install.
	instead func() engine.Planner
	// asks says that an uninstall asks first, unless yes is set.
	asks, yes bool
}

// stepWork is given the step once that is complete and valid.
type stepWork func(context.Context, *session, *engine.Step) error

func (c *stepCommand) workflow(s *session) *workflow.Workflow {
	return s.OfSteps(&c.factory, workflow.Options{Confirm: s.confirmUnless(c.yes || !c.asks)}, c.step)
}

// asInstall makes cmd install the step.
func (c *stepCommand) asInstall(cmd *cobra.Command) *cobra.Command {
	c.bindWriting(cmd, func(ctx context.Context, s *session, step *engine.Step) error {
		if s.Mode != engine.Render {
			if err := s.Connect(ctx); err != nil {
				return err
			}
		}
		if err := s.checkInstallTarget(ctx, step); err != nil {
			return err
		}
		if c.instead != nil {
			s.Add(s.Runner.Do(ctx, step, c.instead()))
			return nil
		}
		return s.apply(ctx, c.workflow(s))
	})
	offerRendering(cmd.Flags())
	return cmd
}

// asUninstall makes cmd remove the step.
func (c *stepCommand) asUninstall(cmd *cobra.Command) *cobra.Command {
	return c.bindWriting(cmd, func(ctx context.Context, s *session, step *engine.Step) error {
		if s.Mode == engine.Render {
			return errNeedsCluster()
		}
		if err := s.connection.checkTarget(step.Namespace); err != nil {
			return err
		}
		return c.workflow(s).Destroy(ctx)
	})
}

// asStatus makes cmd show the step's status.
func (c *stepCommand) asStatus(cmd *cobra.Command) *cobra.Command {
	c.showsStatus = true
	c.addOutput(cmd.Flags())
	return c.bind(cmd, func(ctx context.Context, s *session, step *engine.Step) error {
		return s.showStatus(ctx, c.workflow(s), step.Namespace)
	})
}

// bindWriting is bind for a command that changes the cluster.
func (c *stepCommand) bindWriting(cmd *cobra.Command, work stepWork) *cobra.Command {
	c.addWriting(cmd.Flags())
	c.step.SetDefaults()
	bindSettings(cmd.Flags(), &c.step, "wait", "timeout")
	return c.bind(cmd, work)
}

// bind makes cmd check the step and hand it to work.
func (c *stepCommand) bind(cmd *cobra.Command, work stepWork) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := settings.WithFlags(cmd.Context(), flagsByKey(cmd.Flags()))
		return c.app.run(ctx, &c.runFlags, func(ctx context.Context, s *session) error {
			err := c.complete(args)
			if c.step.SetDefaults(); err == nil {
				err = inFlagTerms(cmd.Flags(), c.step.Validate())
			}
			if err == nil {
				step := c.factory.Build(c.step)
				err = work(ctx, s, step)
			}
			if err != nil && len(s.Report.Steps) == 0 {
				// Scripts can count on the one step, however early the run ends.
				failed := engine.NewResult(c.step.Name, c.step.Type(), "")
				failed.Action, failed.Message = report.Failed, s.Runner.Masked(err).Error()
				s.Add(failed)
			}
			return err
		})
	}
	return cmd
}

func errNeedsCluster() error {
	return errors.New("only the cluster knows what would be removed; use --dry-run=server")
}

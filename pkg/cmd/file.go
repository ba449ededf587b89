package cmd

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
)

func (a *app) planCommand() *cobra.Command {
	flags := &fileFlags{}
	var out string
	cmd := &cobra.Command{
		Use:   "plan [-f PATH]",
		Short: "Show what apply would change",
		Long: `Show what apply would change, object by object and hooks included, and then a table
of the steps. It works on an empty cluster, and writes nothing but what a Terraform
plan needs to run.`,
		Example: `  # Exit with 2 if there is something to do
  kubectl bootstrap plan -e staging --detailed-exitcode

  # Write a comment for a pull request, and save the plan for apply --plan
  kubectl bootstrap plan -e staging -o markdown --out staging.plan >comment.md`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if flags.dryRun != dryRunClient {
				flags.dryRun = dryRunServer
			}
			if out != "" {
				return a.savePlan(cmd.Context(), flags, out)
			}
			return a.apply(cmd.Context(), flags)
		},
	}
	flags.addApply(cmd.Flags())
	cmd.Flags().Var(onlyOne{&out, "file"}, "out", "Save the plan in this `file`, for apply --plan. It holds no secret")
	group(cmd.Flags(), "Output", "out")
	// Accepted, so that plan and apply can share their arguments.
	return hideFlags(cmd, "dry-run", "yes", "fail-fast", "soak", "atomic")
}

func (a *app) applyCommand() *cobra.Command {
	flags := &fileFlags{}
	var plan string
	cmd := &cobra.Command{
		Use:   "apply [-f PATH]",
		Short: "Bring the cluster to what a bootstrap file says",
		Long: `Bring the cluster to what a bootstrap file says. The whole file is checked and every
chart fetched before the first write. Each step starts as soon as those that it
needs are ready; one that fails holds back only its dependents.`,
		Example: `  # The bootstrap.yaml of the current folder
  kubectl bootstrap apply

  # One team's steps, in one of the environments of another file
  kubectl bootstrap apply -f platform.yaml -e staging -l team=net

  # Also remove the steps that have left the file
  kubectl bootstrap apply -e staging --prune --yes

  # Every environment, wave by wave, with ten minutes to see that each wave works
  kubectl bootstrap apply --all-environments --soak 10m

  # Do what a saved plan says, or nothing
  kubectl bootstrap apply --plan staging.plan`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if plan != "" {
				return a.applySaved(cmd.Context(), flags, plan)
			}
			return a.apply(cmd.Context(), flags)
		},
	}
	flags.addApply(cmd.Flags())
	cmd.Flags().Var(onlyOne{&plan, "file"}, "plan",
		"Follow the plan that plan --out has saved in this `file`, and refuse if anything has changed since")
	return cmd
}

func (a *app) apply(ctx context.Context, flags *fileFlags) error {
	return a.run(ctx, &flags.runFlags, func(ctx context.Context, s *session) error {
		return s.inEachEnvironment(ctx, flags, (*session).apply)
	})
}

func (a *app) destroyCommand() *cobra.Command {
	flags := &fileFlags{destroys: true}
	cmd := &cobra.Command{
		Use:   "destroy [-f PATH]",
		Short: "Remove what a bootstrap file has installed",
		Long: `Remove the steps that apply has recorded for the file in the cluster, dependents first,
and say what was kept on purpose. It needs neither the charts nor their secrets.`,
		Example: "  kubectl bootstrap destroy -e staging --yes",
		Args:    takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.run(cmd.Context(), &flags.runFlags, func(ctx context.Context, s *session) error {
				if s.Mode == engine.Render {
					return errNeedsCluster()
				}
				file, err := s.open(ctx, flags)
				if err != nil {
					return err
				}
				return file.Destroy(ctx)
			})
		},
	}
	flags.addFile(cmd.Flags())
	flags.addSelection(cmd.Flags(), "Remove")
	flags.addWriting(cmd.Flags())
	flags.addWaiting(cmd.Flags())
	flags.addSummary(cmd.Flags())
	flags.addOverrides(cmd.Flags())
	return hideFlags(cmd, "input")
}

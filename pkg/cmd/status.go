package cmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/table"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/workflow"
)

func (a *app) statusCommand() *cobra.Command {
	flags := &fileFlags{runFlags: runFlags{showsStatus: true}}
	cmd := &cobra.Command{
		Use:   "status [-f PATH]",
		Short: "Show every component in the cluster, and whether it works",
		Long: `Show the objects of every component in the cluster, whoever installed it, or
with -f those of a bootstrap file's steps, and a table of the steps. After the
tables, stderr says of each component whether it is ready, and if not, why.`,
		Example: `  # Everything
  kubectl bootstrap status

  # Exit with 2 unless all is well in one namespace
  kubectl bootstrap status -n shop --detailed-exitcode`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.run(cmd.Context(), &flags.runFlags, func(ctx context.Context, s *session) error {
				if !flags.namesFile() {
					return s.statusOfCluster(ctx)
				}
				return s.statusOfFile(ctx, flags)
			})
		},
	}
	flags.addFile(cmd.Flags())
	cmd.Flags().Lookup("filename").Usage = "Show the steps of this bootstrap file, .tf file or folder, or - for stdin"
	flags.addMany(cmd.Flags())
	flags.addSelection(cmd.Flags(), "Show")
	flags.addOutput(cmd.Flags())
	return cmd
}

func (s *session) statusOfCluster(ctx context.Context) error {
	if err := s.Connect(ctx); err != nil {
		return err
	}
	namespace := s.connection.givenNamespace()
	found, err := steps.Find(ctx, s.Runner.Cluster, namespace)
	if apierrors.IsForbidden(err) && namespace == "" {
		namespace = s.connection.namespace()
		progress.Warn(ctx, "you may not look at the whole cluster, so this is namespace %s only", namespace)
		found, err = steps.Find(ctx, s.Runner.Cluster, namespace)
	}
	if apierrors.IsForbidden(err) && len(found) > 0 {
		progress.Warn(ctx, "some components may be missing: %v", err)
	} else if err != nil {
		return fmt.Errorf("looking for components: %w", err)
	}
	for i := range found {
		found[i].SetDefaults()
	}
	return s.showStatus(ctx, s.OfSteps(&steps.Factory{}, workflow.Options{}, found...), namespace)
}

func (s *session) statusOfFile(ctx context.Context, flags *fileFlags) error {
	return s.inEachEnvironment(ctx, flags, func(s *session, ctx context.Context, file *workflow.Workflow) error {
		return s.showStatus(ctx, file, "")
	})
}

// showStatus prints the steps' objects, and then a line for each step.
func (s *session) showStatus(ctx context.Context, flow *workflow.Workflow, namespace string) error {
	queries, err := flow.Status(ctx)
	if err != nil {
		return err
	}
	withStepTable := s.Printer.IsOfFile && s.printer == nil && s.tableFormat != "name" && len(s.Report.Steps) > 0
	defer s.Printer.Statuses(s.Report.Steps, withStepTable)
	if s.printer != nil {
		return nil
	}
	if withStepTable {
		defer s.Printer.StepTable(s.Report.Steps)
	}
	tables, err := table.Fetch(ctx, s.Runner.Cluster, queries)
	switch {
	case err != nil:
		return err
	case len(tables) > 0 && withStepTable:
		return s.Printer.Tables(tables, s.tableFormat, "\n")
	case len(tables) > 0:
		defer s.Printer.Say("")
		return s.Printer.Tables(tables, s.tableFormat, "")
	case withStepTable:
	case namespace != "":
		s.Printer.Say("No resources found in %s namespace.", namespace)
	default:
		s.Printer.Say("No resources found")
	}
	return nil
}

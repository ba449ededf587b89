package cmd

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/table"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

func (a *app) statusCommand() *cobra.Command {
	flags := &fileFlags{runFlags: runFlags{showsStatus: true}}
	cmd := &cobra.Command{
		Use:   "status [-f PATH]",
		Short: "Show every component in the cluster, and whether it works",
		Long: `Show the objects of every component in the cluster, whoever installed it, or
with -f those of a bootstrap file's steps. After the tables, stderr gets a line
per component: its version, whether it is ready, and if not, why.`,
		Example: `  # Everything
  kubectl bootstrap status

  # Exit with 2 unless all is well in one namespace
  kubectl bootstrap status -n shop --detailed-exitcode`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.run(cmd.Context(), &flags.runFlags, func(ctx context.Context, s *session) error {
				if flags.path == "" && len(flags.variables)+len(*flags.inputs)+len(flags.options.Only)+len(flags.options.Skip) == 0 {
					return s.statusOfCluster(ctx)
				}
				return s.statusOfFile(ctx, flags)
			})
		},
	}
	flags.addFile(cmd.Flags())
	flags.addSelection(cmd.Flags())
	flags.addOutput(cmd.Flags())
	return cmd
}

func (s *session) statusOfCluster(ctx context.Context) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	namespace := s.connection.givenNamespace()
	found, err := steps.Find(ctx, s.runner.Cluster, namespace)
	if apierrors.IsForbidden(err) && namespace == "" {
		namespace = s.connection.namespace()
		progress.Warn(ctx, "you may not look at the whole cluster, so this is namespace %s only", namespace)
		found, err = steps.Find(ctx, s.runner.Cluster, namespace)
	}
	if apierrors.IsForbidden(err) && len(found) > 0 {
		progress.Warn(ctx, "some components may be missing: %v", err)
	} else if err != nil {
		return fmt.Errorf("looking for components: %w", err)
	}
	var factory steps.Factory
	built := make([]*engine.Step, len(found))
	for i, step := range found {
		step.SetDefaults()
		built[i] = factory.Build(step)
	}
	return s.showStatus(ctx, built, namespace)
}

func (s *session) statusOfFile(ctx context.Context, flags *fileFlags) error {
	file, err := s.open(ctx, flags)
	if err == nil {
		err = s.connect(ctx)
	}
	if err != nil {
		return err
	}
	results, rows, err := file.Status(ctx)
	if s.report.Steps = append(s.report.Steps, results...); err != nil {
		return err
	}
	return s.printStatus(ctx, rows, "")
}

// showStatus prints the steps' objects, and then a line for each step.
func (s *session) showStatus(ctx context.Context, steps []*engine.Step, namespace string) error {
	type look struct {
		result report.Step
		rows   table.Query
	}
	looks, _ := parallel.Map(steps, func(step *engine.Step) (look, error) {
		result, _, rows := s.runner.Status(ctx, step)
		return look{result, rows}, nil
	})
	var queries []table.Query
	for _, found := range looks {
		s.report.Steps, queries = append(s.report.Steps, found.result), append(queries, found.rows)
	}
	return s.printStatus(ctx, queries, namespace)
}

func (s *session) printStatus(ctx context.Context, queries []table.Query, namespace string) error {
	defer s.ui.Statuses(s.report.Steps)
	if s.printer != nil {
		return nil
	}
	tables, err := table.Fetch(ctx, s.runner.Cluster, queries)
	switch {
	case err != nil:
		return err
	case len(tables) > 0:
		defer s.ui.Say("")
		return s.ui.Tables(tables, s.tableFormat)
	case namespace != "":
		s.ui.Say("No resources found in %s namespace.", namespace)
	default:
		s.ui.Say("No resources found")
	}
	return nil
}

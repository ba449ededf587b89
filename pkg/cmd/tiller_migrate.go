package cmd

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/migrate"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

func (a *app) tillerMigrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate [RELEASE...]",
		Short: "Turn Helm 2 releases into Helm 3 releases",
		Long: `Copy the named Helm 2 releases, or all, into Helm 3's storage with their history.
It needs no running Tiller, and touches none of their objects. Run again, it
brings over what Helm 2 has done since.`,
		Example: `  # See what would be written
  kubectl bootstrap tiller migrate --dry-run

  # Migrate one release, and delete its Helm 2 revisions
  kubectl bootstrap tiller migrate shop --cleanup`,
		Args: cobra.ArbitraryArgs,
	}
	flags, resolveNamespace := &runFlags{}, a.tillerNamespace(cmd.Flags())
	flags.addWriting(cmd.Flags())
	flags.addForce(cmd.Flags(), "Migrate a release again although Helm 3 has had it, and no longer does")
	cleanup := cmd.Flags().Bool("cleanup", false,
		"Delete a release's Helm 2 revisions once Helm 3's copies all match them")
	timeout := spec.DefaultTimeout
	cmd.Flags().Var(&timeout, "timeout", "How long each release may take, as 5m or 300; 0 for no limit")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		return a.run(cmd.Context(), flags, func(ctx context.Context, s *session) error {
			namespace, err := resolveNamespace()
			if err == nil {
				err = s.connection.checkTarget(namespace)
			}
			if err != nil {
				return err
			}
			if s.Mode == engine.Render {
				return errors.New("the revisions are in the cluster; use --dry-run=server")
			}
			if err := s.Connect(ctx); err != nil {
				return err
			}
			releases, err := migrate.Find(ctx, s.Runner.Cluster, namespace, names)
			if err == nil && len(releases) == 0 {
				s.Printer.Say("No Helm 2 releases found in %s namespace.", namespace)
			}
			for _, release := range releases {
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				release.Cleanup = *cleanup
				step := &engine.Step{
					Spec:      spec.Step{Name: release.Name, Release: &spec.Release{}, Timeout: &timeout},
					Namespace: release.Namespace,
				}
				step.Spec.SetDefaults()
				s.Add(s.Runner.Do(ctx, step, release.PlanMigration))
			}
			return err
		})
	}
	return hideFlags(cmd, "fail-fast", "allow-data-loss")
}

package cmd

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/workflow"
)

func (a *app) lockCommand() *cobra.Command {
	flags := &fileFlags{}
	cmd := &cobra.Command{
		Use:   "lock [-f PATH]",
		Short: "Write the version and the digest of every source to bootstrap.lock",
		Long: `Write the version and the digest of every chart, dependency, URL, git source and OLM file
to bootstrap.lock, for all environments. What is locked already stays as it is. Once the
lock exists, every command obeys it. It needs no cluster.`,
		Example: `  # After adding a step, or changing a version
  kubectl bootstrap lock`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.relock(cmd.Context(), flags, workflow.Relock{}) },
	}
	return flags.addSources(cmd)
}

func (a *app) updateCommand() *cobra.Command {
	flags := &fileFlags{}
	cmd := &cobra.Command{
		Use:   "update [STEP...]",
		Short: "Move the lock to the newest versions that the file allows",
		Long: `Move bootstrap.lock to the newest versions that the file allows, to the newest commit of
each git ref, and to what each URL has now. The file and the cluster stay as they are.`,
		Example: `  # All sources
  kubectl bootstrap update

  # Those of one step
  kubectl bootstrap update cert-manager`,
		RunE: func(cmd *cobra.Command, steps []string) error {
			return a.relock(cmd.Context(), flags, workflow.Relock{Moves: true, Steps: steps})
		},
	}
	return flags.addSources(cmd)
}

// addSources adds the flags of a command that looks at a file's sources in every environment, and at no cluster.
func (f *fileFlags) addSources(cmd *cobra.Command) *cobra.Command {
	f.dryRun = dryRunClient
	f.addFile(cmd.Flags())
	cmd.Flags().Lookup("environment").Usage = "Look at only this one of the file's environments"
	return hideFlags(cmd, "previous-environment", "concurrency", "bundle")
}

func (s *session) relock(ctx context.Context, flags *fileFlags, how workflow.Relock) (workflow.Relocked, error) {
	if flags.options.Bundle != "" {
		return workflow.Relocked{}, errors.New("--bundle has only what is locked, and this command must ask the sources")
	}
	file, options, err := s.read(ctx, flags)
	if err != nil {
		return workflow.Relocked{}, err
	}
	return s.Relock(ctx, file, options, how)
}

func (a *app) relock(ctx context.Context, flags *fileFlags, how workflow.Relock) error {
	return a.run(ctx, &flags.runFlags, func(ctx context.Context, s *session) error {
		result, err := s.relock(ctx, flags, how)
		if err != nil {
			return err
		}
		s.Printer.LockChanges(result.Sources, result.Removed)
		verdict := "is unchanged"
		if result.Changed {
			verdict = "is written"
		}
		s.Printer.Say("%s %s, for %s", result.Path, verdict, ui.Count(len(result.Sources), "source"))
		return nil
	})
}

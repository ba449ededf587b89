package cmd

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/workflow"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

func (a *app) outdatedCommand() *cobra.Command {
	flags := &fileFlags{}
	cmd := &cobra.Command{
		Use:   "outdated [-f PATH]",
		Short: "Show the locked, the newest allowed and the newest version of every source",
		Long: `Show the locked version of every source, the newest that the file allows, and the newest
that there is. It changes nothing, and needs no cluster.`,
		Example: `  # Exit with 2 if anything is outdated
  kubectl bootstrap outdated --detailed-exitcode`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.outdated(cmd.Context(), flags) },
	}
	flags.addOutput(cmd.Flags())
	cmd.Flags().Lookup("output").Usage = "Print a report for scripts, as json, yaml, jsonpath=... or go-template=..."
	cmd.Flags().Lookup("detailed-exitcode").Usage = "Exit with 2 if a source is outdated"
	return flags.addSources(cmd)
}

func (a *app) outdated(ctx context.Context, flags *fileFlags) error {
	flags.reportsOffline = true
	var sources []report.Source
	err := a.run(ctx, &flags.runFlags, func(ctx context.Context, s *session) error {
		result, err := s.relock(ctx, flags, workflow.Relock{Moves: true, OnlyLooks: true})
		for _, resolution := range result.Sources {
			if source, isListed := resolution.Report(); isListed {
				sources = append(sources, source)
			}
		}
		if s.Report.Sources = sources; s.printer == nil && (err == nil || len(sources) > 0) {
			s.Printer.Sources(sources)
		}
		return err
	})
	if err == nil && flags.detailedExitCode &&
		slices.ContainsFunc(sources, func(one report.Source) bool { return one.Outdated }) {
		return exitUnsettled
	}
	return err
}

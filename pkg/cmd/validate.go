package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/workflow"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

func (a *app) validateCommand() *cobra.Command {
	flags := &offlineFlags{}
	cmd := &cobra.Command{
		Use:   "validate [-f PATH]",
		Short: "Check a bootstrap file in every environment, with no cluster and no secrets",
		Long: `Check a bootstrap file in every environment: its references and order, its values and
manifests, and that its local charts render. It contacts no cluster, and downloads,
decrypts and runs nothing. What it cannot check without those, it lists.`,
		Example: `  # Every environment
  kubectl bootstrap validate

  # One, with a variable that the pipeline sets
  kubectl bootstrap validate -e staging --var imageTag=1.0.0`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			flags.reportsOffline = true
			return a.run(cmd.Context(), &flags.runFlags, func(ctx context.Context, s *session) error {
				return s.validate(ctx, flags)
			})
		},
	}
	flags.add(cmd.Flags(), "Print a report for scripts, as json, yaml, jsonpath=... or go-template=...")
	cmd.Flags().Lookup("environment").Usage = "Check only this one of the file's environments"
	return cmd
}

func (s *session) validate(ctx context.Context, flags *offlineFlags) error {
	s.Runner.Offline, s.Report.Environment = flags.cluster, flags.options.Environment
	file, options, err := s.read(ctx, &flags.fileFlags)
	if _, isInFile := errors.AsType[*yamlfile.LineError](err); isInFile {
		if file = readDespiteMistakes(flags.path); file == nil {
			progress.Note(ctx, "Not checked: all else, since the file cannot be read")
		}
	}
	if file == nil {
		return err
	}
	result, err := s.Validate(ctx, file, options)
	if err != nil {
		return err
	}
	s.Add(result.Steps()...)
	for _, warning := range result.Findings(workflow.Warning) {
		progress.Warn(ctx, "%s", warning)
	}
	unchecked := result.Findings(workflow.Unchecked)
	for _, found := range unchecked {
		progress.Note(ctx, "Not checked: %s", found)
	}
	if err := result.Err(); err != nil {
		return fmt.Errorf("%s:\n%w", ui.Count(len(result.Findings(workflow.Mistake)), "mistake"), err)
	}
	verdict := "No mistakes found"
	if names := strings.Join(result.Environments, ", "); names != "" {
		verdict += " in " + names
	}
	if len(unchecked) > 0 {
		verdict += fmt.Sprintf("; %s not checked", ui.Count(len(unchecked), "part"))
	}
	s.Printer.Say("%s", verdict)
	return nil
}

func readDespiteMistakes(path string) *spec.Bootstrap {
	if path == "-" || isTerraform(path) {
		return nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = bootstrapFileIn(path)
	}
	return load.ReadDespiteMistakes(path)
}

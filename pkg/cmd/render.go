package cmd

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
)

// offlineFlags are the flags of a command that reads a file, and no cluster.
type offlineFlags struct {
	fileFlags

	cluster kube.Offline
}

func (f *offlineFlags) add(flags *pflag.FlagSet, outputHelp string) {
	f.dryRun = dryRunClient
	f.addFile(flags)
	_ = flags.MarkHidden("previous-environment") // Accepted, so that apply can share its arguments.
	f.addStrictValues(flags)
	flags.StringVarP(&f.output, "output", "o", "", outputHelp)
	group(flags, "Output", "output")
	f.addCluster(flags)
}

// addCluster adds the flags that describe the cluster to charts.
func (f *offlineFlags) addCluster(flags *pflag.FlagSet) {
	flags.Func("kube-version", "The Kubernetes `version` that charts see, and that their kubeVersion must allow",
		func(text string) error {
			if _, err := version.ParseGeneric(text); err != nil {
				return errors.New("it is not a version such as 1.33.4")
			}
			f.cluster.KubeVersion = strings.TrimSpace(text)
			return nil
		})
	flags.StringSliceVarP(&f.cluster.APIVersions, "api-versions", "a", nil,
		"Further `APIs` that charts see, as GROUP/VERSION or GROUP/VERSION/KIND")
	group(flags, "Cluster", "kube-version", "api-versions")
}

type renderFlags struct {
	offlineFlags

	outputDir   string
	showSecrets bool
}

func (a *app) renderCommand() *cobra.Command {
	flags := &renderFlags{}
	cmd := &cobra.Command{
		Use:   "render [-f PATH]",
		Short: "Print the objects of a bootstrap file, with no cluster",
		Long: `Print the objects of a bootstrap file, with no cluster. Charts are rendered as for a first
install, and see the CRDs of the steps that they need. Secrets are masked.`,
		Example: `  # For a cluster of this version, which has Prometheus' CRDs
  kubectl bootstrap render -e staging --kube-version 1.33.4 --api-versions monitoring.coreos.com/v1

  # A folder for each step and a file for each object, to compare or to commit
  kubectl bootstrap render -e staging --output-dir rendered/staging`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if flags.outputDir != "" && flags.output != "" {
				return errors.New("-o cannot go with --output-dir, which writes YAML files")
			}
			return a.run(cmd.Context(), &flags.runFlags, func(ctx context.Context, s *session) error {
				return s.render(ctx, flags)
			})
		},
	}
	flags.add(cmd.Flags(), "Print the objects as one List, as json, yaml, jsonpath=... or go-template=...")
	flags.addSelection(cmd.Flags(), "Render")
	cmd.Flags().Var(onlyOne{&flags.outputDir, "folder"}, "output-dir",
		"Write a file for each object under this `folder`, and remove those of an earlier render that have gone")
	_ = cmd.MarkFlagDirname("output-dir")
	cmd.Flags().BoolVar(&flags.showSecrets, "show-secrets", false, "Do not mask secrets in the objects")
	group(cmd.Flags(), "Output", "output-dir", "show-secrets")
	return cmd
}

func (s *session) render(ctx context.Context, flags *renderFlags) error {
	s.Runner.Offline = flags.cluster
	file, err := s.open(ctx, &flags.fileFlags)
	if err != nil {
		return err
	}
	rendering, err := file.RenderSteps(ctx)
	if err != nil {
		return err
	}
	var masked int
	if !flags.showSecrets {
		masked = rendering.Mask()
	}
	switch {
	case flags.outputDir != "":
		result, err := rendering.WriteDir(flags.outputDir)
		if err != nil {
			return err
		}
		s.Printer.Say("%s: %d written, %d unchanged, %d removed", flags.outputDir, result.Written, result.Unchanged,
			result.Removed)
	case s.printer != nil:
		err = s.printObjects(rendering.Objects())
	default:
		_, err = io.WriteString(s.Streams.Out, rendering.YAML())
	}
	// It comes last, where a long output does not push it off the screen.
	if masked > 0 && err == nil {
		progress.Warn(ctx, "secrets are masked in %s, so do not apply this output; --show-secrets gives the real values",
			ui.Count(masked, "object"))
	}
	return err
}

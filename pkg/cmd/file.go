package cmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/workflow"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// fileFlags are the flags of the commands that take a bootstrap file.
type fileFlags struct {
	runFlags

	path      string
	variables variableFlags
	yes       bool
	destroys  bool
	options   workflow.Options

	// These are for Terraform files.
	inputs          *[]string
	skipUnsupported bool
}

func (f *fileFlags) addFile(flags *pflag.FlagSet) {
	flags.StringVarP(&f.path, "filename", "f", "", "The bootstrap file, a .tf file, a folder that holds either, or - for stdin")
	f.variables.add(flags, "A YAML or JSON `file` of variables; later ones win, and --var wins over all. For Terraform files, as in Terraform")
	f.inputs = addInputs(flags)
	group(flags, "Terraform files", "input")
	flags.IntVar(&f.options.Concurrency, "concurrency", workflow.DefaultConcurrency, "How many steps may run at once")
}

func (f *fileFlags) addSelection(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.options.Only, "only", nil, "Run only these `steps`, and what they need")
	flags.StringSliceVar(&f.options.Skip, "skip", nil, "Leave these `steps` out")
	group(flags, "Steps", "only", "skip")
}

func (f *fileFlags) addApply(flags *pflag.FlagSet) {
	f.addFile(flags)
	f.addSelection(flags)
	f.addWriting(flags)
	flags.BoolVar(&f.options.Prune, "prune", false, "Remove the steps that have left the file")
	flags.StringSliceVar(&f.options.Forget, "forget", nil, "Drop these `steps`, which have left the file, from its record, and remove nothing")
	group(flags, "Steps", "prune", "forget")
	flags.BoolVar(&f.skipUnsupported, "skip-unsupported", false, "Go on without the resources that only Terraform can apply")
	group(flags, "Terraform files", "skip-unsupported")
	f.addOverrides(flags)
}

func (f *fileFlags) addOverrides(flags *pflag.FlagSet) {
	f.addForce(flags, "Override the refusals of tiller, olm and operator steps")
	f.addUnlock(flags, "Override a revision that helm left pending, and Terraform's lock")
	flags.BoolVarP(&f.yes, "yes", "y", false, "Remove without asking")
	group(flags, "Overrides", "yes")
}

// open reads the file and checks it, without contacting the cluster.
func (s *session) open(ctx context.Context, flags *fileFlags) (*workflow.Workflow, error) {
	switch {
	case flags.path == "":
		return nil, errors.New("name the bootstrap file with -f")
	case s.connection.givenNamespace() != "":
		return nil, errors.New("-n has no meaning with a file, which names its own namespaces; set namespace in the file")
	case flags.options.Concurrency < 1:
		return nil, fmt.Errorf("--concurrency: must be at least 1, and is %d", flags.options.Concurrency)
	}
	options := flags.options
	if !flags.yes {
		options.Confirm = s.consent
	}
	read := s.readBootstrap
	if isTerraform(flags.path) {
		read = s.readTerraform
	}
	file, err := read(ctx, flags, &options)
	if err != nil {
		return nil, err
	}
	return workflow.New(ctx, file, options, s.runner)
}

// readBootstrap reads a bootstrap file, and puts its variables into the options.
func (s *session) readBootstrap(_ context.Context, flags *fileFlags, options *workflow.Options) (*spec.Bootstrap, error) {
	if len(*flags.inputs) > 0 {
		return nil, errors.New("--input is for Terraform files; a bootstrap file takes --var")
	}
	var err error
	if options.Vars, options.VarFiles, err = flags.variables.split(); err != nil {
		return nil, err
	}
	return s.readFile(flags.path)
}

func (s *session) readFile(path string) (*spec.Bootstrap, error) {
	if path == "-" {
		return spec.Read("stdin", s.Streams.In)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, "bootstrap.yaml")
	}
	return spec.ReadFile(path)
}

func (a *app) planCommand() *cobra.Command {
	flags := &fileFlags{}
	cmd := &cobra.Command{
		Use:   "plan -f PATH",
		Short: "Show what apply would change",
		Long: `Show what apply would change, object by object. It works on an empty cluster, and
writes nothing but what a Terraform plan needs to run.`,
		Example: `  # Exit with 2 if there is something to do
  kubectl bootstrap plan -f bootstrap.yaml --var environment=staging --detailed-exitcode`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if flags.dryRun != dryRunClient {
				flags.dryRun = dryRunServer
			}
			return a.apply(cmd.Context(), flags)
		},
	}
	flags.addApply(cmd.Flags())
	// Accepted, so that plan and apply can share their arguments.
	for _, name := range []string{"dry-run", "yes", "fail-fast"} {
		_ = cmd.Flags().MarkHidden(name)
	}
	return cmd
}

func (a *app) applyCommand() *cobra.Command {
	flags := &fileFlags{}
	cmd := &cobra.Command{
		Use:   "apply -f PATH",
		Short: "Bring the cluster to what a bootstrap file says",
		Long: `Bring the cluster to what a bootstrap file says. The whole file is checked and every
chart fetched before the first write. Each step starts as soon as those that it
needs are ready; one that fails holds back only its dependents.`,
		Example: `  kubectl bootstrap apply -f bootstrap.yaml --var environment=staging

  # Also remove the steps that have left the file
  kubectl bootstrap apply -f bootstrap.yaml --var environment=staging --prune --yes`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.apply(cmd.Context(), flags) },
	}
	flags.addApply(cmd.Flags())
	return cmd
}

func (a *app) apply(ctx context.Context, flags *fileFlags) error {
	return a.run(ctx, &flags.runFlags, func(ctx context.Context, s *session) error {
		file, err := s.open(ctx, flags)
		if err != nil {
			return err
		}
		if s.renderOnly {
			objects, err := file.Render(ctx)
			if err != nil {
				return err
			}
			return s.printObjects(objects)
		}
		return s.runSteps(ctx, file.Apply)
	})
}

func (a *app) destroyCommand() *cobra.Command {
	flags := &fileFlags{destroys: true}
	cmd := &cobra.Command{
		Use:   "destroy -f PATH",
		Short: "Remove what a bootstrap file has installed",
		Long: `Remove what the file's record in the cluster lists, dependents first, and say what
was kept on purpose. It needs neither the charts nor the secrets that apply needed.`,
		Example: "  kubectl bootstrap destroy -f bootstrap.yaml --var environment=staging --yes",
		Args:    takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.run(cmd.Context(), &flags.runFlags, func(ctx context.Context, s *session) error {
				if s.renderOnly {
					return errNeedsCluster()
				}
				file, err := s.open(ctx, flags)
				if err != nil {
					return err
				}
				return s.runSteps(ctx, file.Destroy)
			})
		},
	}
	flags.addFile(cmd.Flags())
	flags.addWriting(cmd.Flags())
	flags.addOverrides(cmd.Flags())
	return hideFlags(cmd, "input")
}

func (s *session) runSteps(ctx context.Context, run func(context.Context) ([]report.Step, error)) error {
	if err := s.connect(ctx); err != nil {
		return err
	}
	results, err := run(ctx)
	s.report.Steps = append(s.report.Steps, results...)
	s.ui.Summary(results)
	return err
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

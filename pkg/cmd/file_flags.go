package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/program"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/workflow"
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
	many      manyFlags

	// These are for Terraform files.
	inputs          inputFlags
	skipUnsupported bool
}

// onlyOne is a flag that refuses a second value, which would take the place of the first without a word.
type onlyOne struct {
	value *string
	what  string
}

func (o onlyOne) Set(value string) error {
	if value == "" {
		return fmt.Errorf("it names no %s", o.what)
	}
	if *o.value != "" && *o.value != value {
		return fmt.Errorf("%s is named already, and a run takes one %s", *o.value, o.what)
	}
	*o.value = value
	return nil
}

func (o onlyOne) String() string { return *o.value }
func (onlyOne) Type() string     { return "string" }

func (f *fileFlags) addFile(flags *pflag.FlagSet) {
	flags.VarP(onlyOne{&f.path, "file"}, "filename", "f",
		"The bootstrap file, a .tf file, a folder that holds either, or - for stdin. Without it, the current folder's "+
			"bootstrap.yaml")
	flags.VarP(onlyOne{&f.options.Environment, "environment"}, "environment", "e",
		"Which of the file's environments to use")
	flags.StringVar(&f.options.PreviousEnvironment, "previous-environment", "",
		"Accept a cluster that was set up as this other `environment`, as after renaming it")
	f.variables.add(flags,
		"A YAML or JSON `file` of variables, or - for stdin; later ones win, and --var wins over all. For Terraform "+
			"files, as in Terraform")
	flags.Var(onlyOne{&f.options.Bundle, "bundle"}, "bundle",
		"Take every chart, URL, git source and OLM file from this `file` of bundle create, and download none")
	f.inputs.add(flags)
	group(flags, "Terraform files", "input", "state")
	flags.IntVar(&f.options.Concurrency, "concurrency", workflow.DefaultConcurrency, "How many steps may run at once")
}

// addSelection adds the flags that choose steps. verb is what the command does to them.
func (f *fileFlags) addSelection(flags *pflag.FlagSet, verb string) {
	andNeeds, noNeeds := ", and what they need", "Leave out what the selected steps need"
	if f.destroys {
		andNeeds, noNeeds = "", "Remove the selected steps even if others need them"
	} else {
		flags.StringSliceVar(&f.options.Skip, "skip", nil, "Leave these `steps` out")
	}
	flags.Func("only", verb+" only these `steps`"+andNeeds, func(list string) error {
		names := strings.Split(list, ",")
		// An unset variable in a script must not widen a destroy to all steps.
		if list == "" && !f.destroys {
			names = nil
		}
		f.options.Only = append(f.options.Only, names...)
		return nil
	})
	flags.StringArrayVarP(&f.options.Selectors, "selector", "l", nil,
		verb+" only the steps whose labels match this `selector`, such as team=net"+andNeeds+". A second one adds more steps")
	flags.BoolVar(&f.options.NoNeeds, "no-needs", false, noNeeds)
	group(flags, "Steps", "only", "selector", "no-needs", "skip")
}

// addWaiting adds the flags that take the place of every step's wait and timeout.
func (f *fileFlags) addWaiting(flags *pflag.FlagSet) {
	flags.BoolFunc(
		"wait",
		"Wait, or with =false do not, whatever the steps say. Their waitFor still counts",
		func(text string) error {
			wait, err := strconv.ParseBool(text)
			f.forAllSteps.Wait = &wait
			return err
		},
	)
	flags.Func("timeout", "How long each step may take, whatever it says: a `duration` such as 5m; 0 for no limit",
		func(text string) error {
			f.forAllSteps.Timeout = new(spec.Duration)
			return f.forAllSteps.Timeout.Set(text)
		})
	group(flags, "Waiting", "wait", "timeout")
}

// namesFile reports whether any flag is given that has a meaning only with a file.
func (f *fileFlags) namesFile() bool {
	o := f.options
	return f.path+o.Environment+o.PreviousEnvironment+o.Bundle != "" || o.NoNeeds || f.many.all || f.inputs.areGiven() ||
		len(f.variables)+len(o.Only)+len(o.Selectors)+len(o.Skip) > 0
}

func (f *fileFlags) addApply(flags *pflag.FlagSet) {
	f.addFile(flags)
	f.addMany(flags)
	f.addSelection(flags, "Run")
	f.addWriting(flags)
	f.addWaiting(flags)
	offerRendering(flags)
	f.addStrictValues(flags)
	f.addHideNotes(flags)
	f.addSoak(flags)
	f.addSummary(flags)
	flags.BoolVar(&f.atomic, "atomic", false, "If a step fails, undo what this run has changed in releases and manifests")
	flags.BoolVar(&f.options.Prune, "prune", false, "Remove the steps that have left the file")
	flags.StringSliceVar(&f.options.Forget, "forget", nil,
		"Stop tracking these `steps`, which have left the file, and leave them installed")
	group(flags, "Steps", "prune", "forget")
	flags.BoolVar(&f.skipUnsupported, "skip-unsupported", false,
		"Go on without the resources that only Terraform can apply")
	group(flags, "Terraform files", "skip-unsupported")
	f.addOverrides(flags)
}

func (f *fileFlags) addOverrides(flags *pflag.FlagSet) {
	f.addForce(flags,
		"Do what --force does for the tiller, olm, operator and terraform commands, such as allowing a downgrade")
	f.addUnlock(flags, "Override a revision that helm left pending, and Terraform's lock")
	flags.BoolVarP(&f.yes, "yes", "y", false, "Remove without asking")
	group(flags, "Overrides", "yes")
}

// open reads the file and checks it, without contacting the cluster.
func (s *session) open(ctx context.Context, flags *fileFlags) (*workflow.Workflow, error) {
	if flags.isMany() {
		return nil, errors.New("a saved plan is for one environment, so it goes with neither several nor --soak")
	}
	file, options, err := s.read(ctx, flags)
	if err != nil {
		return nil, err
	}
	return s.OfFile(ctx, file, options)
}

// read returns the file that the flags name, and the options for it. Those count even if the file has mistakes.
func (s *session) read(ctx context.Context, flags *fileFlags) (*spec.Bootstrap, workflow.Options, error) {
	options := flags.options
	if flags.path == "" && bootstrapFileIn(".") != "" {
		flags.path = "."
	}
	switch {
	case flags.path == "":
		return nil, options, errors.New("this folder has no bootstrap.yaml or bootstrap.yml; name the file with -f")
	case s.connection.givenNamespace() != "":
		return nil, options,
			errors.New("-n has no meaning with a file, which names its own namespaces; set namespace in the file")
	case strings.Contains(options.Environment, ","):
		return nil, options, errors.New("-e: this command takes one environment; plan, apply and status take several")
	case flags.options.Concurrency < 1:
		return nil, options, fmt.Errorf("--concurrency: must be at least 1, and is %d", flags.options.Concurrency)
	}
	options.Confirm = s.confirmUnless(flags.yes)
	read := s.readBootstrap
	if isTerraform(flags.path) {
		read = s.readTerraform
	}
	file, err := read(ctx, flags, &options)
	options.Target = program.Target{Kubeconfig: *s.connection.flags.KubeConfig, Context: *s.connection.flags.Context}
	return file, options, err
}

// readBootstrap reads a bootstrap file, and puts its variables into the options.
func (s *session) readBootstrap(
	ctx context.Context,
	flags *fileFlags,
	options *workflow.Options,
) (*spec.Bootstrap, error) {
	if flags.inputs.areGiven() {
		return nil, errors.New("--input and --state are for Terraform files; a bootstrap file takes --var")
	}
	var err error
	if options.Variables.Values, options.Variables.Files, err = flags.variables.split(); err != nil {
		return nil, err
	}
	paths := append([]string{flags.path}, options.Variables.Files...)
	if first := slices.Index(paths, "-"); first >= 0 && slices.Contains(paths[first+1:], "-") {
		return nil, errors.New("stdin can be read only once, and two flags name it")
	}
	options.Variables.Stdin = s.Streams.In
	return readBootstrapFile(ctx, flags.path, s.Streams.In)
}

func readBootstrapFile(ctx context.Context, path string, stdin io.Reader) (*spec.Bootstrap, error) {
	if path == "-" {
		return spec.Read("stdin", stdin)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		found := bootstrapFileIn(path)
		if found == "" {
			return nil, fmt.Errorf("%s holds no bootstrap.yaml, bootstrap.yml or Terraform files", path)
		}
		path = found
		if _, err := os.Lstat(strings.TrimSuffix(found, ".yaml") + ".yml"); err == nil && filepath.Ext(found) == ".yaml" {
			progress.Warn(ctx, "using %s, and not the bootstrap.yml beside it", found)
		}
	}
	return spec.ReadFile(path)
}

// bootstrapFileIn returns the path of a folder's bootstrap file, or "".
func bootstrapFileIn(folder string) string {
	for _, name := range []string{"bootstrap.yaml", "bootstrap.yml"} {
		if _, err := os.Lstat(filepath.Join(folder, name)); !errors.Is(err, fs.ErrNotExist) {
			return filepath.Join(folder, name)
		}
	}
	return ""
}

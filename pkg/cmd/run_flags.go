package cmd

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// The values of --dry-run.
const (
	dryRunNone   = "none"
	dryRunServer = "server"
	dryRunClient = "client"
)

// runFlags are the flags about one run, which are no fields of a bootstrap file.
type runFlags struct {
	// showsStatus says that the command is status, or the status of one component.
	showsStatus bool
	// reportsOffline says that -o prints the report although there is no cluster. Other such commands print objects.
	reportsOffline bool

	dryRun           string
	output           string
	detailedExitCode bool
	force            bool
	unlock           bool
	allowDataLoss    bool
	strictValues     bool
	hideNotes        bool
	full, summary    bool
	failFast         spec.Duration
	forAllSteps      engine.Waiting
}

func (f *runFlags) addOutput(flags *pflag.FlagSet) {
	help, code := "Print a report of the run for scripts, as json, yaml, jsonpath=... or go-template=...; "+
		"or a preview as markdown",
		"a preview finds changes"
	if f.showsStatus {
		help, code = "wide or name, as in kubectl get; or the report as json, yaml, jsonpath=... or go-template=...",
			"something is unready, drifted or absent"
	}
	flags.StringVarP(&f.output, "output", "o", "", help)
	flags.BoolVar(&f.detailedExitCode, "detailed-exitcode", false, "Exit with 2 if "+code)
	group(flags, "Output", "output", "detailed-exitcode")
}

// addWriting adds the flags of a command that changes the cluster.
func (f *runFlags) addWriting(flags *pflag.FlagSet) {
	f.addOutput(flags)
	flags.StringVar(&f.dryRun, "dry-run", dryRunNone, "server prints the diff and writes nothing")
	flags.Lookup("dry-run").NoOptDefVal = dryRunServer
	nameValue(flags, "dry-run", "mode")
	flags.BoolVar(&f.full, "full", false, "In a preview, also show changes to version labels, and new CRDs in full")
	group(flags, "Output", "dry-run", "full")
	flags.Var(&f.failFast, "fail-fast", "Give up once a pod has been failing for this long")
	flags.Lookup("fail-fast").NoOptDefVal = "30s"
	group(flags, "Waiting", "fail-fast")
	flags.BoolVar(&f.allowDataLoss, "allow-data-loss", false,
		"Also delete PersistentVolumeClaims, and CRDs and namespaces that hold objects which it did not install")
	group(flags, "Overrides", "allow-data-loss")
}

// offerRendering is for a command that can do without a cluster.
func offerRendering(flags *pflag.FlagSet) {
	flags.Lookup("dry-run").Usage += "; client prints the objects and needs no cluster"
}

// addStrictValues is for a command that renders charts.
func (f *runFlags) addStrictValues(flags *pflag.FlagSet) {
	flags.BoolVar(&f.strictValues, "strict-values", false, "Fail, and not only warn, if a given value has no effect")
	group(flags, "Values", "strict-values")
}

// addSummary is for a command that previews a file.
func (f *runFlags) addSummary(flags *pflag.FlagSet) {
	flags.BoolVar(&f.summary, "summary", false, "In a preview, print the table of steps alone")
	group(flags, "Output", "summary")
}

func (f *runFlags) addHideNotes(flags *pflag.FlagSet) {
	flags.BoolVar(&f.hideNotes, "hide-notes", false, "Do not print the notes of charts")
	group(flags, "Output", "hide-notes")
}

func (f *runFlags) addForce(flags *pflag.FlagSet, help string) {
	flags.BoolVar(&f.force, "force", false, help)
	group(flags, "Overrides", "force")
}

func (f *runFlags) addUnlock(flags *pflag.FlagSet, help string) {
	flags.BoolVar(&f.unlock, "unlock", false, help)
	group(flags, "Overrides", "unlock")
}

// runOptions are runFlags, checked and resolved.
type runOptions struct {
	engine.Options

	detailedExitCode bool
	// printer is nil unless -o asks for the report. tableFormat is what else -o may say.
	printer     printers.ResourcePrinter
	tableFormat string
	markdown    bool
	detail      ui.Detail
}

func (f *runFlags) toOptions() (runOptions, error) {
	options := runOptions{
		Options: engine.Options{
			Force:         f.force,
			Unlock:        f.unlock,
			AllowDataLoss: f.allowDataLoss,
			StrictValues:  f.strictValues,
			HideNotes:     f.hideNotes,
			FullDiffs:     f.full,
			FailFast:      time.Duration(f.failFast),
			ForAllSteps:   f.forAllSteps,
		},
		detailedExitCode: f.detailedExitCode,
	}
	switch f.dryRun {
	case "", dryRunNone, "false":
	case dryRunServer, "true":
		options.Mode = engine.Preview
	case dryRunClient:
		options.Mode = engine.Render
	default:
		return options, fmt.Errorf("--dry-run: %q is not one of server, client, none", f.dryRun)
	}
	if f.showsStatus {
		options.Mode = engine.ShowStatus
	}
	switch options.markdown = f.output == "markdown"; {
	case f.full && f.summary:
		return options, errors.New("--full and --summary contradict each other")
	case f.full:
		options.detail = ui.Full
	case f.summary:
		options.detail = ui.OnlySummary
	}
	if options.markdown && options.Mode != engine.Preview {
		return options, errors.New("--output: markdown is for plan, and for --dry-run=server")
	}
	if f.output == "" || options.markdown || (f.showsStatus && (f.output == "wide" || f.output == "name")) {
		options.tableFormat = f.output
		return options, nil
	}
	formats := genericclioptions.NewPrintFlags("").WithDefaultOutput(f.output)
	var err error
	if options.printer, err = formats.ToPrinter(); genericclioptions.IsNoCompatiblePrinterError(err) ||
		f.output == "name" {
		return options, fmt.Errorf(
			"--output: %q is not one of json, yaml, jsonpath=..., go-template=...; a preview also takes markdown, and "+
				"status wide and name",
			f.output,
		)
	} else if err != nil {
		return options, fmt.Errorf("--output: %w", err)
	}
	return options, nil
}

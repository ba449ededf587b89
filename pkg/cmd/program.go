// Package cmd is the command line. It turns flags into a spec, and a report into an exit code.
package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
)

// Program is the plugin, as main sets it up.
type Program struct {
	// Version is the release. Without one, the module's version is used.
	Version string
	Streams genericiooptions.IOStreams
}

// exitCode is an error that has been reported already.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

const (
	exitFailed exitCode = 1
	// exitUnsettled is for --detailed-exitcode: there is something to do, or to wait for.
	exitUnsettled exitCode = 2
)

// Run runs one command line and returns its exit code.
func (p Program) Run(ctx context.Context, args []string) int {
	var writeFailure func() error
	p.Streams, writeFailure = checkWrites(p.Streams)
	a := newApp(p)
	if len(args) > 0 && args[0] == helmMarker {
		a.name, args = ui.UnderHelm, args[1:]
	}
	var code exitCode
	if err := a.execute(ctx, args); err != nil && !errors.As(err, &code) {
		ui.Error(p.Streams.ErrOut, a.name, err)
		code = exitFailed
	}
	if err := writeFailure(); err != nil && code != exitFailed {
		ui.Error(p.Streams.ErrOut, a.name, err)
		code = exitFailed
	}
	return int(code)
}

// app is what all commands share.
type app struct {
	Program

	name       ui.Name
	connection *connection
}

func newApp(program Program) *app {
	return &app{Program: program, name: ui.UnderKubectl, connection: newConnection()}
}

func (a *app) execute(ctx context.Context, args []string) error {
	root := a.rootCommand()
	if a.name == ui.UnderHelm {
		if err := a.adoptHelm(root, args); err != nil {
			return err
		}
		var release context.CancelFunc
		ctx, release = whileHelmRuns(ctx)
		defer release()
	}
	if len(args) > 0 && args[0] == cobra.ShellCompRequestCmd {
		a.enableCompletion(root)
	}
	root.SetArgs(args)
	return root.ExecuteContext(ctx)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "bootstrap",
		Short: "Take a cluster from empty to ready",
		Long: `Take a cluster from empty to ready, from a script.

Every command looks at the cluster, does what is missing, waits until that
works, and says why when it does not. Running it again is always safe.`,
		Example: `  # Install a chart, or bring it up to date
  kubectl bootstrap release web ./charts/web

  # See what is installed, and whether it works
  kubectl bootstrap status`,
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: string(a.name)},
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		SilenceErrors:     true,
		SilenceUsage:      true,
		Args:              refuseUnknownCommand,
		RunE:              func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	root.SetIn(a.Streams.In)
	root.SetOut(a.Streams.Out)
	root.SetErr(a.Streams.ErrOut)
	root.SetFlagErrorFunc(explainFlagError)
	root.SetHelpFunc(printHelp)
	root.SetHelpCommand(helpCommand())
	root.SetUsageFunc((*cobra.Command).Help)
	a.connection.addFlags(root.PersistentFlags())
	addUnder(root, "One component", a.releaseCommand(), a.olmCommand(), a.operatorCommand(), a.terraformCommand(),
		a.tillerCommand())
	addUnder(root, "A whole cluster", a.planCommand(), a.applyCommand(), a.statusCommand(), a.destroyCommand(),
		a.renderCommand(), a.validateCommand(), a.convertCommand())
	addUnder(root, "Sources", a.lockCommand(), a.outdatedCommand(), a.updateCommand())
	root.AddCommand(a.versionCommand(), optionsCommand(), a.terraformerCommand())
	if a.name == ui.UnderKubectl {
		root.AddCommand(completionCommand()) // Helm finds plugin.complete by itself.
	}
	return root
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the plugin's version",
		Example: "  kubectl bootstrap version",
		Args:    takes(),
		RunE: func(*cobra.Command, []string) error {
			var module string
			if build, ok := debug.ReadBuildInfo(); ok {
				module = build.Main.Version
			}
			_, err := fmt.Fprintln(a.Streams.Out, cmp.Or(a.Version, module, "(unknown)"))
			return err
		},
	}
}

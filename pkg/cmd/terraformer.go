package cmd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/bundle"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// terraformerFlags are those of Gardener's Terraformer, and one more.
type terraformerFlags struct {
	config, variables, state, storage, baseDir string
}

func (a *app) terraformerCommand() *cobra.Command {
	var f terraformerFlags
	cmd := &cobra.Command{
		Use:   "terraformer validate|plan|apply|destroy",
		Short: "Run Terraform as the pods of the terraform command do",
		Long: `Run Terraform on a stored configuration, and save its state. This is the entry
point of the runner's image, and takes the flags of Gardener's Terraformer.

It exits with 2 if a plan has changes, and with 3 if a retry cannot help.`,
		Example: "  kubectl-bootstrap terraformer apply --configuration-configmap-name net.tf-config " +
			"--variables-secret-name net.tf-vars --state-configmap-name net.tf-state",
		Hidden: true,
		Args:   takes("COMMAND"),
		RunE: func(cmd *cobra.Command, args []string) error {
			changes, err := a.runTerraformer(cmd.Context(), f, runner.Command(args[0]))
			return a.concludeTerraformer(changes && args[0] == string(runner.Plan), err)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.config, "configuration-configmap-name", "",
		"ConfigMap with the configuration. Without it, /tf and /tfvars are read")
	flags.StringVar(&f.variables, "variables-secret-name", "", "Secret with terraform.tfvars")
	flags.StringVar(&f.state, "state-configmap-name", "",
		"ConfigMap or Secret with the state, if not $TF_STATE_CONFIG_MAP_NAME")
	flags.StringVar(&f.storage, "state-storage", string(state.ConfigMap), "Where a new state is kept: configmap or secret")
	flags.StringVar(&f.baseDir, "base-dir", "/", "Folder under which tf and tfvars are mounted")
	for _, name := range []string{"devel", "encoder", "log-level", "stacktrace-level", "time-encoding"} {
		flags.String("zap-"+name, "", "Ignored")
		hideFlags(cmd, "zap-"+name)
	}
	flags.Lookup("zap-devel").NoOptDefVal = "true"
	return cmd
}

func (a *app) runTerraformer(
	ctx context.Context,
	f terraformerFlags,
	command runner.Command,
) (changes bool, err error) {
	local := &runner.Runner{
		Namespace: cmp.Or(a.connection.givenNamespace(), os.Getenv("NAMESPACE"), a.connection.namespace()),
		StateName: cmp.Or(f.state, os.Getenv("TF_STATE_CONFIG_MAP_NAME")),
		Storage:   state.Storage(f.storage),
		Pod:       os.Getenv("POD_NAME"),
		Rescue:    func(text []byte) (string, error) { return "the pod's log", state.Dump(a.Streams.Out, text) },
		Planned: func(changes []report.Change) {
			text, _ := json.Marshal(changes)
			_, _ = fmt.Fprintf(a.Streams.Out, "%s%s\n", runner.PlanPrefix, text)
		},
	}
	switch local.Backoff, err = runner.BackoffFromEnvironment(); {
	case !slices.Contains([]runner.Command{runner.Validate, runner.Plan, runner.Apply, runner.Destroy}, command):
		err = fmt.Errorf("%q is not one of validate, plan, apply, destroy", command)
	case local.StateName == "":
		err = errors.New("name the state with --state-configmap-name or TF_STATE_CONFIG_MAP_NAME")
	case local.Storage != state.ConfigMap && local.Storage != state.Secret:
		err = fmt.Errorf("--state-storage: %q is not one of configmap, secret", f.storage)
	}
	if err != nil {
		return false, &runner.FinalError{Err: err}
	}

	ctx = progress.WithListener(ctx, a.logLines())
	if local.Cluster, err = a.connection.configure(); err != nil {
		return false, err
	}
	local.Configuration = func(ctx context.Context) (*bundle.Bundle, error) {
		if f.config == "" {
			return bundle.FromMounts(f.baseDir)
		}
		return bundle.Fetch(ctx, local.Cluster.Typed.CoreV1(), local.Namespace, f.config, f.variables)
	}
	return local.Run(ctx, command)
}

// logLines prints everything on one stream, so that a pod's log keeps its order.
func (a *app) logLines() progress.Listener {
	prefixes := map[progress.Kind]string{progress.KindWaiting: "waiting for ", progress.KindWarning: runner.WarningPrefix}
	var mutex sync.Mutex
	var last progress.Event
	return func(event progress.Event) {
		mutex.Lock()
		defer mutex.Unlock()
		if event.Kind != progress.KindWaiting || event.Message != last.Message {
			_, _ = fmt.Fprintln(a.Streams.Out, prefixes[event.Kind]+event.Message)
		}
		last = event
	}
}

func (a *app) concludeTerraformer(changes bool, err error) error {
	message, code := runner.ChangesMessage, exitCode(runner.ExitChanges)
	if err != nil {
		message, code = err.Error(), exitFailed
		if _, final := errors.AsType[*runner.FinalError](err); final {
			code = runner.ExitFinal
		}
		_, _ = fmt.Fprintln(a.Streams.Out, runner.ErrorPrefix+strings.ReplaceAll(message, "\n", "\n"+runner.ErrorPrefix))
	} else if !changes {
		return nil
	}
	if log, err := os.OpenFile(runner.TerminationLog, os.O_WRONLY, 0); err == nil {
		_, _ = fmt.Fprintf(log, "%.4000s", message) // the kubelet would keep the end
		_ = log.Close()
	}
	return code
}

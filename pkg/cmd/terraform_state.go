package cmd

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/terraform"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// withState makes cmd hand the stored state, or its backup, to work.
func (a *app) withState(
	cmd *cobra.Command,
	backup *bool,
	work func(text []byte, secrets *redact.Redactor) error,
) *cobra.Command {
	c := a.terraformStep()
	return c.bind(cmd, func(ctx context.Context, s *session, _ *engine.Step) error {
		cluster, err := s.connection.connect(ctx)
		if err != nil {
			return err
		}
		configuration := terraform.New(*c.step.Terraform)
		text, err := configuration.Pull(ctx, cluster, *backup)
		if err == nil {
			err = configuration.Conceal(ctx, cluster, s.Runner.Secrets)
		}
		if err != nil {
			return err
		}
		return work(text, s.Runner.Secrets)
	})
}

func (a *app) statePullCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pull NAME",
		Short:   "Print a state, with the secrets in it",
		Example: "  kubectl bootstrap terraform state pull network >network.tfstate",
		Args:    takes("NAME"),
	}
	backup := cmd.Flags().Bool("backup", false, "Print the state from before the last run that changed it")
	return a.withState(cmd, backup, func(text []byte, _ *redact.Redactor) error {
		_, err := a.Streams.Out.Write(text)
		return err
	})
}

func (a *app) statePushCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "push NAME FILE",
		Short: "Replace a state with a file's, or with stdin's for -",
		Long: `Store FILE as a configuration's state. It must have the stored state's lineage
and a later serial. The stored state becomes the backup.`,
		Example: "  kubectl bootstrap terraform state push network terraform.tfstate",
		Args:    takes("NAME", "FILE"),
	}
	c := a.terraformStep()
	bindSettings(cmd.Flags(), c.step.Terraform, "createNamespace", "stateStorage")
	c.addOutput(cmd.Flags())
	c.addForce(cmd.Flags(), "Push a state of another lineage, or an older one")
	c.addUnlock(cmd.Flags(), "Take the state's lock from a run that has died")
	return c.bind(hideFlags(cmd, "detailed-exitcode"), func(ctx context.Context, s *session, step *engine.Step) error {
		text, err := a.readState(cmd.Flags().Arg(1))
		if err == nil {
			err = s.connection.checkTarget(step.Namespace)
		}
		if err != nil {
			return err
		}
		if err := s.Connect(ctx); err != nil {
			return err
		}
		s.Add(s.Runner.Do(ctx, step, terraform.New(*c.step.Terraform).Push(text)))
		return nil
	})
}

// maxState is about the most that compresses to what the cluster can store.
const maxState = 384 << 20

// readState takes a state also as PowerShell's > writes it.
func (a *app) readState(path string) (text []byte, err error) {
	if path == "-" {
		text, err = textfile.ReadBytes("stdin", a.Streams.In, maxState)
	} else {
		text, err = textfile.ReadFileBytes(path, maxState)
	}
	if err != nil || json.Valid(text) {
		return text, err
	}
	return textfile.Decode(path, text)
}

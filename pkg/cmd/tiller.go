package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/tiller"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

func (a *app) tillerCommand() *cobra.Command {
	return noun("tiller", "Install, inspect or remove Helm 2's Tiller", a.tillerInstallCommand,
		a.tillerStatusCommand(),
		a.tillerVersionCommand(),
		a.tillerMigrateCommand(),
		a.tillerUninstallCommand(),
	)
}

// tillerNamespace adds --tiller-namespace, and returns how to resolve it. The context's namespace never counts.
func (a *app) tillerNamespace(flags *pflag.FlagSet) func() (string, error) {
	named := flags.String("tiller-namespace", "", "Tiller's namespace, as -n is (default kube-system)")
	return func() (string, error) {
		given := a.connection.givenNamespace()
		if given != "" && *named != "" && given != *named {
			return "", fmt.Errorf("-n says %q and --tiller-namespace says %q; give one of them", given, *named)
		}
		return cmp.Or(*named, given, metav1.NamespaceSystem), nil
	}
}

func (a *app) tillerStep(cmd *cobra.Command) *stepCommand {
	settings, namespace := &spec.Tiller{}, a.tillerNamespace(cmd.Flags())
	cmd.Args = takes()
	return &stepCommand{app: a, step: spec.Step{Name: "tiller", Tiller: settings}, complete: func([]string) (err error) {
		settings.Namespace, err = namespace()
		return err
	}}
}

func (a *app) tillerInstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install or upgrade Tiller",
		Long: `Install or upgrade Tiller, with a ServiceAccount that is cluster-admin, and wait
until it is ready. A Tiller from helm init or Terraform is taken over in place.`,
		Example: `  # Tiller in kube-system
  kubectl bootstrap tiller

  # A second one that only helm's port-forward can reach
  kubectl bootstrap tiller -n team --version v2.17.0 --net-host=false --listen-localhost`,
	}
	c := a.tillerStep(cmd)
	bindSettings(cmd.Flags(), c.step.Tiller)
	c.addForce(cmd.Flags(), "Allow a downgrade, other storage, less TLS, or newly the host network or cluster-admin")
	return c.asInstall(cmd)
}

func (a *app) tillerStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show Tiller's objects, as kubectl get all -l app=helm does",
		Example: "  kubectl bootstrap tiller status",
	}
	return a.tillerStep(cmd).asStatus(cmd)
}

func (a *app) tillerUninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "uninstall",
		Short:   "Remove Tiller, and keep its release records",
		Example: "  kubectl bootstrap tiller uninstall",
	}
	c := a.tillerStep(cmd)
	c.addForce(cmd.Flags(), "Remove Tiller although it has deployed releases")
	return c.asUninstall(cmd)
}

func (a *app) tillerVersionCommand() *cobra.Command {
	const timeout = 30 * time.Second
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Ask the running Tiller for its version",
		Example: "  kubectl bootstrap tiller version",
		Args:    takes(),
	}
	resolveNamespace, client := a.tillerNamespace(cmd.Flags()), addClientTLS(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		namespace, err := resolveNamespace()
		if err != nil {
			return err
		}
		cluster, err := a.connection.connect(cmd.Context())
		if err != nil {
			return err
		}
		ctx, cancel := context.WithTimeoutCause(cmd.Context(), timeout, errors.New("no answer in time"))
		defer cancel()
		version, err := tiller.AskVersion(ctx, cluster, namespace, withHelm2Defaults(*client))
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(a.Streams.Out, "Server: &version.Version{SemVer:%q, GitCommit:%q, GitTreeState:%q}\n", version.SemVer, version.GitCommit, version.GitTreeState)
		return err
	}
	return cmd
}

func addClientTLS(flags *pflag.FlagSet) *tiller.ClientTLS {
	client := &tiller.ClientTLS{}
	enable, _ := strconv.ParseBool(os.Getenv("HELM_TLS_ENABLE"))
	verify, _ := strconv.ParseBool(os.Getenv("HELM_TLS_VERIFY"))
	flags.BoolVar(&client.Enable, "tls", enable, "Use TLS, without checking Tiller's certificate")
	flags.BoolVar(&client.Verify, "tls-verify", verify, "Use TLS, and check Tiller's certificate")
	flags.StringVar(&client.CACert, "tls-ca-cert", "", "Authority that signed Tiller's certificate, if not $HELM_HOME/ca.pem")
	flags.StringVar(&client.Cert, "tls-cert", "", "Client certificate, if not $HELM_HOME/cert.pem")
	flags.StringVar(&client.Key, "tls-key", "", "Client key, if not $HELM_HOME/key.pem")
	flags.StringVar(&client.Hostname, "tls-hostname", "", "Name in Tiller's certificate, if not 127.0.0.1")
	return client
}

// withHelm2Defaults fills in what Helm 2's client would find in its variables and its home.
func withHelm2Defaults(client tiller.ClientTLS) tiller.ClientTLS {
	home, _ := os.UserHomeDir()
	inHome := func(name string) string {
		path := filepath.Join(cmp.Or(os.Getenv("HELM_HOME"), filepath.Join(home, ".helm")), name)
		if _, err := os.Stat(path); err != nil {
			return ""
		}
		return path
	}
	client.CACert = cmp.Or(client.CACert, os.Getenv("HELM_TLS_CA_CERT"), inHome("ca.pem"))
	client.Cert = cmp.Or(client.Cert, os.Getenv("HELM_TLS_CERT"), inHome("cert.pem"))
	client.Key = cmp.Or(client.Key, os.Getenv("HELM_TLS_KEY"), inHome("key.pem"))
	client.Hostname = cmp.Or(client.Hostname, os.Getenv("HELM_TLS_HOSTNAME"))
	return client
}

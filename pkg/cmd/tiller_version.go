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

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/tiller"
)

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
		_, err = fmt.Fprintf(a.Streams.Out, "Server: &version.Version{SemVer:%q, GitCommit:%q, GitTreeState:%q}\n",
			version.SemVer, version.GitCommit, version.GitTreeState)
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
	flags.StringVar(&client.CACert, "tls-ca-cert", "",
		"Authority that signed Tiller's certificate, if not $HELM_HOME/ca.pem")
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

package cmd

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	named := flags.String("tiller-namespace", "", "Tiller's namespace, the same as -n (default kube-system)")
	return func() (string, error) {
		given := a.connection.givenNamespace()
		if given != "" && *named != "" && given != *named {
			return "", fmt.Errorf("-n says %q and --tiller-namespace says %q; give one of them", given, *named)
		}
		a.connection.give(cmp.Or(*named, given))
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
	c.addForce(cmd.Flags(), "Allow a change that downgrades a running Tiller, hides its releases or makes it less secure")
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

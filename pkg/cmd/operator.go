package cmd

import (
	"github.com/spf13/cobra"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

func (a *app) operatorCommand() *cobra.Command {
	return noun("operator", "Install, inspect or remove an operator through OLM", a.operatorInstallCommand,
		a.operatorStatusCommand(),
		a.operatorUninstallCommand(),
	)
}

func (a *app) operatorStep(cmd *cobra.Command) *stepCommand {
	cmd.Args = takes("PACKAGE")
	c := &stepCommand{app: a, step: spec.Step{Operator: &spec.Operator{}}}
	c.complete = func(args []string) error {
		// The context's namespace never counts.
		c.step.Name, c.step.Operator.Package, c.step.Operator.Namespace = args[0], args[0], a.connection.givenNamespace()
		return nil
	}
	return c
}

func (a *app) operatorInstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install PACKAGE",
		Short: "Install or upgrade an operator",
		Long: `Subscribe to a package from one of OLM's catalogs, and wait until the operator
runs and its CRDs can be used. Without -n it goes into the namespace operators.`,
		Example: `  # Follow the package's default channel
  kubectl bootstrap operator cert-manager

  # Pin a version, in a namespace of its own
  kubectl bootstrap operator etcd --version 0.9.4 -n data --create-namespace

  # From a catalog of your own
  kubectl bootstrap operator widget --catalog-image registry.example.com/catalog:v3`,
	}
	c := a.operatorStep(cmd)
	bindSettings(cmd.Flags(), c.step.Operator)
	c.addForce(cmd.Flags(),
		"Allow the run to unpin the operator, upgrade another pinned one in its namespace, replace a CSV that has no "+
			"Subscription, or change a catalog's image")
	return c.asInstall(cmd)
}

func (a *app) operatorStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status PACKAGE",
		Short:   "Show an operator's objects, and whether it works",
		Example: "  kubectl bootstrap operator status etcd -n data",
	}
	return a.operatorStep(cmd).asStatus(cmd)
}

func (a *app) operatorUninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "uninstall PACKAGE",
		Short:   "Remove an operator, and keep its CRDs and their resources",
		Example: "  kubectl bootstrap operator uninstall etcd -n data",
	}
	c := a.operatorStep(cmd)
	c.addForce(cmd.Flags(), "Remove the operator although another depends on it")
	return c.asUninstall(cmd)
}

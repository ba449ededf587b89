package cmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/olm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

func (a *app) olmCommand() *cobra.Command {
	return noun("olm", "Install, inspect or remove Operator Lifecycle Manager", a.olmInstallCommand,
		a.olmStatusCommand(),
		a.olmUninstallCommand(),
	)
}

func (a *app) olmStep(cmd *cobra.Command) *stepCommand {
	cmd.Args = takes()
	return &stepCommand{app: a, step: spec.Step{Name: "olm", OLM: &spec.OLM{}}, complete: func([]string) error {
		if given := a.connection.givenNamespace(); given != "" && given != olm.Namespace {
			return fmt.Errorf("OLM's release files put it in namespace %s, not %s; leave out -n", olm.Namespace, given)
		}
		a.connection.give(olm.Namespace)
		return nil
	}}
}

func (a *app) olmInstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install or upgrade OLM",
		Long: `Install or upgrade Operator Lifecycle Manager from its published manifests, and wait
until its packageserver is ready. An OLM from install.sh, operator-sdk or Terraform
is taken over in place. One that came with the Kubernetes distribution is left alone.`,
		Example: `  # OLM v0.26.0, unless a newer one is installed
  kubectl bootstrap olm

  # Upgrade it
  kubectl bootstrap olm --version v0.28.0

  # Without a way to the internet
  kubectl bootstrap olm --source ./olm-releases --image registry.example.com/olm:v0.26.0 --default-catalog=false`,
	}
	c := a.olmStep(cmd)
	bindSettings(cmd.Flags(), c.step.OLM)
	c.addForce(cmd.Flags(), "Allow a downgrade")
	return c.asInstall(cmd)
}

func (a *app) olmStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show OLM's objects, and whether it works",
		Example: "  kubectl bootstrap olm status",
	}
	return a.olmStep(cmd).asStatus(cmd)
}

func (a *app) olmUninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove OLM and all that it has made",
		Long: `Remove OLM, with its APIService and RBAC, in the order that works. This needs no
release files, and also cleans up after a kubectl delete -f olm.yaml that got stuck.`,
		Example: "  kubectl bootstrap olm uninstall",
	}
	c := a.olmStep(cmd)
	c.addForce(cmd.Flags(), "Also remove the installed operators; their CRDs and resources stay")
	return c.asUninstall(cmd)
}

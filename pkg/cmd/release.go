package cmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

func (a *app) releaseCommand() *cobra.Command {
	return noun("release", "Install, inspect or remove a Helm release", a.releaseInstallCommand,
		a.releaseStatusCommand(),
		a.releaseUninstallCommand(),
	)
}

func (a *app) releaseStep() *stepCommand {
	c := &stepCommand{app: a, step: spec.Step{Release: &spec.Release{}}}
	c.complete = func(args []string) error {
		c.step.Name, c.step.Release.Name, c.step.Release.Namespace = args[0], args[0], a.connection.namespace()
		return nil
	}
	return c
}

const unlockHelp = "Do not wait for a revision that plain helm has left pending"

func (a *app) releaseInstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install NAME CHART",
		Short: "Install, upgrade or repair a release",
		Long: `Install, upgrade or repair a Helm release, whatever state it is in, and wait until
it is ready. If nothing has changed, nothing is written.

CHART is a folder, an archive, an archive's URL, an oci:// reference, REPO/NAME of
a configured repository, or a name in --repository.`,
		Example: `  # A local chart, with values
  kubectl bootstrap release web ./charts/web -f values.yaml --set replicas=2

  # From a repository, with no helm repo add
  kubectl bootstrap release cert-manager cert-manager --repo https://charts.jetstack.io \
    -n cert-manager --create-namespace

  # Preview an upgrade, with a password that stays out of the process list and the diff
  kubectl bootstrap release web ./charts/web --set-sensitive-env db.password=DB_PASSWORD --dry-run`,
		Args: takes("NAME", "CHART"),
	}
	c := a.releaseStep()
	bindSettings(cmd.Flags(), c.step.Release)
	bindSettings(cmd.Flags(), &c.step, "recreate")
	nameValue(cmd.Flags(), "recreate", "TYPE/NAME")
	c.addUnlock(cmd.Flags(), unlockHelp)
	addIgnoreDrift(cmd.Flags(), &c.step)
	c.addStrictValues(cmd.Flags())
	c.addHideNotes(cmd.Flags())
	extra := &releaseFlags{}
	extra.add(cmd.Flags(), c.step.Release, &c.factory.ValueFlags)
	named := c.complete
	c.complete = func(args []string) error {
		c.step.Release.Chart = args[1]
		c.factory.Stdin = a.readStdinOnce()
		return errors.Join(named(args), extra.resolve(c.step.Release, c.factory.Stdin))
	}
	return c.asInstall(cmd)
}

func (a *app) releaseStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status NAME",
		Short: "Show a release's objects, its drift, and why it is not ready",
		Example: `  kubectl bootstrap release status web
  kubectl bootstrap release status web -o jsonpath='{.steps[0].outputs.metadata.revision}'`,
		Args: takes("NAME"),
	}
	c := a.releaseStep()
	bindSettings(cmd.Flags(), c.step.Release, "waitForJobs")
	cmd.Flags().Lookup("wait-for-jobs").Usage = "Count the release as unready until its Jobs are complete"
	group(cmd.Flags(), "Flags", "wait-for-jobs")
	addIgnoreDrift(cmd.Flags(), &c.step)
	return c.asStatus(cmd)
}

func (a *app) releaseUninstallCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "uninstall NAME",
		Short:   "Remove a release and its history",
		Example: "  kubectl bootstrap release uninstall web",
		Args:    takes("NAME"),
	}
	c := a.releaseStep()
	bindSettings(cmd.Flags(), c.step.Release, "disableWebhooks")
	c.addUnlock(cmd.Flags(), unlockHelp)
	return c.asUninstall(cmd)
}

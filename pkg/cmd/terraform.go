package cmd

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/terraform"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

const (
	terraformUnlockHelp = "Continue after an earlier run has died, although it may not have saved its state"
	terraformForceHelp  = "Allow --local for a stored configuration whose pod had Secrets or a ServiceAccount"
)

func (a *app) terraformCommand() *cobra.Command {
	return verbGroup("terraform", "Run Terraform in the cluster, which keeps its state",
		a.terraformApplyCommand(),
		a.terraformPlanCommand(),
		a.terraformValidateCommand(),
		a.terraformDestroyCommand(),
		a.terraformStatusCommand(),
		a.terraformOutputCommand(),
		verbGroup("state", "Copy a state out of the cluster, or into it", a.statePullCommand(), a.statePushCommand()),
	)
}

// terraformStep makes the step that the first argument names.
func (a *app) terraformStep() *stepCommand {
	c := &stepCommand{app: a, step: spec.Step{Terraform: &spec.Terraform{}}}
	c.complete = func(args []string) error {
		c.step.Name, c.step.Terraform.Name, c.step.Terraform.Namespace = args[0], args[0], a.connection.namespace()
		return nil
	}
	return c
}

// terraformRunStep is terraformStep for the commands that take a folder and variables. All have the same flags,
// so that a script can give plan what it gives apply.
func (a *app) terraformRunStep(cmd *cobra.Command) *stepCommand {
	c := a.terraformStep()
	settings, named := c.step.Terraform, c.complete
	cmd.Args = takes("NAME", "[DIR]")
	bindSettings(cmd.Flags(), settings)
	bindPodFlags(cmd.Flags(), settings)
	c.addUnlock(cmd.Flags(), terraformUnlockHelp)
	c.addForce(cmd.Flags(), terraformForceHelp)
	var variables variableFlags
	variables.add(cmd.Flags(), "A `file` of variables; later ones win, and --var wins over all")
	c.complete = func(args []string) error {
		if len(args) > 1 {
			if settings.Dir = args[1]; settings.Dir == "" {
				return errors.New("DIR is empty; leave it out to use the stored configuration")
			}
		}
		var err error
		settings.Vars, settings.VarFiles, err = variables.split()
		return errors.Join(named(args), err)
	}
	return c
}

func (a *app) terraformApplyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply NAME [DIR]",
		Short: "Store a configuration and apply it",
		Long: `Store DIR's configuration and variables in the cluster under NAME, and apply them
in a Job. Without DIR, apply what is stored.

Ctrl-C detaches and leaves the run going; the same command attaches again.`,
		Example: `  # In a pod, with cloud credentials from a Secret
  kubectl bootstrap terraform apply network ./network --var region=eu-west-1 --env-from-secret aws

  # On this machine, with the same state and lock
  kubectl bootstrap terraform apply network ./network --local`,
	}
	c := a.terraformRunStep(cmd)
	return hideFlags(c.asInstall(cmd), "allow-data-loss")
}

func (a *app) terraformPlanCommand() *cobra.Command {
	return a.terraformPreviewCommand(false, &cobra.Command{
		Use:   "plan NAME [DIR]",
		Short: "Show what an apply would change",
		Long: `Show what an apply would change. It takes every flag of apply, and --retries,
--unlock and --wait have no effect on it.`,
		Example: "  kubectl bootstrap terraform plan network ./network --detailed-exitcode",
	})
}

func (a *app) terraformValidateCommand() *cobra.Command {
	return hideFlags(a.terraformPreviewCommand(true, &cobra.Command{
		Use:     "validate NAME [DIR]",
		Short:   "Check a configuration with its providers",
		Example: "  kubectl bootstrap terraform validate network ./network",
	}), "detailed-exitcode", "force")
}

func (a *app) terraformPreviewCommand(onlyValidate bool, cmd *cobra.Command) *cobra.Command {
	c := a.terraformRunStep(cmd)
	if onlyValidate {
		c.instead = func() engine.Planner { return terraform.New(*c.step.Terraform).PlanValidation }
	}
	hideFlags(c.asInstall(cmd), "dry-run", "wait", "allow-data-loss")
	cmd.PreRun = func(*cobra.Command, []string) { c.dryRun = dryRunServer }
	return cmd
}

func (a *app) terraformDestroyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "destroy NAME",
		Short: "Destroy what a configuration made, and forget it",
		Long: `Destroy a configuration's resources with the files, variables and runner of its
last apply, and then remove those and the empty state.`,
		Example: "  kubectl bootstrap terraform destroy network --yes",
		Args:    takes("NAME"),
	}
	c := a.terraformStep()
	bindSettings(cmd.Flags(), c.step.Terraform, "local", "image", "serviceAccount", "envFromSecret", "retries",
		"podLabels", "podAnnotations", "nodeSelector", "priorityClassName")
	bindPodFlags(cmd.Flags(), c.step.Terraform)
	c.addUnlock(cmd.Flags(), terraformUnlockHelp)
	c.addForce(cmd.Flags(), terraformForceHelp)
	c.asks = true
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "Do not ask")
	group(cmd.Flags(), "Overrides", "yes")
	return hideFlags(c.asUninstall(cmd), "allow-data-loss")
}

func (a *app) terraformStatusCommand() *cobra.Command {
	return a.terraformStep().asStatus(&cobra.Command{
		Use:     "status NAME",
		Short:   "Show a configuration's objects, and how its last run went",
		Example: "  kubectl bootstrap terraform status network",
		Args:    takes("NAME"),
	})
}

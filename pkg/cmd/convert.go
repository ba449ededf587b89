package cmd

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
)

func (a *app) convertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert DIR",
		Short: "Print a bootstrap file that does what Terraform files do",
		Long: `Read the helm_release and kubernetes_namespace resources, and the Tiller and OLM
modules, of a Terraform configuration, and print a bootstrap file to keep in DIR.
No Terraform program is needed.

Sensitive values become variables. On stderr it prints "removed" blocks: add them
to the configuration, and Terraform forgets those resources without destroying them.`,
		Example: `  kubectl bootstrap convert ./platform --var environment=staging >platform/bootstrap.yaml

  # With a value that only Terraform could look up
  kubectl bootstrap convert . --input aws_vpc.main.id=vpc-0123`,
		Args: takes("DIR"),
	}
	var variables variableFlags
	variables.add(cmd.Flags(), "A `file` of variables. Of these and --var, later ones win")
	var inputs inputFlags
	inputs.add(cmd.Flags())
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		options, err := conversionOptions(variables, inputs)
		if err != nil {
			return err
		}
		conversion, err := terraform.Convert(args[0], options)
		if err != nil {
			return err
		}
		if _, err := a.Streams.Out.Write(conversion.File); err != nil {
			return err
		}
		_, err = io.WriteString(a.Streams.ErrOut, ui.Plain(advice(conversion)))
		return err
	}
	return cmd
}

// advice is valid HCL, so that it can be saved as it is.
func advice(conversion *terraform.Conversion) string {
	var text strings.Builder
	section := func(heading string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(&text, "# %s\n#   %s\n\n", heading, strings.Join(lines, "\n#   "))
		}
	}
	section("Warning: these are not converted, and stay with Terraform:", conversion.Unsupported)
	section("Warning:", conversion.Warnings)
	section("These stay with Helm 3. To move one, give it helmVersion: 4; plan shows what that changes:",
		conversion.OnHelm3)
	section("The file reads its secrets from these environment variables:", conversion.Environment)
	return text.String() + "# To make Terraform let go of what was converted, replace its blocks with these " +
		"and apply:\n" + conversion.Removed
}

// inputFlags give what only Terraform could look up.
type inputFlags struct {
	inputs []string
	state  string
}

func (f *inputFlags) add(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.inputs, "input", nil,
		"Give a value that only Terraform could look up, by its address, such as aws_vpc.main.id. With := for =, it is HCL")
	nameValue(flags, "input", "ADDRESS=VALUE")
	flags.StringVar(&f.state, "state", "", "A `file` with the output of terraform show -json, to look such values up in")
}

func (f *inputFlags) areGiven() bool { return len(f.inputs) > 0 || f.state != "" }

func conversionOptions(variables variableFlags, given inputFlags) (terraform.Options, error) {
	assignments, err := variables.parse()
	return terraform.Options{Assignments: assignments, Inputs: given.inputs, State: given.state}, err
}

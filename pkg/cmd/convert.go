package cmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/helmfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
)

type convertFlags struct {
	variables    variableFlags
	inputs       inputFlags
	environments []string
	outputDir    string
}

func (a *app) convertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert PATH",
		Short: "Print a bootstrap file that does what Terraform files or a helmfile do",
		Long: `Print a bootstrap file to keep beside the files in PATH. It holds no secret, and
stderr lists what is not carried over.

Of Terraform files it reads the helm_release and kubernetes_namespace resources, and
the Tiller and OLM modules, with no Terraform program. Stderr also gets the "removed"
blocks that make Terraform forget those resources without destroying them.

A helmfile is evaluated by your helmfile program, which runs the helmfile's prepare and
cleanup hooks and the commands in its templates. Convert only one that you trust.`,
		Example: `  kubectl bootstrap convert ./platform --var environment=staging >platform/bootstrap.yaml

  # With the values that only Terraform knows, from: terraform show -json >state.json
  kubectl bootstrap convert . --state state.json

  # Two environments of a helmfile
  kubectl bootstrap convert helmfile.yaml -e staging -e prod --output-dir .`,
		Args: takes("PATH"),
	}
	var f convertFlags
	flags := cmd.Flags()
	f.variables.add(flags, "A `file` of variables, or of a helmfile's state values")
	f.inputs.add(flags)
	group(flags, "Terraform files", "input", "state")
	flags.StringSliceVarP(&f.environments, "environment", "e", nil,
		"The `name` of an environment to convert; may be repeated")
	flags.StringVar(&f.outputDir, "output-dir", "",
		"Write the result to this `folder`, with long values in files of their own")
	group(flags, "Helmfile", "environment", "output-dir")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if path := helmfile.Find(args[0]); path != "" && !holdsTerraformFiles(args[0]) {
			return a.convertHelmfile(cmd.Context(), path, f)
		}
		return a.convertTerraform(args[0], f)
	}
	return cmd
}

func holdsTerraformFiles(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return module.IsConfiguration(entry.Name()) })
}

func (a *app) convertTerraform(path string, f convertFlags) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() && !holdsTerraformFiles(path) {
		return fmt.Errorf("%s holds no .tf file, and no helmfile.yaml, helmfile.yaml.gotmpl or helmfile.d", path)
	}
	if len(f.environments) > 0 || f.outputDir != "" {
		return errors.New("-e and --output-dir are for a helmfile; where a folder has Terraform files too, name the file")
	}
	options, err := conversionOptions(f.variables, f.inputs)
	if err != nil {
		return err
	}
	conversion, err := terraform.Convert(path, options)
	if err != nil {
		return err
	}
	if _, err := a.Streams.Out.Write(conversion.File); err != nil {
		return err
	}
	// It is valid HCL, so that it can be saved as it is.
	_, err = io.WriteString(a.Streams.ErrOut, ui.Plain(
		section("Warning: these are not converted, and stay with Terraform:", conversion.Unsupported)+
			section("Warning:", conversion.Warnings)+
			section("These stay with Helm 3. To move one, give it helmVersion: 4; plan shows what that changes:",
				conversion.OnHelm3)+
			section("The file reads its secrets from these environment variables:", conversion.Environment)+
			"# To make Terraform let go of what was converted, replace its blocks with these and apply:\n"+
			conversion.Removed))
	return err
}

// section returns a list as comments, or nothing if it is empty.
func section(heading string, lines []string) string {
	if len(lines) == 0 {
		return ""
	}
	return fmt.Sprintf("# %s\n#   %s\n\n", heading, strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n#   "))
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

package cmd

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
)

func (a *app) terraformOutputCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "output NAME [KEY]",
		Short: "Print a configuration's outputs",
		Long: `List a configuration's outputs, with the sensitive ones masked. With KEY, print
that output even if it is sensitive: a string as it is, anything else as JSON.`,
		Example: "  kubectl bootstrap terraform output network vpc_id",
		Args:    takes("NAME", "[KEY]"),
	}
	format := cmd.Flags().StringP("output", "o", "", "json prints JSON throughout")
	return a.withState(cmd, new(false), func(text []byte, secrets *redact.Redactor) error {
		if *format != "" && *format != "json" {
			return fmt.Errorf("--output: %q is not json", *format)
		}
		file, err := state.Parse(text)
		if err != nil {
			return fmt.Errorf("the stored state is %w", err)
		}
		if args := cmd.Flags().Args(); len(args) > 1 {
			return printOutput(a.Streams.Out, file.Outputs, args[1], *format == "json")
		}
		runner.ConcealState(secrets, file)
		return listOutputs(a.Streams.Out, file.Outputs, secrets, *format == "json")
	})
}

func printOutput(out io.Writer, outputs map[string]state.Output, key string, asJSON bool) error {
	output, found := outputs[key]
	if !found {
		return fmt.Errorf("there is no output %q; there are [%s]", key, strings.Join(slices.Sorted(maps.Keys(outputs)), " "))
	}
	if text, ok := output.Decoded().(string); ok && !asJSON {
		_, err := fmt.Fprintln(out, text)
		return err
	}
	return plainEncoder(out).Encode(output.Decoded())
}

func plainEncoder(out io.Writer) *json.Encoder {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder
}

func listOutputs(out io.Writer, outputs map[string]state.Output, secrets *redact.Redactor, asJSON bool) error {
	shown := map[string]any{}
	for key, output := range outputs {
		if shown[key] = secrets.Value(output.Decoded()); output.Sensitive {
			shown[key] = redact.Mask
		}
	}
	encoder := plainEncoder(out)
	if asJSON {
		encoder.SetIndent("", "    ")
		return encoder.Encode(shown)
	}
	for _, key := range slices.Sorted(maps.Keys(shown)) {
		_, _ = fmt.Fprintf(out, "%s = ", key)
		if err := encoder.Encode(shown[key]); err != nil {
			return err
		}
	}
	return nil
}

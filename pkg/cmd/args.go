package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// takes requires exactly the named arguments, but for those in brackets.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		required := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name[0] == '[' })
		switch {
		case len(args) < len(required):
			return fmt.Errorf("missing %s; the usage is `%s %s`", strings.Join(required[len(args):], " and "),
				cmd.CommandPath(), strings.Join(names, " "))
		case len(args) > len(names):
			// Only the position is named: a stray argument may be the rest of a password.
			var hint string
			if slices.Contains(args, dryRunClient) || slices.Contains(args, "false") {
				hint = "; a flag such as --dry-run=client or --wait=false needs its equals sign"
			}
			usage := cmd.CommandPath() + " " + strings.Join(names, " ")
			if cmd.Flags().Lookup("filename") != nil {
				usage += "[-f PATH]"
			}
			return fmt.Errorf("too many arguments (%d); the usage is `%s`%s", len(args), strings.TrimSpace(usage), hint)
		default:
			return nil
		}
	}
}

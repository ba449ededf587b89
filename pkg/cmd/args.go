package cmd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/suggest"
)

// takes requires exactly the named arguments, but for those in brackets.
func takes(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		required := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return name[0] == '[' })
		switch {
		case len(args) < len(required):
			return fmt.Errorf("missing %s; the usage is `%s %s`", strings.Join(required[len(args):], " and "), cmd.CommandPath(), strings.Join(names, " "))
		case len(args) > len(names):
			// Only the position is named: a stray argument may be the rest of a password.
			return fmt.Errorf("too many arguments (%d); the usage is `%s`", len(args), strings.TrimSpace(cmd.CommandPath()+" "+strings.Join(names, " ")))
		default:
			return nil
		}
	}
}

// noun returns the command for a kind of component. It installs when no verb is given.
func noun(name, short string, install func() *cobra.Command, verbs ...*cobra.Command) *cobra.Command {
	cmd := install()
	cmd.Use, cmd.Short = strings.Replace(cmd.Use, "install", name, 1), short
	cmd.Args = cobra.MatchAll(refuseVerbs, cmd.Args)
	cmd.AddCommand(install())
	cmd.AddCommand(verbs...)
	return cmd
}

// refuseVerbs keeps `release delete web` from installing a release named delete.
func refuseVerbs(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	expected := map[string]string{
		"upgrade": "install", "delete": "uninstall", "remove": "uninstall", "list": "status", "get": "status",
		"history": "status", "test": "status", "rollback": "install", "diff": "install --dry-run", "plan": "install --dry-run",
	}
	var verbs []string
	for _, verb := range cmd.Commands() {
		verbs = append(verbs, verb.Name())
	}
	meant := expected[args[0]]
	if meant == "" {
		meant = suggest.Closest(args[0], verbs)
	}
	takesName := slices.Contains([]string{"release", "operator"}, cmd.Name())
	switch {
	case meant == "" && takesName:
		return nil
	case meant == "":
		return fmt.Errorf("%s has no verb %q; it has %s", cmd.Name(), args[0], strings.Join(verbs, ", "))
	case takesName:
		return fmt.Errorf("%s has no verb %q; did you mean `%s %s`?\nTo use it as a name, write `%[3]s install %[2]s`", cmd.Name(), args[0], cmd.CommandPath(), meant)
	default:
		return fmt.Errorf("%s has no verb %q; did you mean `%s %s`?", cmd.Name(), args[0], cmd.CommandPath(), meant)
	}
}

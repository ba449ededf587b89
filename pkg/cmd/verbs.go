package cmd

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
)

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
	takesName := slices.Contains([]string{"release", "operator"}, cmd.Name())
	meant := meantBy(cmd, args[0])
	// These two are names like any other, as long as the arguments fit an install.
	if takesName && (args[0] == "template" || args[0] == "sync") && len(args) < len(strings.Fields(cmd.Use)) {
		meant = ""
	}
	switch {
	case meant == "" && takesName:
		return nil
	case meant == "":
		return errNoSuchVerb(cmd, args[0])
	case takesName:
		return fmt.Errorf("%s has no command %q; did you mean `%s`?\nTo use it as a name, write `%s install %[2]s`",
			cmd.Name(), args[0], meant, cmd.CommandPath())
	default:
		return fmt.Errorf("%s has no command %q; did you mean `%s`?", cmd.Name(), args[0], meant)
	}
}

// meantBy returns the command line for what Helm or helmfile calls by a word, or for a misspelt verb, or else "".
func meantBy(cmd *cobra.Command, word string) string {
	preview := "install --dry-run"
	if slices.Contains(verbsOf(cmd), "plan") {
		preview = "plan"
	}
	verb := cmp.Or(map[string]string{
		"upgrade": "install", "sync": "install", "rollback": "install", "delete": "uninstall", "remove": "uninstall",
		"list": "status", "get": "status", "history": "status", "test": "status",
		"diff": preview, "plan": preview, "template": "install --dry-run=client",
	}[word], suggest.Closest(word, verbsOf(cmd)))
	switch {
	case verb == "":
		return ""
	case word == "list":
		return cmd.Root().CommandPath() + " status"
	case cmd.Name() == "release" && slices.Contains([]string{"rollback", "history", "get", "test"}, word):
		return "helm " + word
	default:
		return cmd.CommandPath() + " " + verb
	}
}

// verbGroup returns a command that only has verbs. Its examples are the first verb's.
func verbGroup(name, short string, verbs ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		return errNoSuchVerb(cmd, args[0])
	}}
	cmd.AddCommand(verbs...)
	cmd.Example = verbs[0].Example
	return cmd
}

func verbsOf(cmd *cobra.Command) (names []string) {
	for _, verb := range cmd.Commands() {
		if verb.IsAvailableCommand() {
			names = append(names, verb.Name())
		}
	}
	return names
}

func errNoSuchVerb(cmd *cobra.Command, word string) error {
	return fmt.Errorf("%s has no command %q; it has %s", cmd.Name(), word, strings.Join(verbsOf(cmd), ", "))
}

// refuseUnknownCommand is the root's check of its arguments. It knows what Helm, helmfile and kubectl call things.
func refuseUnknownCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	elsewhere := map[string]string{
		"template": "render", "diff": "plan", "sync": "apply", "install": "release", "upgrade": "release",
		"uninstall": "release uninstall", "delete": "destroy", "list": "status", "get": "status", "lint": "validate",
	}
	if len(args) > 2 {
		elsewhere["template"] = "release NAME CHART --dry-run=client"
	}
	if meant := cmp.Or(elsewhere[args[0]], suggest.Closest(args[0], verbsOf(root))); meant != "" {
		return fmt.Errorf("unknown command %q; did you mean `%s %s`?", args[0], root.CommandPath(), meant)
	}
	return fmt.Errorf("unknown command %q; the commands are %s", args[0], strings.Join(verbsOf(root), ", "))
}

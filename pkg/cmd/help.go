package cmd

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
)

// maxHelpWidth also holds for a pipe.
const maxHelpWidth = 110

// addUnder adds commands that help lists under a heading.
func addUnder(parent *cobra.Command, heading string, commands ...*cobra.Command) {
	parent.AddGroup(&cobra.Group{ID: heading, Title: heading})
	for _, cmd := range commands {
		cmd.GroupID = heading
	}
	parent.AddCommand(commands...)
}

// printHelp lists a command's flags by topic, and leaves the connection flags to the options command.
func printHelp(cmd *cobra.Command, _ []string) {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\nUsage:\n", cmp.Or(cmd.Long, cmd.Short+"."))
	if onlyVerbs := cmd.HasSubCommands() && cmd.Args == nil; !onlyVerbs {
		fmt.Fprintf(&text, "  %s\n", cmd.UseLine())
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "  %s COMMAND\n%s", cmd.CommandPath(), commandList(cmd))
	}
	if cmd.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n",
			strings.ReplaceAll(cmd.Example, string(ui.UnderKubectl), cmd.Root().DisplayName()))
	}
	for _, topic := range flagGroups(cmd.LocalNonPersistentFlags()) {
		fmt.Fprintf(&text, "\n%s:\n%s", topic.Name(), flagList(cmd, topic))
	}
	fmt.Fprintf(&text, "\n`%s options` lists the flags that every command takes, such as --context, -n and -v.\n",
		cmd.Root().DisplayName())
	_, _ = io.WriteString(cmd.OutOrStdout(), text.String())
}

func commandList(cmd *cobra.Command) string {
	rest := &cobra.Group{Title: "Commands"}
	if len(cmd.Groups()) > 0 {
		rest.Title = "Other"
	}
	var text strings.Builder
	for _, group := range append(slices.Clone(cmd.Groups()), rest) {
		fmt.Fprintf(&text, "\n%s:\n", group.Title)
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() && sub.GroupID == group.ID {
				fmt.Fprintf(&text, "  %-12s%s\n", sub.Name(), sub.Short)
			}
		}
	}
	return text.String()
}

// flagList is pflag's list, without Go's type names and without defaults that mean "none".
func flagList(cmd *cobra.Command, flags *pflag.FlagSet) string {
	shown := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.VisitAll(func(flag *pflag.Flag) {
		plain := *flag
		kind := strings.Replace(flag.Value.Type(), "stringArray", "string", 1)
		plain.Value, plain.DefValue = namedValue{flag.Value, cmp.Or(valueName(flag), kind)}, shownDefault(flag)
		shown.AddFlag(&plain)
	})
	return shown.FlagUsagesWrapped(ui.Width(cmd.OutOrStdout(), maxHelpWidth))
}

type namedValue struct {
	pflag.Value

	name string
}

func (v namedValue) Type() string { return v.name }

func valueName(flag *pflag.Flag) string { return strings.Join(flag.Annotations[valueAnnotation], "") }

func shownDefault(flag *pflag.Flag) string {
	if slices.Contains([]string{"[]", "false", "0", "0s"}, flag.DefValue) {
		return ""
	}
	return flag.DefValue
}

// flagGroups sorts flags into sets that are named by their heading.
func flagGroups(flags *pflag.FlagSet) []*pflag.FlagSet {
	var groups []*pflag.FlagSet
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || flag.Name == "help" {
			return
		}
		heading := cmp.Or(strings.Join(flag.Annotations[groupAnnotation], ""), "Flags")
		i := slices.IndexFunc(groups, func(set *pflag.FlagSet) bool { return set.Name() == heading })
		if i < 0 {
			i, groups = len(groups), append(groups, pflag.NewFlagSet(heading, pflag.ContinueOnError))
		}
		groups[i].AddFlag(flag)
	})
	// A command's own flags come first, and those that all commands share last.
	rank := map[string]int{"Flags": -1, "Waiting": 1, "Overrides": 2, "Output": 3}
	slices.SortFunc(groups, func(a, b *pflag.FlagSet) int {
		return cmp.Or(rank[a.Name()]-rank[b.Name()], cmp.Compare(a.Name(), b.Name()))
	})
	return groups
}

// helpCommand replaces cobra's, which answers an unknown topic with the whole usage and exit code 0.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND...]",
		Short: "Print the help of a command",
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			topic, _, _ := cmd.Root().Find(args)
			return offer(func(context.Context, *cobra.Command) []string { return verbsOf(topic) })(cmd, args, typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, _ := cmd.Root().Find(args)
			if len(rest) > 0 {
				return errNoSuchVerb(topic, rest[0])
			}
			return topic.Help()
		},
	}
}

func optionsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "options",
		Short:   "List the flags that every command takes",
		Example: "  kubectl bootstrap options",
		Args:    takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Every command takes:\n%s", flagList(cmd, cmd.Root().PersistentFlags()))
			return err
		},
	}
}

// hideFlags leaves out of the help what means nothing to cmd.
func hideFlags(cmd *cobra.Command, names ...string) *cobra.Command {
	for _, name := range names {
		_ = cmd.Flags().MarkHidden(name)
	}
	return cmd
}

package cmd

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const helpWidth = 110

// printUsage lists a command's flags by topic, and leaves the connection flags to the options command.
func printUsage(cmd *cobra.Command) error {
	var text strings.Builder
	text.WriteString("Usage:\n")
	if cmd.Runnable() {
		fmt.Fprintf(&text, "  %s\n", cmd.UseLine())
	}
	if cmd.HasAvailableSubCommands() {
		fmt.Fprintf(&text, "  %s COMMAND\n\nCommands:\n", cmd.CommandPath())
		for _, sub := range cmd.Commands() {
			if sub.IsAvailableCommand() {
				fmt.Fprintf(&text, "  %-12s%s\n", sub.Name(), sub.Short)
			}
		}
	}
	if cmd.HasExample() {
		fmt.Fprintf(&text, "\nExamples:\n%s\n", strings.ReplaceAll(cmd.Example, "kubectl bootstrap", cmd.Root().DisplayName()))
	}
	for _, topic := range flagGroups(cmd.LocalNonPersistentFlags()) {
		fmt.Fprintf(&text, "\n%s:\n%s", topic.Name(), topic.FlagUsagesWrapped(helpWidth))
	}
	fmt.Fprintf(&text, "\n`%s options` lists -n, --context and the other flags that choose a cluster.\n", cmd.Root().DisplayName())
	_, err := io.WriteString(cmd.OutOrStdout(), text.String())
	return err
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

func optionsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "options",
		Short:   "List the flags that choose a cluster",
		Example: "  kubectl bootstrap options",
		Args:    takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "Every command takes:\n%s", cmd.Root().PersistentFlags().FlagUsagesWrapped(helpWidth))
			return err
		},
	}
}

package cmd

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/ui"
)

// completionTimeout is how long a key press may wait for a cluster, a login or a file.
const completionTimeout = 2 * time.Second

// kubectlCompleter has no exec, which would end the shell of someone who sources it.
const kubectlCompleter = `#!/bin/sh
kubectl-bootstrap __complete "$@" 2>/dev/null
`

// completionCommand replaces cobra's, whose scripts would complete a program named bootstrap.
func completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion",
		Short: "Print the program through which kubectl completes this plugin",
		Long: `Print the program through which kubectl 1.26 and later complete this plugin, in any
shell that completes kubectl. Save it on your PATH as kubectl_complete-bootstrap.`,
		Example: `  kubectl bootstrap completion >~/.krew/bin/kubectl_complete-bootstrap
  chmod +x ~/.krew/bin/kubectl_complete-bootstrap`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := io.WriteString(cmd.OutOrStdout(), kubectlCompleter)
			return err
		},
	}
}

// enableCompletion is work that only a key press pays for.
func (a *app) enableCompletion(root *cobra.Command) {
	a.addCompletions(root)
	if a.name == ui.UnderHelm {
		// Helm offers its own flags itself.
		for _, helm := range append(helmFlags(), helmFlag{name: "namespace"}, helmFlag{name: "kubeconfig"}) {
			_ = root.PersistentFlags().MarkHidden(helm.name)
		}
	}
}

// addCompletions teaches cmd, and the commands below it, to complete their arguments and flags.
func (a *app) addCompletions(cmd *cobra.Command) {
	cmd.ValidArgsFunction = a.completeArgument
	for name, complete := range map[string]cobra.CompletionFunc{
		"context":              offer(a.contextNames),
		"kube-context":         offer(a.contextNames),
		"namespace":            offer(a.namespaceNames),
		"tiller-namespace":     offer(a.namespaceNames),
		"only":                 offerList(stepNames),
		"skip":                 offerList(stepNames),
		"selector":             offerList(stepLabels),
		"environment":          offer(environmentNames),
		"previous-environment": offer(environmentNames),
		"var":                  withoutSpace(offer(variableNames)),
		"output":               offer(outputFormats),
		"dry-run": cobra.FixedCompletions([]string{dryRunServer, dryRunClient, dryRunNone},
			cobra.ShellCompDirectiveNoFileComp),
	} {
		// It refuses a flag that cmd lacks, or that a parent has registered.
		_ = cmd.RegisterFlagCompletionFunc(name, complete)
	}
	for _, sub := range cmd.Commands() {
		a.addCompletions(sub)
	}
}

// completeArgument goes by the word that stands for the argument in the command's usage.
func (a *app) completeArgument(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	var placeholder string
	if usage := strings.Fields(cmd.Use)[1:]; len(args) < len(usage) || strings.Contains(cmd.Use, "...") {
		placeholder = strings.Trim(usage[min(len(args), len(usage)-1)], "[].")
	}
	switch placeholder {
	case "NAME", "PACKAGE":
		return offer(a.componentNames)(cmd, args, typed)
	case "RELEASE":
		return offer(a.helm2ReleaseNames)(cmd, args, typed)
	case "DIR":
		return nil, cobra.ShellCompDirectiveFilterDirs
	case "CHART", "FILE":
		return nil, cobra.ShellCompDirectiveDefault
	default:
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}

// nameSource lists candidates. It has no errors to report, since they would land in the user's prompt.
type nameSource func(context.Context, *cobra.Command) []string

// offer completes with those names that come in time.
func offer(source nameSource) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		// A credential plugin heeds no context.
		found := make(chan []string, 1)
		go func() { found <- source(ctx, cmd) }()
		var names []string
		select {
		case names = <-found:
		case <-ctx.Done():
		}
		slices.Sort(names)
		return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
			return !strings.HasPrefix(name, typed) || strings.ContainsAny(name, "\t\n") || ui.Plain(name) != name
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

// offerList completes the last item of a list with commas.
func offerList(source nameSource) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		earlier := typed[:strings.LastIndex(typed, ",")+1]
		names, directive := offer(source)(cmd, args, typed[len(earlier):])
		var lists []string
		for _, name := range names {
			if !slices.Contains(strings.Split(earlier, ","), name) {
				lists = append(lists, earlier+name)
			}
		}
		return lists, directive
	}
}

// withoutSpace is for a word that the user goes on with.
func withoutSpace(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		words, directive := complete(cmd, args, typed)
		return words, directive | cobra.ShellCompDirectiveNoSpace
	}
}

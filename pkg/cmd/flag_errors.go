package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
)

func explainFlagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		if parsing, ok := errors.AsType[*strconv.NumError](err); ok {
			wanted := map[string]string{"ParseBool": "true or false", "ParseFloat": "a number"}[parsing.Func]
			return fmt.Errorf("--%s must be %s, not %q", invalid.GetFlag().Name, cmp.Or(wanted, "a whole number"),
				invalid.GetValue())
		}
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	if args := cmd.Flags().Args(); !cmd.HasParent() && len(args) > 0 {
		return refuseUnknownCommand(cmd, args) // The flag is that of the command that was meant.
	}
	var names []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	if hint := hintForHelmFlag(unknown.GetSpecifiedName(), names); hint != "" {
		return fmt.Errorf("%w; %s", err, hint)
	}
	if hint := suggest.Hint("--"+unknown.GetSpecifiedName(), names); hint != "" {
		return fmt.Errorf("%w%s", err, hint)
	}
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// hintForHelmFlag says what to do in place of one of Helm's flags, for a command that has the known ones.
func hintForHelmFlag(name string, known []string) string {
	for _, helm := range helmFlags() {
		if helm.name == name && helm.kubectl != "" {
			return "use kubectl's --" + helm.kubectl
		}
	}
	if name == "debug" {
		return "use -v 6"
	}
	if !slices.Contains(known, "--force-update") {
		return ""
	}
	const replaces = "use --force-update, which replaces objects instead of patching them"
	return map[string]string{
		"force":                   replaces,
		"force-replace":           replaces,
		"rollback-on-failure":     "use --atomic",
		"install":                 "leave it out: a release that is missing is always installed",
		"server-side":             "leave it out: objects are never written with server-side apply",
		"force-conflicts":         "leave it out: the chart's fields always win",
		"reset-then-reuse-values": "give the values from `helm get values` with -f",
	}[name]
}

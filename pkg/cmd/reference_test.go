package cmd

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/generated"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// everyCommand returns the commands that help lists, parents first.
func everyCommand(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			all = append(all, everyCommand(sub)...)
		}
	}
	return all
}

func cell(text string) string {
	return strings.NewReplacer("|", `\|`, "$", `\$`, "*", `\*`).Replace(text)
}

func flagTable(page *strings.Builder, sets ...*pflag.FlagSet) {
	if len(sets) > 0 {
		page.WriteString("\n| Flag | Default | Meaning |\n| --- | --- | --- |\n")
	}
	for _, set := range sets {
		set.VisitAll(func(flag *pflag.Flag) {
			name := "`" + strings.TrimSpace("--"+flag.Name+" "+valueName(flag)) + "`"
			if flag.Shorthand != "" {
				name = "`-" + flag.Shorthand + "`, " + name
			}
			fmt.Fprintf(page, "| %s | %s | %s |\n", name, shownDefault(flag), cell(flag.Usage))
		})
	}
}

// fieldTables describes a struct, and then each struct within it that has not been described yet.
func fieldTables(page *strings.Builder, name string, fields reflect.Type, seen map[reflect.Type]bool) {
	for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Map}, fields.Kind()) {
		fields = fields.Elem()
	}
	if fields.Kind() != reflect.Struct || seen[fields] {
		return
	}
	seen[fields] = true
	fmt.Fprintf(page, "\n### %s\n\n| Field | Default | Meaning |\n| --- | --- | --- |\n", name)
	for _, setting := range settings.Of(fields) {
		fmt.Fprintf(page, "| `%s` | %s | %s |\n", setting.Key, setting.Default, cell(setting.Help))
	}
	for _, setting := range settings.Of(fields) {
		fieldTables(page, setting.Key, setting.Type, seen)
	}
}

func TestGeneratedReference(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Reference\n\n`make generate` writes this page from the code. Every command takes these flags:\n")
	root := newApp(Program{}).rootCommand()
	flagTable(&page, root.PersistentFlags())
	for _, cmd := range everyCommand(root)[1:] {
		// An install is described under its short form.
		if cmd.Name() != "install" {
			fmt.Fprintf(&page, "\n## %s\n\n%s.\n\n    %s\n", cmd.CommandPath(), cmd.Short, cmd.UseLine())
			flagTable(&page, flagGroups(cmd.LocalNonPersistentFlags())...)
		}
	}
	page.WriteString("\n## File fields\n")
	fieldTables(&page, "The file", reflect.TypeFor[spec.Bootstrap](), map[reflect.Type]bool{})
	generated.Check(t, "../../docs/reference.md", page.String())
}

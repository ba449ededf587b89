package cmd

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// variableFlags are --var and --var-file, in the order in which they were given.
type variableFlags []module.Assignment

func (v *variableFlags) add(flags *pflag.FlagSet, fileHelp string) {
	flags.Func("var", "Set a variable", func(text string) error {
		// Checked later, since pflag's error would quote the value.
		*v = append(*v, module.Assignment{Text: text})
		return nil
	})
	nameValue(flags, "var", "NAME=VALUE")
	flags.Func("var-file", fileHelp, func(path string) error {
		if path == "" {
			return errors.New("name a file")
		}
		*v = append(*v, module.Assignment{File: path})
		return nil
	})
}

func (v *variableFlags) parse() (assignments []module.Assignment, err error) {
	for _, assignment := range *v {
		if assignment.File == "" {
			var found bool
			if assignment.Name, assignment.Text, found = strings.Cut(assignment.Text, "="); !found || assignment.Name == "" {
				return nil, errors.New("--var needs NAME=VALUE, and got no name or no equals sign")
			}
		}
		assignments = append(assignments, assignment)
	}
	return assignments, nil
}

// split is parse for a caller to whom the order of values among files means nothing.
func (v *variableFlags) split() (values map[string]any, files []string, err error) {
	assignments, err := v.parse()
	values = map[string]any{}
	for _, assignment := range assignments {
		if assignment.File != "" {
			files = append(files, assignment.File)
		} else {
			values[assignment.Name] = assignment.Text
		}
	}
	return values, files, err
}

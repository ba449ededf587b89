package module

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// Assignment is a --var-file, or a --var. Exactly one of File and Name is set.
type Assignment struct {
	File string
	Name string
	// Text is read as Terraform reads a flag, unless there is a Value.
	Text  string
	Value *cty.Value
}

// Values collects the variables' values in Terraform's order, where later wins:
// TF_VAR_*, terraform.tfvars, *.auto.tfvars, then the assignments.
func (m *Module) Values(assignments []Assignment) (map[string]cty.Value, error) {
	values := map[string]cty.Value{}
	for name, variable := range m.Variables {
		if text, ok := os.LookupEnv(VariablePrefix + name); ok {
			value, err := variable.parse(text, VariablePrefix+name)
			if err != nil {
				return nil, err
			}
			values[name] = value
		}
	}
	automatic, err := m.automaticFiles()
	if err != nil {
		return nil, err
	}
	for _, assignment := range append(automatic, assignments...) {
		if err := m.assign(values, assignment); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (m *Module) automaticFiles() ([]Assignment, error) {
	entries, err := os.ReadDir(m.Dir)
	var first, rest []Assignment
	for _, entry := range entries {
		file := Assignment{File: filepath.Join(m.Dir, entry.Name())}
		if name := strings.TrimSuffix(entry.Name(), ".json"); name == "terraform.tfvars" {
			first = append(first, file)
		} else if strings.HasSuffix(name, ".auto.tfvars") {
			rest = append(rest, file)
		}
	}
	return append(first, rest...), err
}

func (m *Module) assign(values map[string]cty.Value, a Assignment) error {
	if a.File != "" {
		return m.assignFile(values, a.File)
	}
	variable := m.Variables[a.Name]
	if variable == nil {
		return fmt.Errorf("%s declares no variable %q; it has [%s]", m.Dir, a.Name,
			strings.Join(slices.Sorted(maps.Keys(m.Variables)), " "))
	}
	if a.Value != nil {
		values[a.Name] = *a.Value
		return nil
	}
	value, err := variable.parse(a.Text, "--var "+a.Name)
	values[a.Name] = value
	return err
}

// assignFile passes over undeclared names, as Terraform does: one file often
// serves several configurations.
func (m *Module) assignFile(values map[string]cty.Value, path string) error {
	body, err := parse(path)
	if err != nil {
		return err
	}
	attributes, problems := body.JustAttributes()
	for name, attribute := range attributes {
		if m.Variables[name] != nil {
			value, diagnostics := attribute.Expr.Value(nil)
			problems = append(problems, diagnostics...)
			values[name] = value
		}
	}
	return Error(problems)
}

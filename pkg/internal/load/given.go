package load

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Given is the values for variables that come from outside the file.
type Given struct {
	// Values win over Files, of which later ones win.
	Values map[string]any
	Files  []string
	// Stdin, if set, is the file named "-".
	Stdin io.Reader
}

func (g Given) read(ctx context.Context, declared map[string]spec.Variable) (map[string]any, error) {
	all := map[string]any{}
	var errs []error
	add := func(origin yamlfile.Origin, values map[string]any) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if _, known := declared[name]; !known {
				hint := suggest.Hint(name, slices.Sorted(maps.Keys(declared)))
				errs = append(errs, origin.Errorf(name, "the file declares no variable %q%s", name, hint))
			}
			all[name] = values[name]
		}
	}
	for _, path := range g.Files {
		origin, values, err := g.readFile(ctx, path, declared)
		if err != nil {
			return nil, err
		}
		add(origin, values)
	}
	add(yamlfile.Origin{}, g.Values)
	return all, errors.Join(errs...)
}

func (g Given) readFile(
	ctx context.Context,
	path string,
	declared map[string]spec.Variable,
) (origin yamlfile.Origin, values map[string]any, err error) {
	var text []byte
	if path == "-" && g.Stdin != nil {
		path = "stdin"
		text, err = textfile.Read(path, g.Stdin)
	} else {
		text, err = textfile.ReadFile(path)
	}
	if err != nil {
		return origin, nil, fmt.Errorf("reading variables: %w", err)
	}
	root, mistakes, err := yamlfile.Parse(yamlfile.File{Name: path}, text)
	if root != nil {
		var more []error
		origin, more = yamlfile.Decode(root, &values, nil)
		mistakes = append(mistakes, more...)
	}
	if err = errors.Join(append(mistakes, err)...); err != nil {
		return origin, nil, err
	}
	for name, node := range root.Fields() {
		variable := declared[name]
		values[name] = keepText(values[name], node, variable.Default, func(written *yamlfile.Node) bool {
			if !variable.Sensitive {
				progress.Warn(ctx, "%v", written.Errorf(
					"YAML reads a value of %s as a number or a boolean that is spelt in another way; quote it to keep it as written",
					name,
				))
			}
			return variable.Sensitive
		})
	}
	return origin, values, nil
}

// keepText returns a value with each number and boolean as it was written, where the default has text in its place.
// Where the default has nothing, and YAML would change the spelling, isText decides.
func keepText(value any, written *yamlfile.Node, example any, isText func(*yamlfile.Node) bool) any {
	switch value := value.(type) {
	case map[string]any:
		examples, _ := example.(map[string]any)
		for key, node := range written.Fields() {
			value[key] = keepText(value[key], node, examples[key], isText)
		}
	case []any:
		var first any
		if examples, _ := example.([]any); len(examples) > 0 {
			first = examples[0]
		}
		for i, item := range written.Items() {
			value[i] = keepText(value[i], item, first, isText)
		}
	case bool, json.Number:
		_, hasText := example.(string)
		if hasText || (example == nil && !strings.EqualFold(fmt.Sprint(value), written.Text()) && isText(written)) {
			return written.Text()
		}
	}
	return value
}

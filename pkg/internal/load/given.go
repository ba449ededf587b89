package load

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
)

// Given is the values for variables that come from outside the file.
type Given struct {
	// Values win over Files, of which later ones win. A name with dots sets one key of a map.
	Values map[string]any
	Files  []string
	// Stdin, if set, is the file named "-".
	Stdin io.Reader
}

// read returns the layers in the order in which they win.
func (g Given) read() (layers []*layer, err error) {
	for _, path := range g.Files {
		found, err := readLayer(path, "", g.Stdin)
		if err != nil {
			return nil, err
		}
		found.replaces, layers = true, append(layers, found)
	}
	whole := &layer{values: map[string]any{}, replaces: true}
	layers = append(layers, whole)
	for _, path := range slices.Sorted(maps.Keys(g.Values)) {
		if keys := strings.Split(path, "."); len(keys) == 1 {
			whole.values[path] = g.Values[path]
		} else {
			layers = append(layers, &layer{values: map[string]any{keys[0]: g.Values[path]}, within: keys[1:]})
		}
	}
	return layers, nil
}

// checkGivenNames refuses a value for a variable that no file declares.
func (l *loader) checkGivenNames() error {
	declared := sets.New[string]()
	for _, s := range l.scopes {
		declared.Insert(slices.Collect(maps.Keys(s.file.Vars))...)
	}
	var errs []error
	for _, source := range slices.Concat(l.fromEnvironment, l.given) {
		for _, name := range slices.Sorted(maps.Keys(source.values)) {
			if !declared.Has(name) {
				hint := suggest.Hint(name, sets.List(declared))
				if hint == "" && source.name != "" && source.into == "" && !source.replaces {
					hint = "; declare it under vars, or give all of this file to one variable with into"
				}
				errs = append(errs, source.origin.Errorf(name, "the file declares no variable %q%s", name, hint))
			}
		}
	}
	return errors.Join(errs...)
}

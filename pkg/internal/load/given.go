package load

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// Given is the values for variables that come from outside the file.
type Given struct {
	// Values win over Files, of which later ones win. A name with dots sets one key of a map.
	Values map[string]any
	Files  []string
	// Stdin, if set, is the file named "-".
	Stdin io.Reader

	// texts holds the content of the Files, once that has been read.
	texts [][]byte
}

// Buffered reads the files, which may be pipes, so that the result can serve several environments.
func (g Given) Buffered() (Given, error) {
	if len(g.texts) > 0 {
		return g, nil
	}
	g.Files = slices.Clone(g.Files)
	for i, path := range g.Files {
		var text []byte
		var err error
		if path == "-" && g.Stdin != nil {
			g.Files[i] = "stdin"
			text, err = textfile.Read("stdin", g.Stdin)
		} else {
			text, err = textfile.ReadFile(path)
		}
		if g.texts = append(g.texts, text); err != nil {
			return g, fmt.Errorf("reading variables: %w", err)
		}
	}
	return g, nil
}

// read returns the layers in the order in which they win.
func (g Given) read() (layers []*layer, err error) {
	if g, err = g.Buffered(); err != nil {
		return nil, err
	}
	for i, name := range g.Files {
		found, err := parseLayer(name, "", g.texts[i])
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

package load

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// chooseEnvironment reads the files of the run's environment, and returns it. That is nil for a file that has none.
func (l *loader) chooseEnvironment(file *spec.Bootstrap) (*spec.Environment, error) {
	origin, names := yamlfile.OriginOf(file), slices.Sorted(maps.Keys(file.Environments))
	written, exists := file.Environments[l.Environment]
	switch {
	case len(names) == 0 && l.Environment == "":
		return nil, nil
	case len(names) == 0:
		return nil, origin.Errorf("", "the file has no environments, so it has none named %q", l.Environment)
	case l.Environment == "":
		return nil, origin.Errorf("environments", "choose an environment with -e: %s", strings.Join(names, ", "))
	case !exists:
		return nil, origin.Errorf("environments", "there is no environment %q%s", l.Environment,
			cmp.Or(suggest.Hint(l.Environment, names), "; the file has "+strings.Join(names, ", ")))
	}
	// These fields decide what the variables are, so they can use none.
	early := spec.Environment{
		Context:  written.Context,
		Labels:   written.Labels,
		Wave:     written.Wave,
		VarFiles: written.VarFiles,
	}
	at := yamlfile.OriginOf(&written)
	*yamlfile.OriginOf(&early) = at.Only("context", "labels", "wave", "varFiles")
	early, err := reference.Resolve(early, func(ref reference.Reference) (reference.Value, error) {
		if ref.Root != reference.Environment || !slices.Equal(ref.Keys, []string{"name"}) {
			return reference.Value{}, fmt.Errorf("%s: only ${environment.name} can stand here", ref)
		}
		return reference.Value{Data: l.Environment}, nil
	}, l.secrets)
	if err != nil {
		return nil, err
	}
	if early.Context == "" && at.Written("context") != nil {
		return nil, at.Errorf("context", "context is empty, and would let any cluster pass")
	}
	labels := map[string]any{}
	for key, value := range early.Labels {
		labels[key] = value
	}
	l.environment = map[string]any{
		"name": l.Environment, "context": early.Context, "labels": labels, "wave": json.Number(strconv.Itoa(early.Wave)),
	}
	l.file.Environment, l.file.Context = l.Environment, early.Context
	for i, path := range early.VarFiles {
		found, err := readLayer(settings.Anchored(l.root, path), nil)
		if err != nil {
			return nil, at.Errorf(yamlfile.Item("varFiles", i), "%w", err)
		}
		l.fromEnvironment = append(l.fromEnvironment, found)
	}
	l.fromEnvironment = append(l.fromEnvironment,
		&layer{values: written.Vars, origin: at.Within("vars"), writtenIn: l.scopes[0]})
	return &written, nil
}

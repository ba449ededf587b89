package load

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// chooseEnvironment reads the files of the run's environment, and returns it. That is nil for a file that has none.
func (l *loader) chooseEnvironment(ctx context.Context, main *scope) (*spec.Environment, error) {
	file := main.file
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
	return &written, l.readEnvironment(ctx, main, written)
}

// readEnvironment sets the environment's facts and its layers of variables.
func (l *loader) readEnvironment(ctx context.Context, main *scope, written spec.Environment) error {
	early := spec.Environment{
		Context:  written.Context,
		Labels:   written.Labels,
		Wave:     written.Wave,
		VarFiles: written.VarFiles,
	}
	at := yamlfile.OriginOf(&written)
	*yamlfile.OriginOf(&early) = at.Only("context", "labels", "wave", "varFiles")
	l.environment = map[string]any{"name": l.Environment}
	early, err := reference.Resolve(early, main.early(ctx, nil), l.secrets)
	if err != nil {
		return err
	}
	if early.Context == "" && at.Written("context") != nil {
		if err := l.tolerate(at.Errorf("context", "context is empty, and would let any cluster pass")); err != nil {
			return err
		}
	}
	labels := map[string]any{}
	for key, value := range early.Labels {
		labels[key] = value
	}
	l.environment = map[string]any{
		"name": l.Environment, "context": early.Context, "labels": labels, "wave": json.Number(strconv.Itoa(early.Wave)),
	}
	l.file.Environment, l.file.Context, l.Target.Context = l.Environment, early.Context, cmp.Or(early.Context,
		l.Target.Context)
	for i, source := range early.VarFiles {
		path := settings.Anchored(l.root, source.File)
		if err := l.readVarFile(path, source); err != nil && l.checked == nil {
			return at.Errorf(yamlfile.Item("varFiles", i), "%w", err)
		} else if err != nil {
			l.checked.lacksVariables = true
			_ = l.tolerate(at.Errorf(yamlfile.Item("varFiles", i), "%w", err))
		}
	}
	l.fromEnvironment = append(l.fromEnvironment, &layer{values: written.Vars, origin: at.Within("vars"), writtenIn: main})
	for read := range l.values {
		// It was read without the environment's layers.
		if winners := read.variable.layers(); len(winners) > 0 && !winners[0].replaces &&
			slices.ContainsFunc(winners, func(one *layer) bool { return slices.Contains(l.fromEnvironment, one) }) {
			return at.Errorf("", "the environment sets the variable %s, so its context, labels and varFiles cannot use that",
				read.variable.name)
		}
	}
	for _, v := range main.variables {
		v.needs = nil
	}
	return nil
}

func (l *loader) readVarFile(path string, source spec.VarFile) error {
	if l.checked != nil && isPlaceholder(path) {
		return fmt.Errorf("the file of variables: %w", localonly.Refusal("all variables of its path"))
	}
	if _, err := os.Lstat(path); (source.Optional || l.Lenient) && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	found, err := readLayer(path, source.Into)
	if err == nil {
		l.fromEnvironment = append(l.fromEnvironment, found)
	}
	return err
}

package load

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// Access says what references may reach.
type Access struct {
	// Outputs gives those of the steps, by their full names. Without it, using one is an error.
	Outputs reference.Lookup
	// Lenient is for a step that may not run. What has no value counts as unknown, and no command is run.
	Lenient bool
	// Only, if set, tells the fields whose references are looked up. All others count as unknown.
	Only func(field string) bool
	// OnUnknown, if set, is told of each reference that has no value yet, with what that will be made of: the
	// declarations, expressions, files, values and outputs on the way to it, in JSON.
	OnUnknown func(ref reference.Reference, ingredients []string)
}

// reader looks references up for one step, or for none. What it knows of outputs does not change.
type reader struct {
	Access

	ctx  context.Context
	step *Step
	// values holds the variables that are being read, and those that cannot be kept for the whole run.
	values map[valueKey]result
	// ingredients are for OnUnknown.
	ingredients []string
}

func (r *reader) noteIngredient(parts ...any) {
	if r.OnUnknown != nil {
		plain, _ := reference.Reveal(parts)
		text, _ := json.Marshal(plain) // It has been read from YAML, as JSON.
		r.ingredients = append(r.ingredients, string(text))
	}
}

func (r *reader) noteFiles(paths []string) {
	if r.OnUnknown == nil {
		return
	}
	for _, path := range paths {
		content, _ := textfile.ReadFileBytes(path, textfile.MaxSize) // The step says so if it needs a missing one.
		r.noteIngredient(content)
	}
}

func (r *reader) lenient() *reader {
	return &reader{ctx: r.ctx, step: r.step, values: maps.Clone(r.values), Access: Access{Lenient: true}}
}

// lookup returns the Lookup for what is written in a scope, as a step sees it. The step may be nil.
func (s *scope) lookup(ctx context.Context, step *Step, access Access) reference.Lookup {
	return func(ref reference.Reference) (reference.Value, error) {
		if access.Only != nil && !access.Only(ref.Field) {
			return reference.Value{Unknown: true}, nil
		}
		r := reader{Access: access, ctx: ctx, step: step, values: map[valueKey]result{}}
		value, err := r.lookup(s)(ref)
		if value.Unknown && access.OnUnknown != nil {
			access.OnUnknown(ref, slices.Sorted(slices.Values(r.ingredients)))
		}
		if err != nil && access.Lenient {
			return reference.Value{Unknown: true}, nil
		}
		return value, err
	}
}

// early is lookup for what must be known before any step runs.
func (s *scope) early(ctx context.Context, step *Step) reference.Lookup {
	return s.lookup(ctx, step, Access{Lenient: s.Lenient})
}

func errTooEarly(ref reference.Reference) error {
	return fmt.Errorf("this must be known before any step runs, so it cannot use an output of the step %s", ref.Step)
}

func (r *reader) lookup(s *scope) reference.Lookup {
	return func(ref reference.Reference) (value reference.Value, err error) {
		defer func() {
			if s.checked != nil && localonly.IsRefusal(err) {
				value, err = r.leaveUnknown(s, ref, err), nil
			}
		}()
		defer func() { r.noteIngredient(ref.String(), value.Data) }()
		keys, what := ref.Keys, string(ref.Root)
		switch {
		case !s.defines(ref.Root, r.step):
			return reference.Value{Undefined: true}, nil
		case ref.Root == reference.Output:
			return r.output(s, ref)
		case ref.Root == reference.Condition:
			return r.condition(s, ref)
		case ref.Root == reference.Environment:
			value.Data = s.environment
		case ref.Root == reference.Each:
			value.Data = r.step.each
		case ref.Root == reference.Self:
			value, err = r.self(keys)
		case s.variable(keys[0]) == nil:
			return value, ref.Undeclared(yamlfile.Origin{}, s.variableNames())
		default:
			value, err = r.value(s.variable(keys[0]))
			keys, what = keys[1:], "the variable"
		}
		if err != nil || value.Unknown {
			return value, err
		}
		found, ok, err := descend(r.ctx, value.Data, keys)
		if err != nil {
			return reference.Value{}, err
		}
		if !ok {
			return reference.Value{}, reference.NoValue("%s: %s has no such key%s", ref, what, hintForKeys(value.Data, keys))
		}
		return reference.Value{Data: found}, nil
	}
}

func hintForKeys(data any, keys []string) string {
	for _, key := range keys {
		entries, _ := data.(map[string]any)
		var has bool
		if data, has = reference.Descend(data, []string{key}); !has {
			return suggest.Hint(key, slices.Sorted(maps.Keys(entries)))
		}
	}
	return ""
}

// defines reports whether the references with a root count, for a step or for nil.
func (s *scope) defines(root reference.Root, step *Step) bool {
	switch root {
	case reference.Environment:
		return s.environment != nil
	case reference.Each:
		return step != nil && step.each != nil
	case reference.Self:
		return step != nil && step.scope.hasDefaults()
	default:
		return true
	}
}

func (r *reader) output(s *scope, ref reference.Reference) (reference.Value, error) {
	if r.Outputs == nil {
		return reference.Value{}, errTooEarly(ref)
	}
	var err error
	if ref.Step, err = s.names.source(ref.Step, r.step); err != nil {
		return reference.Value{}, fmt.Errorf("%s: %w", ref, err)
	}
	value, err := r.Outputs(ref)
	if value.Unknown {
		value.After = []string{ref.Step}
	}
	return value, err
}

// self returns what ${self...} refers to. The namespace is looked up only if keys lead to it, since it may use the
// name.
func (r *reader) self(keys []string) (reference.Value, error) {
	step, key := r.step, valueKey{step: r.step}
	facts := map[string]any{"name": step.Name}
	if _, busy := r.values[key]; busy || (len(keys) > 0 && keys[0] != "namespace") {
		return reference.Value{Data: facts}, nil
	}
	r.values[key] = result{}
	defer delete(r.values, key)
	kind := steps.KindOf(step.Step)
	written := cmp.Or(kind.NamespaceOf(&step.Step), kind.DefaultNamespace(), step.File.Namespace)
	namespace, err := r.resolveData(step.scope, written, *yamlfile.OriginOf(step), kind.Name+".namespace")
	facts["namespace"], namespace.Data = namespace.Data, facts
	return namespace, err
}

// noting returns a Lookup that notes in unknown what has no value yet.
func noting(lookup reference.Lookup, unknown *reference.Value) reference.Lookup {
	return func(ref reference.Reference) (reference.Value, error) {
		value, err := lookup(ref)
		unknown.Unknown, unknown.After = unknown.Unknown || value.Unknown, append(unknown.After, value.After...)
		return value, err
	}
}

// resolveData replaces the references in data. The result is unknown if any of them is.
func (r *reader) resolveData(
	s *scope,
	data any,
	origin yamlfile.Origin,
	path string,
) (value reference.Value, err error) {
	data, err = reference.ResolveData(data, origin, path, noting(r.lookup(s), &value), s.secrets)
	if !value.Unknown {
		value.Data = data
	}
	return value, err
}

// evaluate returns the value of the expression in a field.
func (r *reader) evaluate(s *scope, origin yamlfile.Origin, field, text string) (reference.Value, error) {
	value, err := s.expressions.Evaluate(r.ctx, text, origin.Dir(s.root, field), r.lookup(s), s.secrets)
	if value.Unknown {
		r.noteIngredient(text)
		r.noteFiles(value.Files)
	}
	if _, located := errors.AsType[*yamlfile.LineError](err); err != nil && !located {
		err = origin.Errorf(field, "%s: %w", field, err)
	}
	return value, err
}

// condition returns whether the when of a part of the reader's step holds.
func (r *reader) condition(s *scope, ref reference.Reference) (reference.Value, error) {
	origin := *yamlfile.OriginOf(r.step)
	value, err := r.evaluate(s, origin, ref.Field, ref.Keys[0])
	if err == nil && !value.Unknown {
		value.Data, err = asCondition(value.Data, origin, ref.Field)
	}
	return value, err
}

// asCondition also takes a text, as Terraform does, since a variable without a default gets that from --var.
func asCondition(data any, origin yamlfile.Origin, field string) (bool, error) {
	switch data, _ := reference.Reveal(data); data {
	case true, "true":
		return true, nil
	case false, "false":
		return false, nil
	default:
		return false, origin.Errorf(field, "when must be true or false, and is %s", describe(data))
	}
}

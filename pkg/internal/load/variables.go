package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

const maxVariablesSize = 4 * reference.MaxSize

// variable is one declaration.
type variable struct {
	spec.Variable

	name  string
	scope *scope
	// outer is the variable of the same name that its file would else have inherited, or nil.
	outer *variable
	// passed holds its value from the vars of an include, or is nil.
	passed *layer

	needs *needs
}

// inherits reports whether the declaration says nothing of its own about the value.
func (v *variable) inherits() bool {
	return v.outer != nil && v.Default == nil && v.Env+v.File+v.Expr == "" && len(v.Command) == 0
}

func (v *variable) isSensitive() bool {
	return v.Sensitive || (v.outer != nil && v.outer.isSensitive())
}

// layers returns those that have a value for the variable, the one that wins first.
func (v *variable) layers() []*layer {
	var all []*layer
	if !v.inherits() {
		all = slices.Concat(v.scope.fromEnvironment, v.scope.given)
	}
	all = slices.DeleteFunc(append(all, v.passed), func(l *layer) bool {
		if l == nil {
			return true
		}
		_, has := l.values[v.name]
		return !has
	})
	slices.Reverse(all)
	return all
}

// valueKey identifies a value. step is nil unless the variable uses each or self.
type valueKey struct {
	variable *variable
	step     *Step
}

type result struct {
	value reference.Value
	err   error
}

// value reads a variable when it is first needed, and only once, unless it has to wait for an output.
func (r *reader) value(v *variable) (reference.Value, error) {
	key, needs := valueKey{variable: v}, v.neededAtMost()
	if needs.step {
		key.step = r.step
	}
	for _, known := range []map[valueKey]result{v.scope.values, r.values} {
		if found, isKnown := known[key]; isKnown {
			return found.value, found.err
		}
	}
	r.values[key] = result{err: fmt.Errorf("the variable %s depends on itself", v.name)}
	value, err := r.merge(v, v.layers())
	if value.Unknown {
		r.noteIngredient(v.name, v.Default, v.Env, v.File, v.Command)
		for _, from := range v.layers() {
			r.noteIngredient(v.name, from.within, from.values[v.name])
		}
	}
	if v.isSensitive() && !value.Unknown && err == nil {
		value.Data, _, err = descend(r.ctx, value.Data, nil)
		value.Data = reference.Conceal(value.Data)
		plain, _ := reference.Reveal(value.Data)
		v.scope.secrets.Declare(plain)
	}
	if v.scope.valuesSize += reference.Size(value.Data); v.scope.valuesSize > maxVariablesSize && err == nil {
		value, err = reference.Value{}, fmt.Errorf("with %s, the variables pass the limit of %d MiB", v.name,
			maxVariablesSize>>20)
	}
	r.values[key] = result{value, err}
	if !value.Unknown && (err == nil || (len(needs.outputs) == 0 && !r.Lenient)) {
		v.scope.values[key] = r.values[key]
	}
	return value, err
}

// merge returns the first layer's value, merged over those of the others and the variable's own if it is a map.
func (r *reader) merge(v *variable, layers []*layer) (reference.Value, error) {
	if len(layers) == 0 {
		return r.own(v)
	}
	top := layers[0]
	example, _ := reference.Descend(v.example(), top.within)
	data, err := top.value(r.ctx, v, example)
	value := reference.Value{Data: data}
	if err == nil && top.writtenIn != nil {
		value, err = r.resolveData(top.writtenIn, data, top.origin, v.name)
	}
	if err != nil || value.Unknown {
		return value, reference.Definite(err)
	}
	if top.within != nil || (top.replaces && example == nil) {
		example = r.exampleBelow(v, layers[1:], top.within, value.Data)
	}
	if example == nil && top.within != nil {
		example = guessType(value.Data)
	}
	if value.Data, err = likeDefault(value.Data, example); err != nil {
		return value, fmt.Errorf("the variable %s %w", strings.Join(append([]string{v.name}, top.within...), "."), err)
	}
	for _, key := range slices.Backward(top.within) {
		value.Data = map[string]any{key: value.Data}
	}
	if _, isMap := value.Data.(map[string]any); !isMap || top.replaces {
		return value, nil
	}
	below, err := r.merge(v, layers[1:])
	if reference.IsNoValue(err) {
		return value, nil
	}
	if err != nil || below.Unknown {
		return below, err
	}
	if inTheWay := nonMapOn(below.Data, top.within); inTheWay != nil {
		return value, fmt.Errorf("cannot set a key of %s, which is not a map",
			strings.Join(append([]string{v.name}, inTheWay...), "."))
	}
	return reference.Value{Data: yamlfile.Overlay(below.Data, value.Data)}, nil
}

// nonMapOn returns the keys of the first part on the way to a key that is there and is no map, or nil.
func nonMapOn(data any, keys []string) []string {
	for i, key := range keys {
		entries, isMap := data.(map[string]any)
		if !isMap && data != nil {
			return keys[:i]
		}
		data = entries[key]
	}
	return nil
}

// own returns the value that a variable's declaration gives it.
func (r *reader) own(v *variable) (reference.Value, error) {
	if v.inherits() {
		return r.value(v.outer)
	}
	value, found, err := r.fromDeclaration(v)
	if err == nil && !found {
		return value, v.missing()
	}
	return value, reference.Definite(err)
}

func (r *reader) fromDeclaration(v *variable) (value reference.Value, found bool, err error) {
	if r.Lenient && len(v.Command) > 0 {
		return reference.Value{Unknown: true}, true, nil
	}
	origin := *yamlfile.OriginOf(v)
	byDefault, err := r.resolveData(v.scope, v.Default, origin, "default")
	if err != nil {
		return value, false, err
	}
	source := v.Variable
	source.Default = nil
	if source, err = reference.Resolve(source, noting(r.lookup(v.scope), &value), v.scope.secrets); err != nil ||
		value.Unknown {
		return value, true, err
	}
	text, found, err := v.fromSource(r.ctx, source)
	switch {
	case localonly.IsRefusal(err):
		return value, false, err
	case err != nil:
		return value, false, fmt.Errorf("reading the variable %s: %w", v.name, err)
	case found:
		example, _ := reference.Reveal(byDefault.Data)
		if v.Expr != "" {
			example = r.exampleOfExpression(v)
		}
		if value.Data, err = likeDefault(text, example); err != nil {
			err = fmt.Errorf("the variable %s %w", v.name, err)
		}
		return value, true, err
	case v.Expr != "":
		value, err = r.evaluate(v.scope, origin, "expr", v.Expr)
		return value, true, err
	default:
		return byDefault, byDefault.Data != nil || byDefault.Unknown, nil
	}
}

func (v *variable) missing() error {
	if needed := v.neededFromOutside(); needed != "" {
		return reference.NoValue("%w", localonly.Refusal(needed))
	}
	described, how := v.name, fmt.Sprintf("use --var %s=VALUE or --var-file", v.name)
	if v.Description != "" {
		described += " (" + v.Description + ")"
	}
	if v.scope.checked != nil {
		// Without the environment's name, the mistake reads the same in all that have it.
		how = "give it one as another environment does, or " + how
	} else if v.scope.Environment != "" {
		how = "give it one in the environment " + v.scope.Environment + ", or " + how
	}
	if v.Env != "" {
		how = "set $" + v.Env + ", or " + how
	}
	return reference.NoValue("the variable %s has no value: %s", described, how)
}

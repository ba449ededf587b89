package load

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

const maxSteps = 10_000

// addStep adds a step of a file, once or for each item of its forEach, to the steps or to the excluded ones.
func (l *loader) addStep(ctx context.Context, s *scope, written spec.Step) error {
	origin, all := *yamlfile.OriginOf(&written), s.names.declare(written.Name)
	if l.checked != nil && len(validation.IsDNS1123Label(written.Name)) > 0 {
		s.names.leaveUndecided(written)
		return nil // The check of its file has said so.
	}
	whole := s.newStep(written, written.Name)
	// A condition that holds for all instances or none comes first, so that an environment need not have the items.
	refs, _ := s.expressions.References(cmp.Or(written.When, "true"))
	perInstance := written.ForEach != nil && s.neededFor(refs...).step
	holds, err := !s.excluded, error(nil)
	if holds && !perInstance {
		holds, err = s.holds(ctx, whole, origin, written.When)
	}
	switch {
	case err != nil:
		return err
	case written.ForEach == nil && origin.Written("forEach") == nil:
		return l.register(whole, written.Name, holds)
	}
	items, err := s.items(ctx, origin, written.ForEach, !holds)
	if all.hasUnknownInstances = !holds && len(items) == 0; err != nil && holds {
		return err
	}
	if holds {
		if err := all.reserve(whole); err != nil {
			return err
		}
		all.instances = map[string]string{}
	}
	if l.file.loops = append(l.file.loops, whole); len(items) == 0 {
		all.add(whole, false)
	}
	for _, item := range items {
		name := written.Name + "-" + item.key
		instance, present := s.newStep(written, name), holds
		instance.key, instance.each = item.key, map[string]any{"key": item.key, "value": item.value}
		if present && perInstance {
			if present, err = s.holds(ctx, instance, origin, written.When); err != nil {
				return err
			}
		}
		if err := l.register(instance, name, present); err != nil {
			return err
		}
		if all.add(instance, present); present {
			all.instances[item.key] = instance.Name
		}
	}
	return nil
}

func (s *scope) newStep(written spec.Step, name string) *Step {
	written.Name, written.When, written.ForEach = s.names.full(name), "", nil
	return &Step{Step: written, File: s.head, scope: s}
}

// register adds a step under the name that it has in its own file.
func (l *loader) register(step *Step, name string, present bool) error {
	origin, named := yamlfile.OriginOf(step), step.scope.names.declare(name)
	switch {
	case len(l.file.Steps)+len(l.file.Excluded) == maxSteps:
		return origin.Errorf("", "the files pass the limit of %d steps", maxSteps)
	case !present:
		l.file.Excluded = append(l.file.Excluded, step)
	case len(validation.IsDNS1123Label(step.Name)) > 0:
		return origin.Errorf("name", "the step would be named %q, which is not a DNS label: at most 63 lower-case letters, "+
			"digits and dashes", step.Name)
	default:
		if err := named.reserve(step); err != nil {
			return err
		}
		l.file.Steps = append(l.file.Steps, step)
	}
	for _, in := range append(step.scope.names.enclosing(), named) {
		in.add(step, present)
	}
	return nil
}

// reserve refuses a name that another step has.
func (g *group) reserve(step *Step) error {
	if origin := yamlfile.OriginOf(step); g.first != nil {
		return origin.Errorf("name", "step %s: name: an earlier step has this name too%s", step.Name,
			yamlfile.OriginOf(g.first).Elsewhere(*origin))
	}
	g.first = step
	return nil
}

func (s *scope) earlyReader(ctx context.Context, step *Step, lenient bool) *reader {
	return &reader{Access: Access{Lenient: s.Lenient || lenient}, ctx: ctx, step: step, values: map[valueKey]result{}}
}

// holds evaluates the when of an include, or of a step. Without one it is true.
func (s *scope) holds(ctx context.Context, step *Step, origin yamlfile.Origin, when string) (bool, error) {
	if when == "" {
		return true, nil
	}
	value, err := s.earlyReader(ctx, step, false).evaluate(s, origin, "when", when)
	switch {
	case s.Lenient && (err != nil || value.Unknown):
		value.Data = true
	case err != nil:
		return false, err
	case value.Unknown:
		s.names.gaps.undecided = true
		return false, s.tolerate(notChecked(origin, "when", "what this when guards", "all variables of the expression"))
	}
	return asCondition(value.Data, origin, "when")
}

func describe(data any) string {
	if data == nil {
		return "null"
	}
	return typeName(data)
}

type item struct {
	key   string
	value any
}

// items evaluates a forEach. The key of an item of a list is its name if it is a map, and else the item itself.
func (s *scope) items(ctx context.Context, origin yamlfile.Origin, forEach any, lenient bool) (all []item, err error) {
	var value reference.Value
	if text, isExpression := forEach.(string); isExpression {
		value, err = s.earlyReader(ctx, nil, lenient).evaluate(s, origin, "forEach", text)
	} else {
		value, err = s.earlyReader(ctx, nil, lenient).resolveData(s, asData(forEach), origin, "forEach")
	}
	switch {
	case value.Unknown && !lenient && s.checked != nil:
		return nil, notChecked(origin, "forEach", "the steps of this forEach", "all variables of the items")
	case value.Unknown || (err != nil && s.Lenient):
		return nil, nil
	case err != nil:
		return nil, err
	}
	switch data := value.Data.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(data)) {
			all = append(all, item{key, data[key]})
		}
	case []any:
		for i, element := range data {
			name := element
			if fields, isMap := element.(map[string]any); isMap {
				name = fields["name"]
			}
			if _, isSecret := name.(reference.Secret); isSecret {
				return nil, origin.Errorf("forEach", "forEach: item %d is sensitive, and would become part of a step's name", i+1)
			}
			key, isScalar := reference.AsText(name)
			if !isScalar || key == "" {
				return nil, origin.Errorf("forEach", "forEach: item %d is neither a text nor a map with a name", i+1)
			}
			all = append(all, item{key, element})
		}
	default:
		plain, _ := reference.Reveal(data)
		return nil, origin.Errorf("forEach", "forEach must be a map or a list, and is %s", describe(plain))
	}
	return all, nil
}

// asData returns the maps and lists of a program, such as a []string, as those that a file gives.
func asData(value any) any {
	var data any
	text, err := json.Marshal(value)
	decoder := json.NewDecoder(bytes.NewReader(text))
	if decoder.UseNumber(); err != nil || decoder.Decode(&data) != nil {
		return value
	}
	return data
}

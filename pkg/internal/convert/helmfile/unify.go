package helmfile

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// isUniform is false where only some values are null, which a variable cannot be.
func isUniform(values each[any]) bool {
	nulls := len(mapEach(values, func(value any) (any, bool) { return value, value == nil }))
	return nulls == 0 || nulls == len(values)
}

// unify returns the one value that gives each target its own.
func (c *converter) unify(values each[any], place string) any {
	targets := in(c, values)
	first := values[targets[0]]
	all := func(holds func(value any) bool) bool {
		return !slices.ContainsFunc(targets, func(t *target) bool { return !holds(values[t]) })
	}
	if all(func(value any) bool { return same(value, first) }) {
		return first
	}
	if items, ok := first.([]any); ok && all(func(v any) bool { other, _ := v.([]any); return len(other) == len(items) }) {
		unified := make([]any, len(items))
		for i := range items {
			unified[i] = c.unify(mapEach(values, func(v any) (any, bool) { return v.([]any)[i], true }), place)
		}
		return unified
	}
	inner := mapEach(values, func(value any) (fields, bool) { f, isMap := value.(fields); return f, isMap })
	if keys := keysOfAll(
		inner,
	); len(inner) == len(values) &&
		all(func(v any) bool { return len(v.(fields)) == len(keys) }) {
		if name, ok := first.(fields)["name"].(string); ok {
			place += "_" + name
		}
		return c.mergeFields(inner, place)
	}
	if text, ok := c.fromParameters(values); ok {
		return text
	}
	return c.parameter(values, strings.TrimSuffix(place, "_value"))
}

// fromParameters finds the environment's name, or one of its state values, where that is all that differs.
func (c *converter) fromParameters(values each[any]) (string, bool) {
	targets := in(c, values)
	// pattern returns what the values have in common once a part is taken out of each.
	pattern := func(partOf func(*target) any) (string, bool) {
		patterns := map[string]bool{}
		for _, t := range targets {
			text, isText := values[t].(string)
			part, _ := partOf(t).(string)
			switch {
			case same(values[t], partOf(t)):
				patterns[referenceStart] = true
			case isText && part != "" && !strings.Contains(text, "$"+part):
				patterns[replaceOutsideReferences(text, part)] = true
			default:
				return "", false
			}
		}
		return slices.Collect(maps.Keys(patterns))[0], len(patterns) == 1
	}
	keys := slices.Sorted(maps.Keys(targets[0].stateValues))
	slices.SortStableFunc(keys, func(a, b string) int { // The longest explains most.
		return cmp.Compare(len(textOf(targets[0].stateValues[b])), len(textOf(targets[0].stateValues[a])))
	})
	byName, hasName := pattern(func(t *target) any { return t.name })
	for _, key := range keys {
		if text, ok := pattern(
			func(t *target) any { return t.stateValues[key] },
		); ok &&
			(!hasName || len(text) < len(byName)) {
			parts := each[any]{}
			for _, t := range targets {
				parts[t] = t.stateValues[key]
			}
			return strings.ReplaceAll(text, referenceStart, c.sharedParameter(parts, key)), true
		}
	}
	return strings.ReplaceAll(byName, referenceStart, "${environment.name}"), hasName
}

func replaceOutsideReferences(text, part string) string {
	return regexp.MustCompile(`\$\{[^}]*\}|`+regexp.QuoteMeta(part)).ReplaceAllStringFunc(text, func(found string) string {
		if found == part {
			return referenceStart
		}
		return found
	})
}

// sharedParameter returns the variable for a state value.
func (c *converter) sharedParameter(values each[any], key string) string {
	if c.parameters[key] == "" {
		c.parameters[key] = c.names.Variable(key)
	}
	return c.setParameter(values, c.parameters[key])
}

// parameter returns a new variable, to which each environment gives its value.
func (c *converter) parameter(values each[any], place string) string {
	return c.setParameter(values, c.names.Variable(place))
}

func (c *converter) setParameter(values each[any], name string) string {
	c.variables[name] = fields{}
	for t, value := range values {
		t.vars[name] = value
	}
	return "${var." + name + "}"
}

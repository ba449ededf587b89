package helmfile

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
)

// each holds one value for each of the targets that have it.
type each[T any] map[*target]T

func same(a, b any) bool { return reflect.DeepEqual(a, b) }

// in returns the targets that have a value, in the order of the file.
func in[T any](c *converter, values each[T]) []*target {
	return slices.DeleteFunc(slices.Clone(c.targets), func(t *target) bool { _, has := values[t]; return !has })
}

func mapEach[T, U any](values each[T], change func(T) (U, bool)) each[U] {
	changed := each[U]{}
	for t, value := range values {
		if result, ok := change(value); ok {
			changed[t] = result
		}
	}
	return changed
}

// when returns the condition for some targets.
func when(targets []*target) string {
	var names []string
	for _, t := range targets {
		names = append(names, fmt.Sprintf("%q", t.name))
	}
	if len(names) == 1 {
		return "environment.name == " + names[0]
	}
	return "contains([" + strings.Join(names, ", ") + "], environment.name)"
}

// align merges each target's items into one order, with those of the same key together.
func align[T any](c *converter, lists each[[]T], keyOf func(T) string) (aligned []each[T]) {
	var keys []string
	for _, t := range in(c, lists) {
		next := 0
		for _, item := range lists[t] {
			if found := slices.Index(keys[next:], keyOf(item)); found >= 0 {
				next += found
			} else {
				keys, aligned = slices.Insert(keys, next, keyOf(item)), slices.Insert(aligned, next, each[T]{})
			}
			aligned[next][t] = item
			next++
		}
	}
	return aligned
}

// mergeSteps writes each step once. One that is absent in some targets, or of another kind, is two of the same name.
func (c *converter) mergeSteps() (merged []fields) {
	var keys []string
	groups := map[string]each[*step]{}
	lists := each[[]*step]{}
	for _, t := range c.targets {
		lists[t] = t.steps
	}
	keyOf := func(s *step) string { return fmt.Sprint(s.name, s.kind, s.own["absent"], s.component["git"] == nil) }
	for _, steps := range align(c, lists, keyOf) {
		key := keyOf(steps[in(c, steps)[0]])
		if groups[key] == nil {
			keys, groups[key] = append(keys, key), each[*step]{}
		}
		maps.Copy(groups[key], steps)
	}
	for _, key := range keys {
		merged = append(merged, c.mergeStep(groups[key]))
	}
	return merged
}

func (c *converter) mergeStep(steps each[*step]) fields {
	targets := in(c, steps)
	first := steps[targets[0]]
	merged := c.mergeFields(mapEach(steps, func(s *step) (fields, bool) { return s.own, true }), first.name)
	component := c.mergeFields(mapEach(steps, func(s *step) (fields, bool) { return s.component, true }), first.name)
	if component["name"] == first.name {
		delete(component, "name")
	}
	merged["name"], merged[first.kind] = first.name, component
	if len(targets) < len(c.targets) {
		merged["when"] = when(targets)
	}
	if dependsOn := c.mergeDependencies(steps); len(dependsOn) > 0 {
		merged["dependsOn"] = writer.List(dependsOn)
	}
	layers := mapEach(steps, func(s *step) ([]layer, bool) { return s.layers, true })
	for _, aligned := range align(c, layers, func(l layer) string { return l.origin }) {
		for _, entry := range c.mergeLayer(aligned, len(targets), first.name) {
			writer.Add(component, "valuesFrom", entry)
		}
	}
	return merged
}

// mergeDependencies gives a step those that it has in any target. One that is not in the file is passed over.
func (c *converter) mergeDependencies(steps each[*step]) (names []string) {
	for _, t := range in(c, steps) {
		for _, name := range steps[t].dependsOn {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// mergeFields gives a target that lacks a field the value that means the same.
func (c *converter) mergeFields(all each[fields], place string) fields {
	merged := fields{}
	for _, key := range keysOfAll(all) {
		values := mapEach(all, func(f fields) (any, bool) { value, has := f[key]; return value, has })
		example := values[in(c, values)[0]]
		for t := range all {
			if _, has := values[t]; !has {
				values[t] = emptyLike(example)
			}
		}
		merged[key] = c.unify(values, place+"_"+key)
	}
	return merged
}

func emptyLike(example any) any {
	switch example.(type) {
	case fields:
		return fields{}
	case []any:
		return []any{}
	default:
		return reflect.Zero(reflect.TypeOf(example)).Interface()
	}
}

func keysOfAll(all each[fields]) (keys []string) {
	for _, f := range all {
		keys = slices.AppendSeq(keys, maps.Keys(f))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// mergeLayer returns what the targets have in common, and then what only some have.
func (c *converter) mergeLayer(layers each[layer], outOf int, place string) (entries []fields) {
	add := func(targets []*target, entry fields) {
		if len(targets) < outOf {
			entry["when"] = when(targets)
		}
		entries = append(entries, entry)
	}
	entryOf := func(l layer) (fields, bool) { return l.entry, true }
	values := mapEach(
		layers,
		func(l layer) (fields, bool) { value, isMap := l.entry["value"].(fields); return value, isMap },
	)
	if len(values) < len(layers) {
		all := mapEach(layers, entryOf)
		isOptional := slices.ContainsFunc(in(c, all), func(t *target) bool { return all[t]["optional"] == true })
		for _, entry := range all {
			if isOptional {
				entry["optional"] = true
			}
		}
		add(in(c, layers), c.mergeFields(all, place))
		return entries
	}
	common, rest := c.split(values, place)
	if len(common) > 0 {
		add(in(c, layers), fields{"value": common})
	}
	for len(rest) > 0 {
		value := rest[in(c, rest)[0]]
		targets := slices.DeleteFunc(in(c, rest), func(t *target) bool { return !same(rest[t], value) })
		add(targets, fields{"value": value})
		maps.DeleteFunc(rest, func(t *target, _ fields) bool { return slices.Contains(targets, t) })
	}
	return entries
}

// split returns the keys that all targets have, and each target's others.
func (c *converter) split(all each[fields], place string) (common fields, rest each[fields]) {
	common, rest = fields{}, each[fields]{}
	keep := func(t *target, key string, value any) {
		if rest[t] == nil {
			rest[t] = fields{}
		}
		rest[t][key] = value
	}
	for _, key := range keysOfAll(all) {
		values := mapEach(all, func(f fields) (any, bool) { value, has := f[key]; return value, has })
		inner := mapEach(values, func(value any) (fields, bool) { f, isMap := value.(fields); return f, isMap })
		switch {
		case len(inner) == len(all):
			var others each[fields]
			common[key], others = c.split(inner, place+"_"+key)
			for t, value := range others {
				keep(t, key, value)
			}
		case len(values) == len(all) && len(inner) == 0 && isUniform(values):
			common[key] = c.unify(values, place+"_"+key)
		default:
			for t, value := range values {
				keep(t, key, value)
			}
		}
	}
	return common, rest
}

package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	tfjson "github.com/hashicorp/terraform-json"
)

// value is a part of a change. Its marks have the shape of the data, with true at each place that they apply to.
type value struct {
	before, after                            any
	beforeSensitive, afterSensitive, unknown any
}

// diff has a line for each attribute that changes. name is that of an output, or "".
func diff(name string, change *tfjson.Change) string {
	if change.BeforeSensitive == nil && change.AfterSensitive == nil {
		return "" // before 0.15, Terraform does not say what is sensitive
	}
	var lines strings.Builder
	value{change.Before, change.After, change.BeforeSensitive, change.AfterSensitive, change.AfterUnknown}.
		write(&lines, name)
	return lines.String()
}

func (v value) write(lines *strings.Builder, path string) {
	isUnknown := isMarked(v.unknown)
	sameMarks := v.before == nil || hasMark(v.beforeSensitive) == hasMark(v.afterSensitive)
	if sameMarks && !hasMark(v.unknown) && reflect.DeepEqual(v.before, v.after) {
		return
	}
	if !isUnknown && !isMarked(v.beforeSensitive) && !isMarked(v.afterSensitive) && v.writeParts(lines, path) {
		return
	}
	// A value that is sensitive on one side may be the same on the other.
	masked := hasMark(v.beforeSensitive) || hasMark(v.afterSensitive)
	before, after := show(v.before, masked), show(v.after, masked)
	if isUnknown {
		after = "(known after apply)"
	}
	switch {
	case v.before == nil:
		fmt.Fprintf(lines, "+ %s = %s\n", path, after)
	case v.after == nil && !isUnknown:
		fmt.Fprintf(lines, "- %s = %s\n", path, before)
	default:
		fmt.Fprintf(lines, "~ %s = %s -> %s\n", path, before, after)
	}
}

// writeParts writes the entries of a map or the items of a list, and reports whether the value has any.
func (v value) writeParts(lines *strings.Builder, path string) bool {
	part := func(of func(any) any) value {
		return value{of(v.before), of(v.after), of(v.beforeSensitive), of(v.afterSensitive), of(v.unknown)}
	}
	start := lines.Len()
	if sides, ok := allAre[map[string]any](v.before, v.after, v.unknownParts()); ok {
		keys := map[string]any{}
		for _, side := range sides {
			maps.Copy(keys, side)
		}
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			part(func(data any) any { entries, _ := data.(map[string]any); return entries[key] }).
				write(lines, pathTo(path, key))
		}
	} else if sides, ok := allAre[[]any](v.before, v.after, v.unknownParts()); ok {
		for i := range max(len(sides[0]), len(sides[1]), len(sides[2])) {
			part(func(data any) any { return itemOf(data, i) }).write(lines, fmt.Sprintf("%s[%d]", path, i))
		}
	}
	return lines.Len() > start || path == ""
}

func (v value) unknownParts() any {
	if _, isWhole := v.unknown.(bool); isWhole {
		return nil
	}
	return v.unknown
}

// allAre converts values of which each is nil or a T.
func allAre[T any](values ...any) ([]T, bool) {
	converted := make([]T, len(values))
	for i, value := range values {
		var ok bool
		if converted[i], ok = value.(T); !ok && value != nil {
			return nil, false
		}
	}
	return converted, true
}

func itemOf(data any, i int) any {
	if items, _ := data.([]any); i < len(items) {
		return items[i]
	}
	return nil
}

func pathTo(path, key string) string {
	if !hclsyntax.ValidIdentifier(key) {
		return path + "[" + show(key, false) + "]"
	}
	return strings.TrimPrefix(path+"."+key, ".")
}

func isMarked(marks any) bool {
	marked, _ := marks.(bool)
	return marked
}

// hasMark reports whether marks apply to a value or to any part of it.
func hasMark(marks any) bool {
	switch marks := marks.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(marks)), hasMark)
	case []any:
		return slices.ContainsFunc(marks, hasMark)
	default:
		return isMarked(marks)
	}
}

func show(data any, masked bool) string {
	if masked {
		return "(sensitive value)"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(data) // it was decoded from JSON
	return strings.TrimSuffix(text.String(), "\n")
}

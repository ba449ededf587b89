package values

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-openapi/jsonpointer"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
)

// transform returns a copy of a tree with each leaf replaced. Paths are JSON pointers.
func transform(tree any, path string, replace func(path string, leaf any) any) any {
	switch tree := tree.(type) {
	case map[string]any:
		copied := make(map[string]any, len(tree))
		for key, item := range tree {
			copied[key] = transform(item, path+"/"+jsonpointer.Escape(key), replace)
		}
		return copied
	case []any:
		copied := make([]any, len(tree))
		for i, item := range tree {
			copied[i] = transform(item, path+"/"+strconv.Itoa(i), replace)
		}
		return copied
	default:
		return replace(path, tree)
	}
}

func walk(tree any, visit func(path string, leaf any)) {
	transform(tree, "", func(path string, leaf any) any {
		visit(path, leaf)
		return nil
	})
}

// Copy returns values that may be changed.
func Copy(values map[string]any) map[string]any {
	return Mask(values, nil)
}

// Mask returns a copy of values with what is at or under the paths masked.
func Mask(values map[string]any, paths []string) map[string]any {
	masked, _ := transform(values, "", func(path string, leaf any) any {
		if isUnder(path, paths) {
			return redact.Mask
		}
		return leaf
	}).(map[string]any)
	return masked
}

// Shown returns a copy of values for a report, with what is at or under the paths masked, and each text that is a
// secret, however short.
func Shown(values map[string]any, paths []string, secrets *redact.Redactor) any {
	return transform(secrets.Value(Mask(values, paths)), "", func(_ string, leaf any) any {
		if text, isText := leaf.(string); isText && !strings.Contains(text, redact.Mask) && secrets.Taints(text) {
			return redact.Mask
		}
		return leaf
	})
}

// Conceal calls add with what is at or under the paths.
func Conceal(values map[string]any, paths []string, add func(any)) {
	walk(values, func(path string, leaf any) {
		if isUnder(path, paths) {
			add(leaf)
		}
	})
}

func isUnder(path string, parents []string) bool {
	return slices.ContainsFunc(parents, func(parent string) bool { return strings.HasPrefix(path+"/", parent+"/") })
}

// WithoutNulls returns a copy of values without the keys that are null.
func WithoutNulls(values map[string]any) map[string]any {
	copied := map[string]any{}
	for key, value := range values {
		if nested, isMap := value.(map[string]any); isMap {
			copied[key] = WithoutNulls(nested)
		} else if value != nil {
			copied[key] = value
		}
	}
	return copied
}

// At returns the value at a path of keys.
func At(values map[string]any, path []string) (value any, found bool) {
	value = values
	for _, key := range path {
		parent, _ := value.(map[string]any)
		if value, found = parent[key]; !found {
			return nil, false
		}
	}
	return value, true
}

// Leaves returns the scalars in a tree.
func Leaves(tree any) (leaves []any) {
	walk(tree, func(_ string, leaf any) { leaves = append(leaves, leaf) })
	return leaves
}

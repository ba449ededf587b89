package object

import (
	"encoding/json"
	"strings"
)

// WithGoNumbers makes each json.Number in a tree an int64 or a float64, in place, as Kubernetes' decoder would.
// But an integer that would lose digits stays.
func WithGoNumbers(tree any) any {
	switch tree := tree.(type) {
	case map[string]any:
		for key, item := range tree {
			tree[key] = WithGoNumbers(item)
		}
	case []any:
		for i, item := range tree {
			tree[i] = WithGoNumbers(item)
		}
	case json.Number:
		if whole, err := tree.Int64(); err == nil {
			return whole
		}
		if fraction, err := tree.Float64(); err == nil && strings.ContainsAny(tree.String(), ".eE") {
			return fraction
		}
	}
	return tree
}

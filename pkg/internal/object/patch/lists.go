package patch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/openapi"
)

// unset stands for a further key that an item lacks, such as a port's protocol. Kustomize ignores a patch of an item
// if only one of the two has that key.
const unset = standIn + "unset"

// prepareLists completes the keys of the items that are to be merged, and refuses the merges in which Kustomize
// would lose items without a word. It changes both of its trees.
func prepareLists(patch, target any, schema *openapi.ResourceSchema, path string) error {
	if schema == nil {
		return nil
	}
	switch patch := patch.(type) {
	case map[string]any:
		fields, _ := target.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(patch)) {
			if err := prepareLists(patch[key], fields[key], schema.Field(key), path+"."+key); err != nil {
				return err
			}
		}
	case []any:
		items, _ := target.([]any)
		if strategy, keys := schema.PatchStrategyAndKeyList(); strings.Contains(strategy, "merge") && len(keys) > 0 {
			return prepareItems(patch, mapsIn(items), keys, schema.Elements(), path)
		}
	}
	return nil
}

func mapsIn(items []any) []map[string]any {
	found := make([]map[string]any, len(items))
	for i, item := range items {
		if found[i], _ = item.(map[string]any); found[i] == nil {
			found[i] = map[string]any{}
		}
	}
	return found
}

func prepareItems(
	items []any,
	targets []map[string]any,
	keys []string,
	schema *openapi.ResourceSchema,
	path string,
) error {
	patches, first := mapsIn(items), keys[0]
	if slices.ContainsFunc(patches, func(item map[string]any) bool { return len(item) == 1 && item[directive] != nil }) {
		return nil // It is about the list as a whole.
	}
	// Kustomize goes by the first key alone if no item has another, and then orders the items in another way.
	if !slices.ContainsFunc(slices.Concat(patches, targets), func(item map[string]any) bool {
		return slices.ContainsFunc(keys[1:], func(key string) bool { return item[key] != nil })
	}) {
		keys = keys[:1]
	}
	byKeys := map[string]map[string]any{}
	for _, target := range targets {
		for _, key := range keys[1:] {
			target[key] = cmp.Or(textOf(target[key]), unset)
		}
		if byKeys[identityOf(target, keys)] != nil {
			return fmt.Errorf("two of its %s have the same %s, so they cannot be merged; use a JSON patch", path[1:], first)
		}
		byKeys[identityOf(target, keys)] = target
	}
	for _, patch := range patches {
		if patch[first] == nil {
			return fmt.Errorf("each item of %s needs its %s, by which the list is merged", path[1:], first)
		}
		candidates := slices.DeleteFunc(slices.Clone(targets), func(target map[string]any) bool {
			return textOf(target[first]) != textOf(patch[first])
		})
		for _, key := range keys[1:] {
			completeKey(key, patch, candidates)
		}
		if err := prepareLists(patch, byKeys[identityOf(patch, keys)], schema, path+"[]"); err != nil {
			return err
		}
	}
	return nil
}

// completeKey makes a patch's item agree on a further key with the one that it means, among those with its first key.
func completeKey(key string, patch map[string]any, candidates []map[string]any) {
	const byDefault = "TCP"
	if patch[key] == nil && len(candidates) == 1 {
		patch[key] = candidates[0][key]
	}
	for _, candidate := range candidates {
		if patch[key] == nil && candidate[key] == byDefault {
			patch[key] = byDefault
		} else if patch[key] == byDefault && candidate[key] == unset {
			candidate[key] = byDefault
		}
	}
	patch[key] = cmp.Or(textOf(patch[key]), unset)
}

func identityOf(item map[string]any, keys []string) (identity string) {
	for _, key := range keys {
		identity += textOf(item[key]) + "\n"
	}
	return identity
}

func textOf(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

package patch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// directive is the key by which a strategic merge patch deletes or replaces.
const directive = "$patch"

func checkMerge(content map[string]any) error {
	if metadata, found := content["metadata"]; found {
		if _, isMap := metadata.(map[string]any); !isMap {
			return errors.New("the patch's metadata must be a map")
		}
	}
	if content["op"] != nil && content["path"] != nil {
		return errors.New("a JSON patch is a list, even of one operation")
	}
	for _, unknown := range []string{"$retainKeys", "$setElementOrder", "$deleteFromPrimitiveList"} {
		if hasKey(content, unknown) {
			return fmt.Errorf("%s is unknown to Kustomize; use $patch: replace, or a JSON patch", unknown)
		}
	}
	return nil
}

// hasKey reports whether a map in a tree has a directive, alone or followed by a slash and a field.
func hasKey(tree any, wanted string) bool {
	switch tree := tree.(type) {
	case []any:
		return slices.ContainsFunc(tree, func(item any) bool { return hasKey(item, wanted) })
	case map[string]any:
		for key, value := range tree {
			if key == wanted || strings.HasPrefix(key, wanted+"/") || hasKey(value, wanted) {
				return true
			}
		}
	}
	return false
}

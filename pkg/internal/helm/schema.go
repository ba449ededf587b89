package helm

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// HasRemoteSchema reports whether Helm may download a schema to check the values of a chart or of a subchart.
func HasRemoteSchema(loaded *Chart) bool {
	var schema any
	_ = json.Unmarshal(loaded.Schema, &schema) // Helm reports one that is not JSON.
	return refersToURL(schema, false) || slices.ContainsFunc(loaded.Dependencies(), HasRemoteSchema)
}

// refersToURL is told whether relative references start at a URL.
func refersToURL(schema any, baseIsURL bool) bool {
	parts, _ := schema.([]any)
	if fields, isMap := schema.(map[string]any); isMap {
		text := func(key string) string {
			value, _ := fields[key].(string)
			return strings.ToLower(value)
		}
		isURL := func(key string) bool { return strings.HasPrefix(text(key), "http") }
		baseIsURL = baseIsURL || isURL("$id") || isURL("id")
		for _, key := range []string{"$ref", "$dynamicRef", "$recursiveRef"} {
			if isURL(key) || (baseIsURL && text(key) != "" && text(key)[0] != '#') {
				return true
			}
		}
		// The validator has the drafts built in.
		if isURL("$schema") && !strings.Contains(text("$schema"), "://json-schema.org/") {
			return true
		}
		parts = slices.Collect(maps.Values(fields))
	}
	return slices.ContainsFunc(parts, func(part any) bool { return refersToURL(part, baseIsURL) })
}

package unused

import (
	"slices"
	"strings"

	"github.com/go-openapi/jsonpointer"
)

// mostReferences bounds the depth of a schema's definitions, each of which may use the next many times.
const mostReferences = 6

// addSchema adds the properties of a part of a JSON schema. following holds the references that have led to it.
func (k *key) addSchema(part any, whole map[string]any, following []string) {
	schema, _ := part.(map[string]any)
	properties, _ := schema["properties"].(map[string]any)
	for name, property := range properties {
		k.declare(name).addSchema(property, whole, following)
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		alternatives, _ := schema[keyword].([]any)
		for _, alternative := range alternatives {
			k.addSchema(alternative, whole, following)
		}
	}
	for _, keyword := range []string{"then", "else"} {
		if branch, found := schema[keyword]; found {
			k.addSchema(branch, whole, following)
		}
	}
	reference, _ := schema["$ref"].(string)
	path, isLocal := strings.CutPrefix(reference, "#")
	if !isLocal || len(following) == mostReferences || slices.Contains(following, reference) {
		return
	}
	if pointer, err := jsonpointer.New(path); err == nil {
		target, _, _ := pointer.Get(whole) // One that leads nowhere declares nothing.
		k.addSchema(target, whole, append(slices.Clip(following), reference))
	}
}

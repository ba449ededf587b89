package spec

import (
	"bytes"
	"encoding/json"
	"os"
	"reflect"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/generated"
)

// schemaOf returns the JSON Schema of a field's type. Wherever it is not text, a reference may stand instead.
func schemaOf(field reflect.Type) map[string]any {
	orReference := func(kinds ...string) map[string]any {
		return map[string]any{"type": append(kinds, "string", "null"), "pattern": `^\$\{(var|step|environment|each|self)\.`}
	}
	schema := orReference("object")
	switch kind := field.Kind(); {
	case field == reflect.TypeFor[Duration]():
		return map[string]any{"type": []string{"string", "number"}}
	case kind == reflect.Pointer:
		return schemaOf(field.Elem())
	case kind == reflect.Interface:
		return map[string]any{}
	case kind == reflect.String:
		return map[string]any{"type": []string{"string", "number", "boolean"}}
	case kind == reflect.Bool:
		return orReference("boolean")
	case kind == reflect.Int:
		return orReference("integer")
	case kind == reflect.Slice:
		schema = orReference("array")
		schema["items"] = schemaOf(field.Elem())
	case kind == reflect.Map:
		schema["additionalProperties"] = schemaOf(field.Elem())
	default:
		properties := map[string]any{}
		for _, setting := range settings.Of(field) {
			property := schemaOf(setting.Type)
			if property["description"] = setting.Help; setting.Default != "" {
				var value any
				_ = yaml.Unmarshal([]byte(setting.Default), &value)
				property["default"] = value
			}
			properties[setting.Key] = property
		}
		schema["properties"], schema["additionalProperties"] = properties, false
		if field.Field(0).Tag.Get("short") == "true" {
			delete(schema, "pattern")
		}
	}
	return schema
}

func TestGeneratedSchema(t *testing.T) {
	schema := schemaOf(reflect.TypeFor[Bootstrap]())
	schema["$schema"], schema["title"] = "http://json-schema.org/draft-07/schema#", "kubectl bootstrap file"
	// An included file needs no head.
	schema["dependencies"] = map[string][]string{"apiVersion": {"kind"}, "kind": {"apiVersion"}}
	schema["patternProperties"] = map[string]any{"^x-": true, `^\$schema$`: true}
	text, err := json.MarshalIndent(schema, "", " ")
	require.NoError(t, err)
	generated.Check(t, "../../docs/bootstrap.schema.json", string(text)+"\n")

	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", document))
	compiled, err := compiler.Compile("schema.json")
	require.NoError(t, err)
	validate := func(text string) error {
		var file any
		require.NoError(t, yaml.Unmarshal([]byte(text), &file))
		return compiled.Validate(file)
	}
	assert.NoError(t, validate(sample))
	for _, name := range []string{"bootstrap.yaml", "teams/tenants.yaml", "modules/site.yaml"} {
		example, err := os.ReadFile("../../examples/platform/" + name)
		require.NoError(t, err)
		assert.NoError(t, validate(string(example)), name)
	}
	assert.ErrorContains(t, validate(head+"steps: [{name: a, release: {atomik: true}}]"), "atomik")
	assert.ErrorContains(t, validate(head+"steps: [{name: a, wait: maybe}]"), "wait")
}

package helm

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHasRemoteSchema(t *testing.T) {
	for schema, want := range map[string]bool{
		``: false,
		`{"$schema": "https://json-schema.org/draft-07/schema#", "$id": "https://a.example", "$ref": "#/a"}`: false,
		`{"properties": {"a": {"$ref": "other.json", "description": "https://a.example"}}}`:                  false,
		`{"properties": {"a": {"anyOf": [{"$ref": "https://a.example/a.json"}]}}}`:                           true,
		`{"$id": "https://a.example/a.json", "items": {"$ref": "other.json"}}`:                               true,
		`{"$schema": "https://a.example/meta.json"}`:                                                         true,
	} {
		parent := &Chart{}
		parent.AddDependency(&Chart{Schema: []byte(schema)})
		assert.Equal(t, want, HasRemoteSchema(parent), schema)
	}
}

package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

func parse(t *testing.T, kind, fields string) *object.Object {
	t.Helper()
	objects, err := object.ParseStored("test", []byte("{apiVersion: v1, kind: "+kind+", metadata: {name: a}, "+fields+"}"))
	require.NoError(t, err)
	return objects[0]
}

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		input, live string
		contains    bool
		differences []difference
	}{
		{input: "a: 1", live: "a: 1, defaulted: 2", contains: true},
		{input: "a: [{name: x}]", live: "a: [{name: x, defaulted: 1}]", contains: true},
		{input: "a: {}", live: "a: {filled: 1}", contains: true},
		{input: "a: {}", live: "b: 1"},
		{input: "a: null", live: "b: 1"},
		{input: "a: false", live: "b: 1"},
		{input: "a: 1000m", live: "a: '1'"},
		{input: "a: 0.5", live: "a: 500m"},
		{input: "a: 1h", live: "a: 1h0m0s"},
		{input: "a: [x]", live: "a: [injected, x]"},
		{input: "a: 0", live: "a: 5", differences: []difference{{"/a", int64(5)}}},
		{input: "a: {b: 1, c: 2}", live: "b: 1", differences: []difference{{"/a", nil}}},
		{input: "a/b: [x, z]", live: "a/b: [x]", differences: []difference{{"/a~1b/1", nil}}},
		{input: "a: [{k: x, v: 1}]", live: "a: [{k: z, v: 3}, {k: x, v: 2}]", differences: []difference{{
			"/a/0/v",
			int64(2),
		}}},
	} {
		input, live := parse(t, "Pod", c.input).Object, parse(t, "Pod", c.live).Object
		assert.Equal(t, c.contains, contains(input, live), "%s in %s", c.input, c.live)
		assert.Equal(t, c.differences, differences(input, live, ""), "%s in %s", c.input, c.live)
	}
}

func TestNormalize(t *testing.T) {
	input := parse(t, "Secret", "type: null, data: {a: YQ==, b: Yg==}, stringData: {a: x, empty: null}, status: {}")
	assert.Equal(t, parse(t, "Secret", "data: {a: eA==, b: Yg==, empty: ''}"), normalize(input, true))
}

func TestNormalizeKeepsAnnotationsBesideOneOfTheWrongType(t *testing.T) {
	stored := parse(t, "Pod", "")
	stored.Object["metadata"] = map[string]any{
		"annotations": map[string]any{"verify": true, "helm.sh/resource-policy": "keep"},
	}
	assert.Equal(t, stored, normalize(stored, true))
}

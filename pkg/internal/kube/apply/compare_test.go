package apply

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
)

func parse(t *testing.T, kind, fields string) *object.Object {
	t.Helper()
	objects, err := object.Parse("test", []byte("{apiVersion: v1, kind: "+kind+", metadata: {name: a}, "+fields+"}"))
	require.NoError(t, err)
	return objects[0]
}

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		desired, live string
		want          likeness
	}{
		{"a: 1", "a: 1, defaulted: 2", same},
		{"a: null, b: {}, c: []", "a: 1", same},
		{"a: [{name: x}]", "a: [{name: x, defaulted: 1}]", same},
		{"a: false", "b: 1", unsure},
		{"a: 1000m", "a: '1'", unsure},
		{"a: 0.5", "a: 500m", unsure},
		{"a: ''", "a: allocated", unsure},
		{"a: [x]", "a: [injected, x]", unsure},
		{"a: 0", "a: 5", different},
		{"a: {b: 1}", "a: text", different},
		{"a: [x, z]", "a: [x]", different},
	} {
		assert.Equal(t, c.want, compare(parse(t, "Pod", c.desired).Object, parse(t, "Pod", c.live).Object), "%s against %s", c.desired, c.live)
	}
}

func TestNormalize(t *testing.T) {
	assert.Equal(t, parse(t, "Secret", "data: {a: eA==, b: Yg==, empty: ''}"), Normalize(parse(t, "Secret", "type: null, data: {a: YQ==, b: Yg==}, stringData: {a: x, empty: null}, status: {}")))
}

func TestKeepLive(t *testing.T) {
	for path, want := range map[string]string{
		"/spec/a~1b":      "spec: {a/b: live, list: [ours], onlyOurs: 1}",
		"/spec/list/0":    "spec: {a/b: ours, list: [live], onlyOurs: 1}",
		"/spec/onlyOurs":  "spec: {a/b: ours, list: [ours]}",
		"/spec/no/parent": "spec: {a/b: ours, list: [ours], onlyOurs: 1}",
	} {
		desired := parse(t, "Pod", "spec: {a/b: ours, list: [ours], onlyOurs: 1}")
		keepLive(desired, parse(t, "Pod", "spec: {a/b: live, list: [live]}"), path)
		assert.Equal(t, parse(t, "Pod", want), desired, path)
	}
}

package values

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

func TestLocate(t *testing.T) {
	files := map[string]string{
		"a.yaml": "map:\n  first: 1\n  both: 1\nholder:\n  inner: &anchor {merged: 1}\nuser:\n  <<: *anchor\ncopy: *anchor\n",
		"b.yaml": "# A comment.\nmap:\n  both: 2\ntwice: 1\n---\ntwice: 2\n",
	}
	from := Sources{
		Read:  func(_ context.Context, name string) ([]byte, error) { return []byte(files[name]), nil },
		Run:   func(context.Context, []string) ([]byte, error) { return []byte("\nprinted: 1"), nil },
		Flags: Flags{Set: []string{"map.flag=1"}, JSON: []string{`{"json": 1}`}},
	}
	settings := spec.Release{
		ValuesFiles: []string{"a.yaml"},
		ValuesFrom: []spec.ValuesSource{
			{File: "b.yaml"}, {Command: []string{"print"}}, {Value: map[string]any{"layer": 1}},
		},
		Values:       map[string]any{"inline": 1},
		Set:          []spec.Value{{Name: "one"}, {Name: "map.set"}},
		SetList:      []spec.ListValue{{Name: "list"}},
		SetSensitive: []spec.Value{{Name: "items[0].secret"}},
	}
	merged, err := Merge(t.Context(), settings, from, &redact.Redactor{}, FirstDocument)
	require.NoError(t, err)
	for path, want := range map[string]yamlfile.Key{
		"map.first": {Place: "a.yaml:2"}, "map.both": {Place: "b.yaml:3"}, "twice": {Place: "b.yaml:4"},
		"holder": {Place: "a.yaml:4", HasAnchor: true}, "user.merged": {Place: "a.yaml:5"}, "copy": {Place: "a.yaml:8"},
		"printed": {Place: "the output of print:2"}, "layer": {Place: "valuesFrom[2].value"}, "inline": {Place: "values"},
		"map.flag": {Place: "--set"}, "json": {Place: "--set-json"}, "map.set": {Place: "set[1]"},
		"list": {Place: "setList[0]"}, "items": {Place: "setSensitive[0]"}, "absent": {},
	} {
		key, found := merged.Locate(strings.Split(path, "."))
		assert.Equal(t, want, key, path)
		assert.Equal(t, want.Place != "", found, path)
	}

	merged, err = Merge(t.Context(), settings, from, &redact.Redactor{}, AllDocuments)
	require.NoError(t, err)
	key, _ := merged.Locate([]string{"twice"})
	assert.Equal(t, "b.yaml:6", key.Place)
}

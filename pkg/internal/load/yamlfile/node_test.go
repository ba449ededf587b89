package yamlfile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMergedFilesKeepTheirPlaces(t *testing.T) {
	parsed := func(file File, text string) *Node {
		root, mistakes, err := Parse(file, []byte(text))
		require.NoError(t, err)
		require.Empty(t, mistakes)
		return root
	}
	type settings struct {
		Atomic bool              `json:"atomic"`
		Count  int               `json:"count"`
		Files  []string          `json:"files"`
		Labels map[string]string `json:"labels"`
	}
	base := parsed(File{Name: "base"}, "atomic: true\ncount: many\nfiles: [a, b]\nlabels: {kept: k, changed: old}")
	over := parsed(File{Name: "team/over", Dir: "team"}, "labels: {changed: new}\nfiles: [c]\natomic: false")

	var got settings
	origin, mistakes := Decode(Merge(base, nil, over), &got, nil)

	assert.Equal(t, settings{Files: []string{"c"}, Labels: map[string]string{"kept": "k", "changed": "new"}}, got)
	require.Len(t, mistakes, 1)
	assert.EqualError(t, mistakes[0], `base:2: count must be a whole number, not "many"`)
	assert.EqualError(t, origin.Errorf("labels.kept", "x"), "base:4: x")
	assert.EqualError(t, origin.Errorf("labels.changed", "x"), "team/over:1: x")
	assert.Equal(t, "team", origin.Dir("files[0]"))
	assert.Empty(t, origin.Dir("labels.kept"))

	var unchanged settings
	Decode(base, &unchanged, nil)
	assert.Equal(t, "old", unchanged.Labels["changed"], "a layer can be used again")
}

package savedplan

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The plugin has written this file. It must never be written again.
const format1 = "testdata/format1.json"

func TestFormat1OpensWhole(t *testing.T) {
	plan, err := Read(format1)
	require.NoError(t, err)
	again := filepath.Join(t.TempDir(), "plan")
	require.NoError(t, plan.Write(again))
	assert.JSONEq(t, readFile(t, format1), readFile(t, again))
	assert.Equal(t, map[string]string{"web": "1.1.0"}, plan.Resolved())
}

func TestOnlyAWholePlanIsRead(t *testing.T) {
	whole := readFile(t, format1)
	for text, want := range map[string]string{
		"":                        "is not a whole plan",
		whole[:len(whole)/2]:      "is not a whole plan",
		whole + whole:             "is not a whole plan",
		`{"password": "hunter2"}`: "is not a whole plan",
		strings.Replace(whole, `"steps": [`, `"steps": [null,`, 1): "is not a whole plan",
		strings.Replace(whole, `"format": 1`, `"format": 2`, 1):    "has the format 2, and this version reads 1",
	} {
		path := filepath.Join(t.TempDir(), "plan")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := Read(path)
		assert.ErrorContains(t, err, want)
	}
}

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

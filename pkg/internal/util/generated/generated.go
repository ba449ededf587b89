// Package generated lets a test hold a committed file to what the code says it should be.
package generated

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

// Check fails unless the file has the content. With GENERATE=true, as `make generate` sets, it writes the file first.
func Check(t *testing.T, path, content string) {
	t.Helper()
	if os.Getenv("GENERATE") == "true" {
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
	committed, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, content, string(committed), "run `make generate`")
}

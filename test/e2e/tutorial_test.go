package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The tutorial names its own namespaces, which no other test uses.
func TestTheTutorial(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	page, err := os.ReadFile(e.Path("docs/tutorial.md"))
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(filepath.Join(e.Home, "examples"), os.DirFS(e.Path("examples"))))
	plugins := t.TempDir()
	require.NoError(t, os.Symlink(e.Plugin(), filepath.Join(plugins, "kubectl-bootstrap")))
	path := strings.Replace(e.PathWith("kubectl"), "=", "="+plugins+string(os.PathListSeparator), 1)

	dir, commands := e.Home, 0
	fenced := regexp.MustCompile("(?ms)^```(yaml|console)\n(.*?)^```$")
	for _, block := range fenced.FindAllStringSubmatch(string(page), -1) {
		if block[1] == "yaml" {
			name, _, _ := strings.Cut(strings.TrimPrefix(block[2], "# "), "\n")
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(block[2]), 0o600))
			continue
		}
		for _, typed := range regexp.MustCompile(`(?m)^\$ `).Split(block[2], -1)[1:] {
			command, shown, _ := strings.Cut(typed, "\n")
			// The command's output goes to stderr, so that stdout can tell which folder it has left the shell in.
			result := e.Command("bash", "-c", "{ "+command+"; } >&2 && pwd").Dir(dir).Env(path).OK()
			dir, commands = strings.TrimSpace(result.Stdout), commands+1
			for line := range strings.Lines(shown) {
				pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(line, "\n")), `\.\.\.`, ".*")
				require.Regexp(t, "(?m)^"+pattern+"$", result.Stderr, command)
			}
		}
	}
	require.Equal(t, strings.Count(string(page), "\n$ "), commands)
}

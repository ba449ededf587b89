package lockfile

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
)

// The fixture is as the first version with a lock wrote it, and must never be written again.
func readFormat1(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("testdata/format1.lock")
	require.NoError(t, err)
	return string(text)
}

func TestFormat1OpensWhole(t *testing.T) {
	text := readFormat1(t)
	file, err := Parse(Name, []byte(text))
	require.NoError(t, err)
	var kinds []Kind
	for _, entry := range file.EntriesOf("bootstrap.yaml") {
		kinds = append(kinds, entry.Kind)
	}
	assert.Equal(t, []Kind{Chart, Git, OLM, OLM, URL, URL}, kinds)
	assert.Len(t, file.EntriesOf("renamed.yaml"), len(kinds))
	assert.Equal(t, text, string(file.Text()))
}

func TestADamagedLockIsRefused(t *testing.T) {
	text := readFormat1(t)
	_, first, _ := strings.Cut(text, "bootstrap.yaml:\n")
	first, _, _ = strings.Cut(first, "\n\n")
	for want, damaged := range map[string]string{
		"is not a lock":            "",
		"upgrade the plugin":       strings.Replace(text, "format: 1", "format: 2\nmore: x", 1),
		"merge conflict":           text + "<<<<<<< HEAD\n",
		"is locked twice":          text + strings.Replace(first, "version: 1.", "version: 2.", 1),
		"no digest of the form":    strings.Replace(text, "sha256:", "sha256:0", 1),
		"lacks its name":           strings.Replace(text, "version: 1.", "#", 1),
		`"chard" is no kind`:       strings.Replace(text, "kind: chart", "kind: chard", 1),
		`bootstrap.lock:9: unknow`: strings.Replace(text, "wanted:", "wantet:", 1),
	} {
		_, err := Parse(Name, []byte(damaged))
		assert.ErrorContains(t, err, want)
	}
}

func TestChangesToNeighboursMerge(t *testing.T) {
	dir, base := t.TempDir(), readFormat1(t)
	for name, changed := range map[string]int{"base": -1, "ours": 0, "theirs": 1} {
		file, err := Parse(Name, []byte(base))
		require.NoError(t, err)
		if changed >= 0 {
			entry := &file.Files["bootstrap.yaml"][changed]
			entry.Wanted, entry.Version, entry.Digest = name, name, Content{Data: []byte(name)}.digest()
		}
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), file.Text(), 0o600))
	}
	merge := exec.Command("git", "merge-file", "--stdout", "ours", "base", "theirs")
	merge.Dir = dir
	merged, err := merge.Output()
	require.NoError(t, err)
	assert.Regexp(t, `(?s)version: ours.*version: theirs`, string(merged))
}

func TestWhichPlaceAnEntryIsOf(t *testing.T) {
	mask := func(text string) string { return strings.ReplaceAll(text, "secret", redact.Mask) }
	locked := entryOf(OfURL("https://u:p@host/secret/a.yaml?ref=v1&token=secret"), "", mask)
	assert.NotRegexp(t, "secret|u:p|v1", locked.From)
	for address, want := range map[string]string{
		"https://host/rotated/a.yaml?ref=v1&token=rotated": "own",
		"https://host/secret/a.yaml?ref=v2&token=secret":   "mirror",
		"https://other/a.yaml":                             "mirror",
		"https://host/secret/b.yaml?ref=v1&token=secret":   "none",
	} {
		candidates, isOwn := candidatesFor(entryOf(OfURL(address), "", unmasked), []Entry{locked})
		assert.Equal(t, want == "own", isOwn, address)
		assert.Equal(t, want == "none", len(candidates) == 0, address)
	}
}

func TestNewestAfter(t *testing.T) {
	versions := []string{"v1.9.0", "v1.10.0", "v2.0.0-rc.1", "20260101", "latest"}
	for entry, want := range map[Entry]string{
		{Version: "1.2.0"}: "v1.10.0", {Version: "1.10.0"}: "", {Version: "2.0.0-beta.1"}: "",
		{Kind: Git, Wanted: "v1.9.0"}: "v1.10.0", {Kind: Git, Wanted: "main"}: "",
	} {
		assert.Equal(t, want, newestAfter(entry, versions), "%v", entry)
	}
}

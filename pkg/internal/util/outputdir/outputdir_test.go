package outputdir

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newDir(t *testing.T) Dir {
	return Dir{Path: filepath.Join(t.TempDir(), "new", "out"), Source: "one", Covers: func(string) bool { return true }}
}

func (d Dir) mustWrite(t *testing.T, files map[string]string) Result {
	t.Helper()
	result, err := d.Write(files)
	require.NoError(t, err)
	return result
}

// snapshot returns the content of each file under a folder, and "" for each subfolder and link.
func snapshot(t *testing.T, root string) map[string]string {
	t.Helper()
	all := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && entry.Type().IsRegular() {
			content, err = os.ReadFile(filepath.Join(root, name))
		}
		all[name] = string(content)
		return err
	}))
	return all
}

func TestARerunRemovesOnlyItsOwnFiles(t *testing.T) {
	d := newDir(t)
	d.mustWrite(t, map[string]string{"a/stays.yaml": "1", "a/changes.yaml": "1", "b/goes.yaml": "1", "c/goes.yaml": "1"})
	other := d
	other.Source = "two"
	other.mustWrite(t, map[string]string{"d/other.yaml": "1"})
	copied := []byte(snapshot(t, d.Path)["b/goes.yaml"])
	require.NoError(t, os.WriteFile(filepath.Join(d.Path, "b/copy.yaml"), copied, 0o600))
	require.NoError(t, os.Mkdir(filepath.Join(d.Path, "empty"), 0o700))

	assert.Equal(t, Result{Written: 1, Unchanged: 1, Removed: 2},
		d.mustWrite(t, map[string]string{"a/stays.yaml": "1", "a/changes.yaml": "2"}))
	left := snapshot(t, d.Path)
	assert.Equal(t, []string{".", "a", "a/changes.yaml", "a/stays.yaml", "b", "b/copy.yaml", "d", "d/other.yaml", "empty"},
		slices.Sorted(maps.Keys(left)))
	assert.Equal(t, d.header("a/changes.yaml")+"\n2", left["a/changes.yaml"])
}

func TestWhatIsInTheWayLeavesTheFolderAsItWas(t *testing.T) {
	for name, obstruct := range map[string]func(out, outside string) error{
		"a file of the user's": func(out, _ string) error { return os.WriteFile(out+"/b/new.yaml", []byte("mine"), 0o600) },
		"a folder":             func(out, _ string) error { return os.Mkdir(out+"/b/new.yaml", 0o700) },
		"a link to a file":     func(out, outside string) error { return os.Symlink(outside+"/file", out+"/b/new.yaml") },
		"a file for a folder":  func(out, _ string) error { return os.WriteFile(out+"/c", nil, 0o600) },
		"a link to a folder":   func(out, outside string) error { return os.Symlink(outside, out+"/c") },
	} {
		t.Run(name, func(t *testing.T) {
			d := newDir(t)
			outside := filepath.Dir(d.Path)
			d.mustWrite(t, map[string]string{"b/changes.yaml": "1", "b/goes.yaml": "1"})
			require.NoError(t, obstruct(d.Path, outside))
			before := snapshot(t, outside)
			_, err := d.Write(map[string]string{"a/new.yaml": "", "b/changes.yaml": "2", "b/new.yaml": "", "c/new.yaml": ""})
			assert.ErrorContains(t, err, "is in the way")
			assert.Equal(t, before, snapshot(t, outside))
		})
	}
}

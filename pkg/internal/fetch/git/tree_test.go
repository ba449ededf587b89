package git

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
)

func treeOf(files map[string]string) *tree {
	t := &tree{files: map[string]file{}, submodules: []string{"vendor/other"}}
	for name, content := range files {
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			t.files[name] = file{link: target}
		} else {
			t.files[name] = file{data: []byte(content)}
		}
	}
	return t
}

func TestAPathBringsOnlyWhatItNeeds(t *testing.T) {
	repository := treeOf(map[string]string{
		"secret.txt": "", "app/Chart.yaml": "dependencies: [{repository: 'file://../lib'}, {repository: 'https://x'}]",
		"app/crds": "-> ../crds", "app2/a": "", "lib/a": "", "crds/a": "", "current": "-> overlays",
		"overlays/a/kustomization.yaml": "{resources: [../../base, 'https://x/y'], components: [../b]}",
		"overlays/b/a":                  "", "overlays/c/a": "", "base/a": "", "vendor/a": "", "loop": "-> loop/x",
		"up/link": "-> ../../etc", "absolute/link": "-> /etc", "far/kustomization.yaml": "resources: [../../x]",
	})
	for path, want := range map[string]string{
		"app":        "app/Chart.yaml app/crds crds/a lib/a",
		"current/a":  "base/a current overlays/a/kustomization.yaml overlays/b/a",
		"base/a":     "base/a",
		"loop":       "form a loop",
		"vendor":     "vendor/other is a submodule",
		"up":         "outside the repository",
		"absolute":   "outside the repository",
		"far":        "outside the repository",
		"overlays/x": "it has no overlays/x",
	} {
		packed, err := repository.pack(path)
		if err != nil {
			assert.ErrorContains(t, err, want, path)
			continue
		}
		chosen, err := readTree(packed)
		require.NoError(t, err)
		assert.Equal(t, want, strings.Join(slices.Sorted(maps.Keys(chosen.files)), " "), path)
	}
}

// Lock files hold this digest, so it must never change.
func TestTheSameFilesGiveTheSameBytes(t *testing.T) {
	packed, err := treeOf(map[string]string{"a/b": "text", "a/c": "-> b", "a/" + strings.Repeat("long", 40): ""}).pack("a")
	require.NoError(t, err)
	assert.Equal(
		t,
		"sha256:f4ddc2e4c69d7248c69fa065f680224f3c3ef58e91fe070a42e0601ff3efbddf",
		fetch.File{Data: packed}.Digest(),
	)
}

func TestALinkCannotLeaveItsRepository(t *testing.T) {
	// Read as text, the second link stays inside.
	packed, err := treeOf(map[string]string{"a/b/top": "-> ../../c", "c/a": "", "a/b/up": "-> top/../.."}).pack("a")
	require.NoError(t, err)
	assert.ErrorContains(t, extract(packed, t.TempDir()), "the link a/b/up")
}

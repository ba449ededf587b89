package olm

import (
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/cache"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// realFile returns a file of a real release, from the folder that OLM_RELEASES names.
func realFile(t *testing.T, tag, name string) string {
	t.Helper()
	folder := os.Getenv("OLM_RELEASES")
	if folder == "" && os.Getenv("CI") != "true" {
		t.Skip("OLM_RELEASES names no folder of OLM's release files; see docs/development.md")
	}
	text, err := os.ReadFile(filepath.Join(folder, tag, name))
	require.NoError(t, err)
	return string(text)
}

func TestAddresses(t *testing.T) {
	const github = "https://github.com/operator-framework/operator-lifecycle-manager/releases"
	for _, test := range []struct{ location, version, want string }{
		{"", "0.28.0", github + "/download/v0.28.0/olm.yaml"},
		{"", "v0.17.0", github + "/download/v0.17.0/olm.yaml"},
		{"", "v0.16.1", github + "/download/0.16.1/olm.yaml"},
		{"https://mirror.example/olm/", "v0.28.0", "https://mirror.example/olm/v0.28.0/olm.yaml"},
		{"folder", "0.28.0", filepath.Join("folder", "v0.28.0", "olm.yaml")},
	} {
		tag, valid := tagOf(test.version)
		require.True(t, valid)
		assert.Equal(t, test.want, mirror{location: test.location}.address(tag, olmFile))
	}
	assert.Equal(t, github+"/latest/download/olm.yaml", mirror{}.address(latest, olmFile))
}

func TestLatestInAFolderGoesByVersion(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"v0.100.0", "v0.28.0", "0.16.1", "notes"} {
		require.NoError(t, os.Mkdir(filepath.Join(folder, name), 0o700))
	}
	assert.Equal(t, "v0.100.0", mirror{location: folder}.latestTag())
}

func TestOnlyCompleteDownloadsAreCached(t *testing.T) {
	t.Setenv(cache.DirVariable, t.TempDir())
	good := realFile(t, "v0.26.0", olmFile)
	var files sync.Map
	files.Store("/v0.26.0/crds.yaml", realFile(t, "v0.26.0", crdsFile))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if text, found := files.Load(r.URL.Path); found {
			_, _ = io.WriteString(w, text.(string))
		} else {
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	source := mirror{location: server.URL, needsCatalog: true}

	_, err := source.release(t.Context(), "0.26.0")
	require.ErrorContains(t, err, "OLM v0.26.0 was not found")
	for want, text := range map[string]string{
		"it is a web page":       "<!DOCTYPE html><title>Sign in</title>",
		"has no kind":            `{"message": "rate limit exceeded"}`,
		"it has no":              "",
		"it breaks off":          good[:strings.LastIndex(good, "  image:")],
		"its version is v0.28.0": realFile(t, "v0.28.0", olmFile),
	} {
		files.Store("/v0.26.0/olm.yaml", text)
		_, err := source.release(t.Context(), "0.26.0")
		require.ErrorContains(t, err, want)
		_, cached := cache.OLM.Get(server.URL + "/v0.26.0/olm.yaml")
		require.False(t, cached, want)
	}

	files.Store("/v0.26.0/olm.yaml", good)
	files.Store("/latest/olm.yaml", good)
	for _, version := range []string{latest, "v0.26.0"} {
		loaded, err := source.release(t.Context(), version)
		require.NoError(t, err)
		assert.Equal(t, "v0.26.0", loaded.version)
	}

	files.Clear()
	loaded, err := source.release(t.Context(), "0.26.0")
	require.NoError(t, err)
	assert.Len(t, loaded.objects, 22)
	_, err = source.release(t.Context(), latest)
	assert.Error(t, err, "what latest means is never cached")
}

// Only the last object's optional fields can go unnoticed, and only if the cut is at a line's end.
func TestAFileThatBreaksOffIsRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, test := range map[string]struct {
		optional string
		cuts     int
	}{olmFile: {"  displayName: Community Operators", 300}, crdsFile: {"status: {}", 3}} {
		text := realFile(t, "v0.28.0", name)
		needed := strings.LastIndex(text, test.optional)
		cuts := []int{needed - 1, needed - 5, needed - 30}
		for range test.cuts {
			cuts = append(cuts, random.IntN(needed))
		}
		for _, cut := range cuts {
			_, err := mirror{needsCatalog: true}.parse(t.Context(), "v0.28.0", name, []byte(text[:cut]))
			assert.Error(t, err, "%s cut after %q", name, text[max(0, cut-60):cut])
		}
	}
}

func TestTheFixedNamesCoverEveryRelease(t *testing.T) {
	for _, tag := range []string{"v0.26.0", "v0.27.0", "v0.28.0"} {
		objects, err := object.Parse(tag, []byte(realFile(t, tag, crdsFile)+realFile(t, tag, olmFile)))
		require.NoError(t, err)
		assert.ElementsMatch(t, object.RefsOf(objects), append(essentials(), extras()...), tag)
	}
}

package bundle

import (
	"bytes"
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"oras.land/oras-go/v2/content/oci"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
)

func TestImagesKeepTheirDigestsAndShareLayers(t *testing.T) {
	n := newNetwork(t)
	base, index := newImage(), newIndex("amd64", "arm64")
	derived := must(mutate.AppendLayers(base, must(newImage().Layers())[0]))
	n.put("docker.io/library/base:1", base)
	n.put("a.example:5000/team/derived:2", derived)
	n.put("a.example:5000/both:3", index)
	path := create(t, n.contents("docker.io/library/base:1", "a.example:5000/team/derived:2", "a.example:5000/both:3"))
	shared := must(must(base.Layers())[0].Digest())
	assert.Len(t, n.sent("GET", shared.String()), 1)

	// Another library reads it as the OCI layout that it is.
	layout, err := oci.NewFromTar(t.Context(), path)
	require.NoError(t, err)
	assert.Equal(
		t,
		must(index.Digest()).String(),
		must(layout.Resolve(t.Context(), "a.example:5000/both:3")).Digest.String(),
	)

	mirrors, err := open(t, path).Push(t.Context(), "in.example/p", n.access())
	require.NoError(t, err)
	assert.Equal(t, images.Mirrors{"docker.io": "in.example/p/docker.io", "a.example:5000": "in.example/p/a.example-5000"},
		mirrors)
	assert.Equal(t, must(base.Digest()), n.get(mirrors.Image("base:1")).Digest)
	assert.Equal(t, must(index.Digest()), n.get(mirrors.Image("a.example:5000/both:3")).Digest)
	assert.NoError(t, validate.Image(must(n.get(mirrors.Image("a.example:5000/team/derived:2")).Image())))

	n.sent()
	_, err = open(t, path).Push(t.Context(), "in.example/p", n.access())
	require.NoError(t, err)
	assert.Empty(t, n.sent("P", "T https://"), "a second push sends nothing")
}

func TestPlatformsNarrowAllButWhatIsPinned(t *testing.T) {
	n := newNetwork(t)
	index := newIndex("amd64", "arm64")
	n.put("a.example/app:1", index)
	pinned := "a.example/app:1@" + must(index.Digest()).String()
	contents := n.contents("a.example/app:1")
	contents.Platforms = []v1.Platform{{OS: "linux", Architecture: "arm64", Variant: "v8"}}
	entries := must(index.IndexManifest()).Manifests
	assert.Error(t, open(t, create(t, contents)).has(entries[0]))

	contents.Images = append(contents.Images, Image{Name: pinned})
	mirrors, err := open(t, create(t, contents)).Push(t.Context(), "in.example", n.access())
	require.NoError(t, err)
	assert.Equal(
		t,
		entries[2:],
		must(must(n.get(mirrors.Image("a.example/app:1")).ImageIndex()).IndexManifest()).Manifests,
	)
	assert.Equal(t, entries, must(must(n.get(mirrors.Image(pinned)).ImageIndex()).IndexManifest()).Manifests)

	n.put("a.example/one:1", must(mutate.ConfigFile(newImage(), &v1.ConfigFile{OS: "linux", Architecture: "amd64"})))
	contents = n.contents("a.example/app:1", "a.example/one:1", "a.example/none:1")
	contents.Platforms = []v1.Platform{{OS: "linux", Architecture: "s390x"}}
	_, err = Create(t.Context(), filepath.Join(t.TempDir(), "bundle.tar"), contents)
	assert.ErrorContains(
		t,
		err,
		`app:1: it is for none of the chosen platforms, and only for ["linux/amd64" "linux/arm64"]`,
	)
	assert.ErrorContains(t, err, `one:1: it is for none of the chosen platforms, and only for ["linux/amd64"]`)
	assert.ErrorContains(t, err, "a.example/none:1: ")
}

func TestCreateGoesOnFromWhatHasArrived(t *testing.T) {
	n := newNetwork(t)
	first, second := newImage(), newImage()
	n.put("a.example/a:1", first)
	n.put("a.example/b:1", second)
	contents := n.contents("a.example/b:1", "a.example/a:1")
	whole := must(os.ReadFile(create(t, contents)))

	broken := must(must(second.Layers())[1].Digest()).String()
	n.intercept = func(reply http.ResponseWriter, request *http.Request) bool {
		if strings.HasSuffix(request.URL.Path, broken) {
			_, _ = reply.Write([]byte("the start"))
			return true
		}
		return false
	}
	n.sent()
	path := filepath.Join(t.TempDir(), "bundle.tar")
	_, err := Create(t.Context(), path, contents)
	require.ErrorContains(t, err, "pulling a.example/b:1")
	assert.Len(t, n.sent(broken), attempts)
	assert.NoFileExists(t, path)

	// The first layer has been damaged since, and something is left after the end.
	partial := must(os.ReadFile(path + partialSuffix))
	partial[blockSize]++
	require.NoError(t, os.WriteFile(path+partialSuffix, append(partial, bytes.Repeat([]byte("x"), len(whole))...), 0o600))
	n.intercept = nil
	_, err = Create(t.Context(), path, contents)
	require.NoError(t, err)
	assert.Len(t, n.sent("/a/blobs/"), 1)
	assert.True(t, bytes.Equal(whole, must(os.ReadFile(path))))
	assert.NoFileExists(t, path+partialSuffix)
}

func TestCreateReplacesOnlyABundle(t *testing.T) {
	contents := newNetwork(t).contents()
	path := create(t, contents)
	_, err := Create(t.Context(), path, contents)
	require.NoError(t, err)

	require.NoError(t, os.WriteFile(path, []byte("steps: []"), 0o600))
	_, err = Create(t.Context(), path, contents)
	assert.ErrorContains(t, err, "exists and is not a whole bundle")
	assert.Equal(t, "steps: []", string(must(os.ReadFile(path))))
}

func TestLoginsAreSentOnlyOverTLSAndNeverStored(t *testing.T) {
	n := newNetwork(t)
	n.put("docker.io/library/a:1", newImage())
	n.intercept = func(reply http.ResponseWriter, request *http.Request) bool {
		if _, password, _ := request.BasicAuth(); password == "hunter2" {
			return false
		}
		reply.Header().Set("WWW-Authenticate", `Basic realm="a"`)
		reply.WriteHeader(http.StatusUnauthorized)
		return true
	}
	contents := n.contents("docker.io/library/a:1")
	_, err := Create(t.Context(), filepath.Join(t.TempDir(), "bundle.tar"), contents)
	require.ErrorContains(t, err, `"docker login"`)

	contents.Registries.Login = auth.StaticCredential("docker.io", auth.Credential{Username: "me", Password: "hunter2"})
	path := create(t, contents)
	assert.NotContains(t, string(must(os.ReadFile(path))), "hunter2")

	access := Registries{
		Transport: withoutTLS{n},
		Login: func(context.Context, string) (auth.Credential, error) {
			return auth.Credential{Username: "me", Password: "hunter2"}, nil
		},
	}
	n.sent()
	_, err = open(t, path).Push(t.Context(), "10.0.0.1:5000", access)
	require.ErrorContains(t, err, "--plain-http")
	assert.Empty(t, n.sent())
	access.PlainHTTP = true
	_, err = open(t, path).Push(t.Context(), "10.0.0.1:5000", access)
	assert.NoError(t, err)
}

// withoutTLS is a network whose registries speak plain HTTP only.
type withoutTLS struct{ *network }

func (n withoutTLS) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == "https" {
		return nil, http.ErrSchemeMismatch
	}
	return n.network.RoundTrip(request)
}

func TestDestinations(t *testing.T) {
	hub := images.Mirror{From: "docker.io", To: "in.example/hub"}
	elsewhere := images.Mirror{From: "quay.io", To: "in.example.org/quay"}
	pin := "@" + digestOf("old")
	found, err := destinations([]Image{
		{Name: "docker.io/a/b:1" + pin, Mirrors: []images.Mirror{hub}},
		{Name: "docker.io/a/b:1", Mirrors: []images.Mirror{hub}},
		{Name: "docker.io/a/c:1" + pin},
		{Name: "quay.io/d:1", Mirrors: []images.Mirror{elsewhere}},
		{Name: "[fd00::1]:5000/e:1"},
	}, "in.example")
	require.NoError(t, err)
	var names []string
	for _, one := range found {
		names = append(names, one.ref.String())
	}
	assert.Equal(t, []string{
		"in.example/hub/a/b" + pin, "in.example/hub/a/b:1", "in.example/hub/a/c:1" + pin, "in.example/quay.io/d:1",
		"in.example/fd00-1-5000/e:1",
	}, names)

	_, err = destinations([]Image{
		{Name: "a.io/x:1", Manifest: describe("", []byte("a")), Mirrors: []images.Mirror{{From: "a.io", To: "in.example"}}},
		{Name: "b.io/x:1", Manifest: describe("", []byte("b")), Mirrors: []images.Mirror{{From: "b.io", To: "in.example"}}},
	}, "in.example")
	assert.ErrorContains(t, err, "both a.io/x:1 and b.io/x:1 at in.example/x:1")
}

package bundle

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/require"
	"oras.land/oras-go/v2/registry/remote/auth"
)

// network is a transport on which every host is a registry in memory. It opens no socket.
type network struct {
	t *testing.T

	mutex      sync.Mutex
	registries map[string]http.Handler
	requests   []string
	// intercept, if set, may answer in a registry's place.
	intercept func(http.ResponseWriter, *http.Request) (answered bool)
}

func newNetwork(t *testing.T) *network { return &network{t: t, registries: map[string]http.Handler{}} }

func (n *network) RoundTrip(request *http.Request) (*http.Response, error) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	host, reply := request.URL.Host, httptest.NewRecorder()
	if n.registries[host] == nil {
		n.registries[host] = registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	}
	n.requests = append(n.requests, request.Method+" "+request.URL.String())
	served := request.Clone(request.Context())
	if served.Body == nil {
		served.Body = http.NoBody
	}
	if n.intercept == nil || !n.intercept(reply, served) {
		n.registries[host].ServeHTTP(reply, served)
	}
	result := reply.Result()
	result.Request = request
	return result, nil
}

// sent returns the requests since the last call that have all the texts.
func (n *network) sent(texts ...string) (found []string) {
	for _, request := range n.requests {
		has := true
		for _, text := range texts {
			has = has && strings.Contains(request, text)
		}
		if has {
			found = append(found, request)
		}
	}
	n.requests = nil
	return found
}

func (n *network) access() Registries {
	return Registries{Transport: n, Login: func(context.Context, string) (auth.Credential, error) {
		return auth.EmptyCredential, nil
	}}
}

func (n *network) put(ref string, content remote.Taggable) {
	n.t.Helper()
	require.NoError(n.t, remote.Push(must(name.ParseReference(ref)), content, remote.WithTransport(n)))
}

func (n *network) get(ref string) *remote.Descriptor {
	n.t.Helper()
	found, err := remote.Get(must(name.ParseReference(ref)), remote.WithTransport(n))
	require.NoError(n.t, err)
	return found
}

const lockText = "the lock\n"

// contents has one source, and the named images.
func (n *network) contents(names ...string) Contents {
	contents := Contents{
		Lock: []byte(lockText), Sources: map[string][]byte{digestOf("a chart"): []byte("a chart")}, Registries: n.access(),
	}
	for _, name := range names {
		contents.Images = append(contents.Images, Image{Name: name})
	}
	return contents
}

func create(t *testing.T, contents Contents) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "bundle.tar")
	_, err := Create(t.Context(), path, contents)
	require.NoError(t, err)
	return path
}

func open(t *testing.T, path string) *Bundle {
	t.Helper()
	opened, err := Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = opened.Close() })
	return opened
}

func digestOf(text string) string { return describe("", []byte(text)).Digest.String() }

func newImage() v1.Image { return must(random.Image(700, 2)) }

// newIndex has an image and an attestation for each architecture.
func newIndex(architectures ...string) v1.ImageIndex {
	var index v1.ImageIndex = empty.Index
	for _, architecture := range architectures {
		image := newImage()
		index = mutate.AppendManifests(index,
			mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{
				Platform: &v1.Platform{OS: "linux", Architecture: architecture},
			}},
			mutate.IndexAddendum{Add: newImage(), Descriptor: v1.Descriptor{
				Platform:    &v1.Platform{OS: "unknown", Architecture: "unknown"},
				Annotations: map[string]string{attestationOf: must(image.Digest()).String()},
			}})
	}
	return index
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

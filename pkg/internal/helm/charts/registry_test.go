package charts

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	helmregistry "helm.sh/helm/v3/pkg/registry"
)

// newRegistry serves the chart web: 1.1.0 and 1.2.0, the second inside an image index, and others under odd tags.
// It returns the server, the chart's reference, and the digest of each tag.
func newRegistry(t *testing.T) (s *server, reference string, digests map[string]string) {
	t.Helper()
	s, digests = newServer(t), map[string]string{}
	blobs, types := map[string][]byte{}, map[string]string{}
	put := func(mediaType string, data []byte) ocispec.Descriptor {
		found := ocispec.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(data), Size: int64(len(data))}
		blobs[found.Digest.String()], types[found.Digest.String()] = data, mediaType
		return found
	}
	putJSON := func(mediaType string, content any) ocispec.Descriptor {
		data, err := json.Marshal(content)
		require.NoError(t, err)
		return put(mediaType, data)
	}
	for tag, version := range map[string]string{
		"1.1.0": "1.1.0", "1.2.0": "1.2.0", "4711032": "0.0.1",
		"v2.0.0": "2.0.0",
	} {
		folder := write(t, t.TempDir(), map[string]string{"Chart.yaml": chartYAML("web", version)})
		archive, err := os.ReadFile(pack(t, folder, t.TempDir()))
		require.NoError(t, err)
		layers := []ocispec.Descriptor{put(helmregistry.ChartLayerMediaType, archive)}
		tagged := putJSON(ocispec.MediaTypeImageManifest, ocispec.Manifest{Layers: layers})
		if tag == "1.2.0" {
			image := putJSON(ocispec.MediaTypeImageManifest, ocispec.Manifest{})
			tagged = putJSON(ocispec.MediaTypeImageIndex, ocispec.Index{Manifests: []ocispec.Descriptor{image, tagged}})
		}
		digests[tag] = tagged.Digest.String()
	}
	s.before = func(w http.ResponseWriter, r *http.Request) bool {
		name := cmp.Or(digests[path.Base(r.URL.Path)], path.Base(r.URL.Path))
		if name == "list" {
			return json.NewEncoder(w).Encode(map[string][]string{"tags": slices.Collect(maps.Keys(digests))}) == nil
		}
		if blobs[name] != nil {
			w.Header().Set("Content-Type", types[name])
			w.Header().Set("Docker-Content-Digest", name)
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(blobs[name]))
		}
		return blobs[name] != nil
	}
	return s, "oci://" + s.Listener.Addr().String() + "/web", digests
}

func TestWhichChartARegistryGives(t *testing.T) {
	_, reference, digests := newRegistry(t)
	for _, test := range []struct{ suffix, version, want, wantErr string }{
		{want: "1.2.0"},
		{version: "~1.1", want: "1.1.0"},
		{version: "4711032", want: "0.0.1"},
		{version: "^2", want: "2.0.0"},
		{suffix: ":1.1.0", version: "1.1.0", want: "1.1.0"},
		{suffix: ":1.1.0", version: "1.2.0", wantErr: "the tag 1.1.0 contradicts the version 1.2.0"},
		{suffix: "@" + digests["1.2.0"], version: "1.2.0", want: "1.2.0"},
		{suffix: "@" + digests["1.1.0"], version: "^1", want: "1.1.0"},
		{suffix: ":1.1.0@" + digests["1.1.0"], want: "1.1.0"},
		{suffix: ":gone@" + digests["1.1.0"], want: "1.1.0"},
		{suffix: "@" + digests["1.1.0"], version: "1.2.0", wantErr: "the tag 1.2.0 has the digest"},
		{suffix: ":1.2.0@" + digests["1.1.0"], wantErr: "the tag 1.2.0 has the digest"},
		{suffix: "@" + digests["1.1.0"], version: "3.0.0", wantErr: "the digest is of version 1.1.0"},
	} {
		found, err := NewFinder().Find(t.Context(),
			Source{Chart: reference + test.suffix, Version: test.version, PlainHTTP: true})
		if test.wantErr != "" {
			assert.ErrorContains(t, err, test.wantErr)
		} else if assert.NoError(t, err, "%v", test) {
			assert.Equal(t, test.want, found.loaded.Metadata.Version, "%v", test)
		}
	}
}

func TestAVersionThatIsATagNeedsNoListOfTags(t *testing.T) {
	s, reference, _ := newRegistry(t)
	find(t, Source{Chart: reference, Version: "4711032", PlainHTTP: true})
	assert.NotContains(t, s.takeRequests(), "/v2/web/tags/list")
}

func TestARegistryOnTheRepositorysOwnHostGetsItsCredentials(t *testing.T) {
	s, reference, _ := newRegistry(t)
	write(t, s.dir, map[string]string{
		"index.yaml": "{apiVersion: v1, entries: {web: [{name: web, version: 1.1.0, urls: ['" + reference + "']}]}}",
	})
	registry := s.before
	s.before = func(w http.ResponseWriter, r *http.Request) bool {
		if _, password, _ := r.BasicAuth(); password == "right" {
			return registry(w, r)
		}
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
		return true
	}
	found := find(t, Source{Chart: "web", Repository: s.URL, PlainHTTP: true, Username: "me", Password: "right"})
	assert.Equal(t, "1.1.0", found.loaded.Metadata.Version)
}

func TestARegistryThatHangsUpMayLackTLS(t *testing.T) {
	s := httptest.NewUnstartedServer(nil)
	defer s.Close()
	go func() {
		for {
			connection, err := s.Listener.Accept()
			if err != nil {
				return
			}
			_, _ = connection.Read(make([]byte, 1<<16))
			_ = connection.Close()
		}
	}()
	_, err := NewFinder().Find(t.Context(), Source{Chart: "oci://" + s.Listener.Addr().String() + "/web:1.0.0"})
	assert.ErrorContains(t, err, "use plainHTTP: true")
}

package charts

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/repo"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/cache"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
)

func write(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func pack(t *testing.T, folder, into string) string {
	t.Helper()
	loaded, err := loader.LoadDir(folder)
	require.NoError(t, err)
	archive, err := chartutil.Save(loaded, into)
	require.NoError(t, err)
	return archive
}

func chartYAML(name, version string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: " + version + "\n"
}

// server is a chart repository that notes what it is asked.
type server struct {
	*httptest.Server
	dir string

	mu       sync.Mutex
	requests []string
	before   func(http.ResponseWriter, *http.Request) (answered bool)
}

func newServer(t *testing.T) *server {
	t.Helper()
	t.Setenv(cache.DirVariable, t.TempDir())
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(t.TempDir(), "repositories.yaml"))
	s := &server{dir: t.TempDir()}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if r.Header.Get("If-Modified-Since") != "" {
			s.requests = append(s.requests, r.URL.Path+" if changed")
		} else {
			s.requests = append(s.requests, r.URL.Path)
		}
		if s.before == nil || !s.before(w, r) {
			http.FileServer(http.Dir(s.dir)).ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) publish(t *testing.T, name, version, values string) {
	t.Helper()
	pack(t, write(t, t.TempDir(), map[string]string{"Chart.yaml": chartYAML(name, version), "values.yaml": values}), s.dir)
	idx, err := repo.IndexDirectory(s.dir, "")
	require.NoError(t, err)
	require.NoError(t, idx.WriteFile(filepath.Join(s.dir, "index.yaml"), 0o600))
}

func (s *server) takeRequests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

func find(t *testing.T, source Source) *Chart {
	t.Helper()
	found, err := NewFinder().Find(t.Context(), source)
	require.NoError(t, err)
	return found
}

func TestDigestFollowsTheContent(t *testing.T) {
	folder := write(t, t.TempDir(), map[string]string{
		"Chart.yaml": "# ours\n" + chartYAML("web", "1.0.0"), "values.yaml": "a: 1", "templates/a.yaml": "",
		"charts/db/Chart.yaml": chartYAML("db", "1.0.0"), "charts/db/templates/b.yaml": "",
	})
	first := find(t, Source{Chart: folder})
	assert.Equal(t, first.Digest, find(t, Source{Chart: pack(t, folder, t.TempDir())}).Digest)

	changed, err := first.Load(helm.V3)
	require.NoError(t, err)
	changed.Values["a"] = 2
	fresh, err := first.Load(helm.V3)
	require.NoError(t, err)
	assert.EqualValues(t, 1, fresh.Values["a"])
	assert.Len(t, fresh.Dependencies(), 1)

	write(t, folder, map[string]string{"charts/db/templates/b.yaml": "# changed"})
	assert.NotEqual(t, first.Digest, find(t, Source{Chart: folder}).Digest)
}

func TestARunFetchesOnceAndARerunOnlyAsks(t *testing.T) {
	s := newServer(t)
	s.publish(t, "web", "1.0.0", "a: 1")
	require.NoError(t, os.Chtimes(filepath.Join(s.dir, "index.yaml"), time.Time{}, time.Now().Add(-time.Hour)))
	source := Source{Chart: "web", Repository: s.URL}

	finder := NewFinder()
	var steps sync.WaitGroup
	for range 10 {
		steps.Go(func() {
			_, err := finder.Find(t.Context(), source)
			assert.NoError(t, err)
		})
	}
	steps.Wait()
	assert.Equal(t, []string{"/index.yaml", "/web-1.0.0.tgz"}, s.takeRequests())

	find(t, source)
	assert.Equal(t, []string{"/index.yaml if changed"}, s.takeRequests())

	// Twice within a second, which a date cannot tell apart.
	for _, value := range []string{"two", "three"} {
		s.publish(t, "web", "1.0.0", "a: "+value)
		assert.Equal(t, value, find(t, source).loaded.Values["a"])
		assert.Equal(t, value, find(t, Source{Chart: s.URL + "/web-1.0.0.tgz"}).loaded.Values["a"])
	}
}

func TestPassingFailuresAreRetriedAndRefusalsAreNot(t *testing.T) {
	s := newServer(t)
	s.publish(t, "web", "1.0.0", "")
	s.before = func(w http.ResponseWriter, _ *http.Request) bool {
		switch len(s.requests) {
		case 1:
			w.WriteHeader(http.StatusBadGateway)
		case 2:
			w.Header().Set("Content-Length", "100")
		case 5:
			w.WriteHeader(http.StatusUnauthorized)
		default:
			return false
		}
		return true
	}
	find(t, Source{Chart: "web", Repository: s.URL})

	_, err := NewFinder().Find(t.Context(),
		Source{Chart: "web", Repository: "http://me:hunter2@" + s.Listener.Addr().String() + "?token=hunter2"})
	require.ErrorContains(t, err, "401 Unauthorized: the username or password was refused")
	assert.NotContains(t, err.Error(), "hunter2")
	assert.Len(t, s.takeRequests(), 5)
}

func TestOneCancelledCallerDoesNotFailTheNext(t *testing.T) {
	s := newServer(t)
	s.publish(t, "web", "1.0.0", "")
	ctx, cancel := context.WithCancel(t.Context())
	s.before = func(_ http.ResponseWriter, r *http.Request) bool {
		if len(s.requests) == 1 {
			cancel()
			<-r.Context().Done()
		}
		return false
	}
	finder, source := NewFinder(), Source{Chart: "web", Repository: s.URL}
	_, err := finder.Find(ctx, source)
	require.ErrorIs(t, err, context.Canceled)
	_, err = finder.Find(t.Context(), source)
	require.NoError(t, err)
}

func TestDependenciesAreFetchedIntoMemory(t *testing.T) {
	s := newServer(t)
	s.publish(t, "db", "1.0.0", "")
	s.publish(t, "db", "1.1.0", "")
	dir := write(t, t.TempDir(), map[string]string{
		"web/Chart.yaml": chartYAML("web", "1.0.0") + "dependencies:\n- {name: db, version: ^1, repository: " + s.URL +
			"}\n- {name: lib, version: 1.0.0, repository: 'file://../lib'}",
		"web/Chart.lock": "dependencies: [{name: db, version: 1.0.0}]",
		"lib/Chart.yaml": chartYAML("lib", "1.0.0"),
	})
	_, err := NewFinder().Find(t.Context(), Source{Chart: "web", Dir: dir})
	require.ErrorContains(t, err, "charts/ lacks the dependencies db, lib: use dependencyUpdate: true")

	found := find(t, Source{Chart: "web", Dir: dir, DependencyUpdate: true})
	versions := map[string]string{}
	for _, dependency := range found.loaded.Dependencies() {
		versions[dependency.Name()] = dependency.Metadata.Version
	}
	assert.Equal(t, map[string]string{"db": "1.0.0", "lib": "1.0.0"}, versions)
	assert.NoDirExists(t, filepath.Join(dir, "web", "charts"))
	require.NoError(t, found.Lint(helm.V3, nil, "default", false))

	write(t, dir, map[string]string{
		"lib/Chart.yaml": chartYAML("lib", "1.0.0") + "dependencies: [{name: web, repository: 'file://../web'}]",
	})
	_, err = NewFinder().Find(t.Context(), Source{Chart: "web", Dir: dir, DependencyUpdate: true})
	require.ErrorContains(t, err, "cycle")
}

func TestLintReportsErrorsOnly(t *testing.T) {
	found := find(t, Source{Chart: write(t, t.TempDir(), map[string]string{
		"Chart.yaml":       chartYAML("web", "1.0.0"),
		"templates/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Values.name }}\n",
	})})
	require.NoError(t, found.Lint(helm.V3, map[string]any{"name": "web"}, "default", false))
	require.ErrorContains(t, found.Lint(helm.V3, map[string]any{"name": "a: b: c"}, "default", false), "templates/a.yaml")
}

func TestWhatIsMissingIsExplained(t *testing.T) {
	s := newServer(t)
	s.publish(t, "web", "1.0.0", "")
	for want, source := range map[string]Source{
		`no chart is named "wbe"; available: web`:   {Chart: "wbe", Repository: s.URL},
		`no version matches "2"; available: 1.0.0`:  {Chart: "web", Repository: s.URL, Version: "2"},
		"/sub/index.yaml: 404 Not Found":            {Chart: "web", Repository: s.URL + "/sub"},
		"index.yaml is not a valid chart archive":   {Chart: s.URL + "/index.yaml"},
		`no Helm repository is named "stable"`:      {Chart: "web", Repository: "stable"},
		"web does not exist; for a chart in a repo": {Chart: "web"},
		"has the index.yaml: give repo":             {Chart: "web", Repository: "repo/index.yaml"},
		"read nowhere: ":                            {Chart: "./nowhere"},
		"Chart.yaml file is missing":                {Chart: t.TempDir()},
		"a folder cannot be verified":               {Chart: t.TempDir(), Verify: true},
		"needs both a certificate file":             {Chart: "web", Repository: s.URL, CertFile: "cert.pem"},
	} {
		_, err := NewFinder().Find(t.Context(), source)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnIndexArrivesCompressed(t *testing.T) {
	s := newServer(t)
	s.publish(t, "web", "1.0.0", "a: 1")
	index, err := os.ReadFile(filepath.Join(s.dir, "index.yaml"))
	require.NoError(t, err)
	// A gzip file may have several members, and then ends with the size of the last alone.
	var packed bytes.Buffer
	for part := range slices.Chunk(index, 100) {
		packer := gzip.NewWriter(&packed)
		_, err := packer.Write(part)
		require.NoError(t, errors.Join(err, packer.Close()))
	}
	compressing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/index.yaml" {
			http.ServeFile(w, r, filepath.Join(s.dir, filepath.Base(r.URL.Path)))
		} else if assert.Equal(t, "gzip", r.Header.Get("Accept-Encoding")) {
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(packed.Bytes())
		}
	}))
	defer compressing.Close()

	assert.Equal(t, "web", find(t, Source{Chart: "web", Repository: compressing.URL}).loaded.Name())
}

func TestADamagedArchiveIsRefused(t *testing.T) {
	s := newServer(t)
	s.publish(t, "app", "1.0.0", "")
	path := filepath.Join(s.dir, "app-1.0.0.tgz")
	archive, err := os.ReadFile(path)
	require.NoError(t, err)
	write(t, s.dir, map[string]string{"padded.tgz": string(archive) + strings.Repeat("\x00", 512)})
	find(t, Source{Chart: filepath.Join(s.dir, "padded.tgz")})

	archive[len(archive)-8]++
	write(t, s.dir, map[string]string{
		"app-1.0.0.tgz":      string(archive),
		"top/Chart.yaml":     chartYAML("top", "1.0.0"),
		"top/charts/app.tgz": string(archive),
	})
	for source, want := range map[Source]string{
		{Chart: "app", Repository: s.URL}:    "the archive is damaged or the index is out of date",
		{Chart: s.URL + "/app-1.0.0.tgz"}:    "invalid checksum",
		{Chart: path}:                        "invalid checksum",
		{Chart: filepath.Join(s.dir, "top")}: "invalid checksum",
	} {
		_, err := NewFinder().Find(t.Context(), source)
		assert.ErrorContains(t, err, want)
	}
}

func TestTextGetsTheSettingsOfItsRepository(t *testing.T) {
	t.Setenv("HELM_REPOSITORY_CONFIG", filepath.Join(t.TempDir(), "repositories.yaml"))
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "right" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	authority := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	ca := filepath.Join(write(t, t.TempDir(), map[string]string{"ca.pem": authority}), "ca.pem")
	const elsewhere = "oci://charts.example.com"
	for source, want := range map[Source]string{
		{Repository: server.URL + "/charts", CAFile: ca, Password: "right"}:           "",
		{Repository: elsewhere, CAFile: ca, Password: "right", PassCredentials: true}: "",
		{Repository: elsewhere, CAFile: ca, Password: "right"}:                        "unless you use passCredentials: true",
		{Repository: server.URL, Password: "right"}:                                   "repositoryCAFile",
	} {
		if _, err := NewFinder().Text(t.Context(), source, server.URL+"/values.yaml", false); want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want)
		}
	}
}

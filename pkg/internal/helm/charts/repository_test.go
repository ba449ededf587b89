package charts

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/downloader"
	"helm.sh/helm/v3/pkg/getter"
	"helm.sh/helm/v3/pkg/repo"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
)

func TestAnEntryIsSkippedIfHelmSkipsIt(t *testing.T) {
	for fields, isValid := range map[string]bool{
		"name: web": true, "name: web, dependencies: [{name: a}, {name: a}]": true,
		"name: web, maintainers: [{name: a}]": true,
		"name: ''":                            false,
		"name: a/b":                           false,
		"name: web, type: odd":                false,
		"name: web, maintainers: [null]":      false,
		"name: web, dependencies: [null]":     false, "name: web, dependencies: [{name: a, alias: a b}]": false,
	} {
		text := "apiVersion: v1\nentries:\n  web:\n  - {name: web, version: 1.0.0, urls: [a]}\n" +
			"  - {version: 2.0.0, urls: [b], " + fields + "}\n"
		byHelm, err := repo.LoadIndexFile(filepath.Join(write(t, t.TempDir(), map[string]string{"i": text}), "i"))
		require.NoError(t, err)
		want, err := byHelm.Get("web", "")
		require.NoError(t, err)
		assert.Equal(t, isValid, want.Version == "2.0.0", fields)

		got, err := newIndex([]byte(text)).choose(t.Context(), "web", "")
		require.NoError(t, err)
		assert.Equal(t, want.Version, got.Version, fields)
		if _, err = newIndex([]byte(text)).choose(t.Context(), "web", "2.0.0"); !isValid {
			assert.ErrorContains(t, err, "the index's entry for 2.0.0 is invalid", fields)
		}
	}
}

func TestAFolderWithAnIndexIsARepository(t *testing.T) {
	s := newServer(t)
	s.publish(t, "web", "1.0.0", "")
	s.publish(t, "web", "1.1.0+a", "")
	source := Source{Chart: "web", Repository: filepath.Base(s.dir), Dir: filepath.Dir(s.dir)}
	assert.Equal(t, "1.1.0+a", find(t, source).loaded.Metadata.Version)
	assert.Equal(t, "1.0.0",
		find(t, Source{Chart: "web", Repository: "file://" + s.dir, Version: "~1.0"}).loaded.Metadata.Version)

	idx, err := repo.IndexDirectory(s.dir, s.URL)
	require.NoError(t, err)
	require.NoError(t, idx.WriteFile(filepath.Join(s.dir, "index.yaml"), 0o600))
	source.Version = "1.0.0"
	find(t, source)
	assert.Empty(t, s.takeRequests(), "the folder has the archive that the index puts on a server")

	write(t, s.dir, map[string]string{"web-1.0.0.tgz": "changed"})
	_, err = NewFinder().Find(t.Context(), source)
	require.ErrorContains(t, err, "and the index says sha256:")

	write(t, s.dir, map[string]string{"web/Chart.yaml": chartYAML("web", "9.0.0")})
	assert.Equal(t, "9.0.0", find(t, source).loaded.Metadata.Version, "a chart's folder comes first")
}

func TestCredentialsFollowARedirectToAnotherPortAndNoOtherHost(t *testing.T) {
	target, front := newServer(t), newServer(t)
	target.publish(t, "web", "1.0.0", "")
	target.before = func(w http.ResponseWriter, r *http.Request) bool {
		_, password, _ := r.BasicAuth()
		if password != "right" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		return password != "right"
	}
	for host, follows := range map[string]bool{"127.0.0.1": true, "localhost": false} {
		front.before = func(w http.ResponseWriter, r *http.Request) bool {
			http.Redirect(w, r, strings.Replace(target.URL, "127.0.0.1", host, 1)+r.URL.Path, http.StatusFound)
			return true
		}
		_, err := NewFinder().Find(t.Context(),
			Source{Chart: "web", Repository: front.URL, Username: "me", Password: "right"})
		assert.Equal(t, follows, err == nil, "%s: %v", host, err)
	}
}

func TestADependencyOfTheWrongVersionIsReplaced(t *testing.T) {
	s := newServer(t)
	for _, version := range []string{"2.0.0", "3.0.0"} {
		s.publish(t, "db", version, "")
	}
	for declared, want := range map[string]string{
		"{name: db, version: ^1, repository: URL}": "db-1.0.0 own-1.0.0",
		"{name: db, version: ^2, repository: URL}": "db-2.0.0 own-1.0.0",
		"{name: db, version: ^2}":                  "db-1.0.0 own-1.0.0",
		"{name: db, version: ^1, repository: URL}, {name: db, alias: new, version: ^3, " +
			"repository: URL}": "db-1.0.0 db-3.0.0 own-1.0.0",
	} {
		folder := write(t, t.TempDir(), map[string]string{
			"Chart.yaml": chartYAML(
				"web",
				"1.0.0",
			) + "dependencies: [" + strings.ReplaceAll(
				declared,
				"URL",
				s.URL,
			) + "]",
			"charts/own/Chart.yaml": chartYAML("own", "1.0.0"),
		})
		pack(t, write(t, t.TempDir(), map[string]string{"Chart.yaml": chartYAML("db", "1.0.0")}),
			filepath.Join(folder, "charts"))
		var got []string
		for _, subchart := range find(t, Source{Chart: folder, DependencyUpdate: true}).loaded.Dependencies() {
			got = append(got, subchart.Name()+"-"+subchart.Metadata.Version)
		}
		assert.ElementsMatch(t, strings.Fields(want), got, declared)
	}
}

func TestAliasesInAChartsOwnFilesHaveALimit(t *testing.T) {
	aliases := "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 40) + "]"
	for _, name := range []string{"values.yaml", "charts/db/values.yaml", "charts/db/Chart.lock"} {
		files := map[string]string{"Chart.yaml": chartYAML("web", "1.0.0"), "charts/db/Chart.yaml": chartYAML("db", "1.0.0")}
		files[name] = aliases
		_, err := NewFinder().Find(t.Context(), Source{Chart: write(t, t.TempDir(), files)})
		assert.ErrorContains(t, err, "aliases repeat more than the limit", name)
	}
	archive := pack(t,
		write(t, t.TempDir(), map[string]string{"Chart.yaml": chartYAML("db", "1.0.0"), "values.yaml": aliases}),
		t.TempDir())
	_, err := NewFinder().Find(t.Context(), Source{Chart: archive})
	assert.ErrorContains(t, err, "values.yaml: its YAML aliases repeat more than the limit")
}

// findWithWarnings returns the chart and its subcharts as NAME-VERSION, and the warnings.
func findWithWarnings(t *testing.T, source Source) (charts []string, warnings string) {
	t.Helper()
	found, err := NewFinder().Find(progress.WithListener(t.Context(), func(event progress.Event) {
		if event.Kind == progress.KindWarning {
			warnings += event.Message + "\n"
		}
	}), source)
	require.NoError(t, err)
	for _, one := range append(found.loaded.Dependencies(), found.loaded) {
		charts = append(charts, one.Name()+"-"+one.Metadata.Version)
	}
	slices.Sort(charts)
	return charts, warnings
}

func TestDependencyUpdateFollowsChartYAMLAndItsLock(t *testing.T) {
	s := newServer(t)
	s.publish(t, "db", "1.0.0", "")
	s.publish(t, "db", "1.2.0", "")
	declare := func(folder, version string) string {
		return write(t, folder, map[string]string{
			"Chart.yaml": chartYAML("web", "1.0.0") + "dependencies: [{name: db, version: " + version + ", repository: " +
				s.URL + "}]",
			"charts/own/Chart.yaml": chartYAML("own", "1.0.0"),
		})
	}
	source := Source{Chart: declare(t.TempDir(), "1.2.0"), DependencyUpdate: true}
	vendored := filepath.Join(source.Chart, "charts")
	require.NoError(t, (&downloader.Manager{
		Out: io.Discard, ChartPath: source.Chart, Getters: getter.Providers{{
			Schemes: []string{"http"},
			New:     getter.NewHTTPGetter,
		}},
		RepositoryConfig: os.Getenv("HELM_REPOSITORY_CONFIG"), RepositoryCache: t.TempDir(),
	}).Update())
	require.NoError(t, os.Remove(filepath.Join(vendored, "db-1.2.0.tgz")))
	want := []string{"db-1.2.0", "own-1.0.0", "web-1.0.0"}
	got, warnings := findWithWarnings(t, source)
	assert.Equal(t, want, got)
	assert.Empty(t, warnings)

	s.publish(t, "db", "1.3.0", "")
	declare(source.Chart, "^1")
	for _, name := range []string{"db", "gone"} {
		pack(t, write(t, t.TempDir(), map[string]string{"Chart.yaml": chartYAML(name, "1.0.0")}), vendored)
	}
	got, warnings = findWithWarnings(t, source)
	assert.Equal(t, want, got)
	assert.Contains(t, warnings, "leaving out the archive of gone")
	assert.Contains(t, warnings, "the Chart.lock of web is out of date")

	got, warnings = findWithWarnings(t, Source{Chart: source.Chart})
	assert.Equal(t, []string{"db-1.0.0", "gone-1.0.0", "own-1.0.0", "web-1.0.0"}, got)
	assert.Contains(t, warnings, "charts/ has db 1.0.0, and Chart.lock asks for 1.2.0")
}

func TestAnotherVersionThanWasAskedForGetsAWarning(t *testing.T) {
	s := newServer(t)
	s.publish(t, "web", "1.0.0", "")
	write(t, s.dir, map[string]string{
		"src/web/Chart.yaml": chartYAML("web", "2.0.0"),
		"index.yaml": "{apiVersion: v1, entries: {web: [{name: web, version: 2.0.0}, " +
			"{name: web, version: 1.0.0, urls: [web-1.0.0.tgz]}]}}",
	})
	for want, source := range map[string]Source{
		"is version 2.0.0, and version asks for 1.0.0": {Repository: filepath.Join(s.dir, "src"), Version: "1.0.0"},
		"using web 1.0.0, since .* 2.0.0 .* no URL":    {Repository: s.URL},
		"^$":   {Repository: s.URL, Version: "^1"},
		"^()$": {Repository: filepath.Join(s.dir, "src"), Version: "^2"},
	} {
		source.Chart = "web"
		_, warnings := findWithWarnings(t, source)
		assert.Regexp(t, want, warnings)
	}
}

package fast

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// site serves a folder under Home, and counts the requests.
type site struct {
	*httptest.Server

	requests atomic.Int32
}

func (f file) serve(folder string) *site {
	served, files := &site{}, http.FileServer(http.Dir(filepath.Join(f.Home, folder)))
	served.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		served.requests.Add(1)
		files.ServeHTTP(w, r)
	}))
	f.t.Cleanup(served.Close)
	return served
}

// publish packages the chart into a folder with an index. Its ConfigMap says the version and the vendor.
func (f file) publish(folder, version, vendor string) {
	f.write(configMap("'{{ .Release.Name }}'", "v: '{{ .Chart.Version }} "+vendor+"{{ .Values.more }}'"))
	f.setChartVersion(version)
	f.Helm3("package", "chart", "--destination="+folder).OK()
	f.Helm3("repo", "index", folder).OK()
}

func (f file) read(name string) string {
	content, err := os.ReadFile(filepath.Join(f.Home, name))
	require.NoError(f.t, err)
	return string(content)
}

func (f file) emptyCache() { require.NoError(f.t, os.RemoveAll(filepath.Join(f.Home, ".cache"))) }

func (f file) outdated() (rows []string) {
	for _, source := range f.reportOn(f.Bootstrap("outdated")).Sources {
		rows = append(rows, fmt.Sprint(source.Steps, " ", source.Locked, " ", source.Allowed, " ", source.Newest))
	}
	return rows
}

func releaseFrom(name, repository, version string) string {
	return fmt.Sprintf("{name: %s, wait: false, release: {chart: chart, repository: '%s', version: '%s'}}", name,
		repository, version)
}

func TestALockKeepsVersionsUntilTheyAreUpdated(t *testing.T) {
	f := newFile(t)
	served := f.serve("served")
	f.publish("served", "1.0.0", "a")
	f.writeSteps(releaseFrom("app", served.URL, "^1"), releaseFrom("other", served.URL, "~1"))
	f.Bootstrap("lock").OK()
	locked := f.read("bootstrap.lock")
	assert.Contains(t, locked, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(f.read("served/chart-1.0.0.tgz")))))
	f.Bootstrap("outdated", "--detailed-exitcode").OK()

	f.publish("served", "1.1.0", "a")
	f.publish("served", "2.0.0", "a")
	before := served.requests.Load()
	f.apply().OK()
	assert.Contains(t, f.Bootstrap("lock").OK().Stderr, "is unchanged")
	assert.Equal(t, before, served.requests.Load(), "with a warm cache")
	f.emptyCache()
	f.assertSettled()
	assert.Equal(t, "1.0.0 a", f.Get("{.data.v}", "configmap/app"))

	assert.Equal(t, []string{"[app] 1.0.0 1.1.0 2.0.0", "[other] 1.0.0 1.1.0 2.0.0"}, f.outdated())
	f.Bootstrap("outdated", "--detailed-exitcode").Exits(2)
	assert.Equal(t, locked, f.read("bootstrap.lock"))
	f.Bootstrap("update", "ap").Fails(`no step "ap"`, `"app"`)
	assert.Contains(t, f.Bootstrap("update", "app").OK().Stdout, "1.0.0 -> 1.1.0")
	f.apply().OK()
	assert.Equal(t, "1.1.0 a 1.0.0 a", f.Get("{.items[*].data.v}", "configmap/app", "configmap/other"))

	f.writeSteps(releaseFrom("app", served.URL, "^2"))
	f.assertRefused("does not have the chart chart ^2", "kubectl bootstrap lock")
	f.Bootstrap("validate").Fails("kubectl bootstrap lock")
	assert.Contains(t, f.Bootstrap("lock").OK().Stdout, "removed the chart chart ~1")
	assert.Equal(t, []string{"[app] 2.0.0 2.0.0 2.0.0"}, f.outdated())
}

func TestOtherBytesAreRefusedBeforeAnyWrite(t *testing.T) {
	f := newFile(t)
	served := f.serve("served")
	publish := map[string]func(string){
		"chart-1.0.0.tgz": func(text string) { f.publish("served", "1.0.0", text) },
		"values.yaml":     func(text string) { f.WriteFile("served/values.yaml", "more: "+text) },
		"objects.yaml":    func(text string) { f.WriteFile("served/objects.yaml", configMap("fetched", "v: "+text)) },
	}
	for _, write := range publish {
		write("a")
	}
	// The release cannot be loaded before the first step has run.
	f.writeSteps("{name: first, run: {outputs: true, command: [echo, '{\"text\": \"x\"}']}}",
		"{name: objects, manifests: {paths: ['"+served.URL+"/objects.yaml']}}",
		fmt.Sprintf("{name: app, wait: false, release: {chart: chart, repository: '%s', description: '${step.first.text}',"+
			" valuesFrom: [{file: '%[1]s/values.yaml', optional: true}, {file: '%[1]s/later.yaml', optional: true}]}}",
			served.URL))
	f.Bootstrap("lock").OK()
	digest := func(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(f.read("served/"+name)))) }
	for name, write := range publish {
		was := digest(name)
		write("b")
		f.emptyCache()
		f.assertRefused(was, digest(name), "kubectl bootstrap update")
		f.Bootstrap("lock").Fails(was, digest(name))
		f.Bootstrap("update").OK()
	}

	f.WriteFile("served/later.yaml", "more: later")
	f.apply().OK()
	assert.Equal(t, "1.0.0 bb", f.Get("{.data.v}", "configmap/app"), "a file that was missing stays so")
	require.NoError(t, os.Remove(filepath.Join(f.Home, "served/values.yaml")))
	f.emptyCache()
	f.assertRefused("values.yaml, which is not there")
}

func TestAMirrorSatisfiesALock(t *testing.T) {
	f := newFile(t)
	origin, mirror, other, gone := f.serve("origin"), f.serve("mirror"), f.serve("other"), f.serve("gone")
	gone.Close()
	f.publish("origin", "1.0.0", "a")
	require.NoError(t, os.CopyFS(filepath.Join(f.Home, "mirror"), os.DirFS(filepath.Join(f.Home, "origin"))))
	f.publish("mirror", "1.1.0", "a")
	f.publish("other", "1.0.0", "b")
	f.writeWithHead("vars: {from: {default: '"+origin.URL+"'}}", releaseFrom("app", "${var.from}", "^1"))
	f.Bootstrap("lock").OK()
	locked := f.read("bootstrap.lock")

	// The cache has the locked chart, and must not pass it off as another vendor's.
	f.apply("--var=from="+other.URL).Fails("has the digest", "no mirror")
	f.emptyCache()
	for _, from := range []string{mirror.URL, "./mirror"} {
		f.apply("--var=from=" + from).OK()
		f.Bootstrap("lock", "--var=from="+from).OK()
	}
	assert.Equal(t, "1.0.0 a", f.Get("{.data.v}", "configmap/app"))
	assert.Equal(t, locked, f.read("bootstrap.lock"))
	before := mirror.requests.Load()
	f.assertSettled("--var=from=" + mirror.URL)
	assert.Equal(t, before, mirror.requests.Load())

	require.NoError(t, os.Remove(filepath.Join(f.Home, "bootstrap.lock")))
	f.writeWithHead(fmt.Sprintf("vars: {from: {}}, environments: {gap: {vars: {from: '%s'}}, net: {vars: {from: '%s'}}}",
		gone.URL, origin.URL), releaseFrom("app", "${var.from}", "^1"))
	assert.Contains(t, f.Bootstrap("lock").OK().Stderr, "although it cannot be asked")
	assert.Equal(t, locked, f.read("bootstrap.lock"))
}

func TestALockCoversAllEnvironmentsAndNeedsNoSecret(t *testing.T) {
	f := newFile(t)
	served := f.serve("served")
	f.publish("served", "1.0.0", "a")
	f.publish("served", "2.0.0", "a")
	f.WriteFile("served/path-marker/values.yaml", "more: c")
	f.WriteFile("served/private.yaml", "password: file-marker")
	f.WriteFile("umbrella/Chart.yaml", fmt.Sprintf("{apiVersion: v2, name: umbrella, version: 1.0.0, dependencies: "+
		"[{name: chart, version: '>=1', repository: '%s'}]}", served.URL))
	f.WriteFile("overlay/kustomization.yaml", "resources: [../base]")
	f.WriteFile("base/kustomization.yaml", "resources: ['"+served.URL+"/base.yaml']")
	withUser := strings.Replace(served.URL, "://", "://user:user-marker@", 1)
	f.writeWithHead(
		"vars: {version: {}, password: {command: ['false']}, token: {sensitive: true, default: path-marker}}, "+
			"environments: {one: {vars: {version: ^1}}, two: {vars: {version: ^2}}}",
		fmt.Sprintf("{name: app, release: {chart: chart, repository: '%s', version: '${var.version}', valuesFrom: "+
			"['%[1]s/${var.token}/values.yaml?key=query-marker', {file: '%[1]s/private.yaml', sensitive: true}], "+
			"values: {password: '${var.password}'}}}", withUser),
		"{name: umbrella, enabled: false, release: {chart: ./umbrella, dependencyUpdate: true}}",
		"{name: old, absent: true, release: {chart: gone/chart}}",
		"{name: overlay, manifests: {paths: [overlay]}}",
	)
	result := f.Bootstrap("lock").OK()
	assert.Contains(t, result.Stderr, "private.yaml is not locked")
	assert.Contains(t, result.Stderr, "base.yaml is downloaded in every run")
	locked := f.read("bootstrap.lock")
	assert.NotContains(t, locked+result.Stdout+result.Stderr, "marker")
	assert.Equal(t, []string{"[umbrella] 2.0.0 2.0.0 2.0.0", "[app] 1.0.0 1.0.0 2.0.0", "[app] 2.0.0 2.0.0 2.0.0"},
		f.outdated()[:3])
	f.Bootstrap("lock", "-e", "one").OK()
	assert.Equal(t, locked, f.read("bootstrap.lock"))
	assert.Contains(t, f.Bootstrap("render", "-e", "one", "--only=app", "--var=password=x").OK().Stdout, "1.0.0 ac")

	// Another file in the same folder has entries of its own.
	f.WriteFile("second.yaml", "{apiVersion: bootstrap/v1, kind: Bootstrap, name: second, steps: ["+
		releaseFrom("app", served.URL, "1.0.0")+"]}")
	f.Bootstrap("lock", "-f", "second.yaml").OK()
	assert.True(t, strings.HasPrefix(f.read("bootstrap.lock"), locked))
	f.Bootstrap("render", "-f", "second.yaml").OK()
}

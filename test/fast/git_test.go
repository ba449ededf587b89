package fast

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func (f file) git(args ...string) string {
	return strings.TrimSpace(
		f.Command("git", "-C", "repo", "-c", "user.name=test", "-c", "user.email=test@example.com").With(args...).OK().Stdout)
}

// commit writes a chart and a kustomization that both need files from beside their folders.
func (f file) commit(text string) (commit string) {
	f.WriteFile("repo/.gitattributes", "* export-ignore")
	f.WriteFile(
		"repo/charts/app/Chart.yaml",
		"{apiVersion: v2, name: app, version: 1.0.0, "+
			"dependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]}",
	)
	f.WriteFile("repo/charts/lib/Chart.yaml", "{apiVersion: v2, name: lib, version: 1.0.0}")
	f.WriteFile("repo/charts/lib/templates/a.yaml", configMap("of-chart", "v: "+text))
	f.WriteFile("repo/overlay/kustomization.yaml", "resources: [../base]")
	f.WriteFile("repo/base/kustomization.yaml", "resources: [a.yaml]")
	f.WriteFile("repo/base/a.yaml", configMap("of-overlay", "v: "+text))
	f.git("init", "--initial-branch=main")
	f.git("add", ".")
	f.git("commit", "--message="+text)
	return f.git("rev-parse", "HEAD")
}

func TestSourcesFromGit(t *testing.T) {
	f := newFile(t)
	writeFile := func(ref, path string) {
		f.writeSteps(
			"{name: app, release: {dependencyUpdate: true, git: {url: ./repo, ref: '"+ref+"', path: charts/app}}}",
			"{name: objects, manifests: {git: {url: 'file://"+f.Home+"/repo', ref: '"+ref+"', path: "+path+"}}}")
	}
	applied := func() string { return f.Get("{.items[*].data.v}", "configmap/of-chart", "configmap/of-overlay") }
	first := f.commit("first")
	f.git("tag", "--annotate", "--message=one", "v1.0.0")
	writeFile("", "overlay")
	f.save()
	second := f.commit("second")
	f.git("tag", "v1.1.0")
	f.applySaved().OK()
	assert.Equal(t, "first first", applied())
	f.apply().OK()
	assert.Equal(t, "second second", applied())

	f.Bootstrap("lock").OK()
	assert.Contains(t, f.read("bootstrap.lock"), second)
	f.commit("third")
	f.emptyCache()
	f.assertSettled()
	f.apply().Env("PATH=/nowhere").OK()
	f.Bootstrap("update").OK()
	f.apply().OK()
	assert.Equal(t, "third third", applied())

	writeFile("v1.0.0", "overlay")
	f.Bootstrap("lock").OK()
	assert.Equal(t, fmt.Sprintf("[app] %.12s %.12[1]s v1.1.0", first), f.outdated()[0])
	for want, step := range map[string][2]string{
		`did you mean "overlay"`: {"main", "overlai"}, "couldn't find remote ref": {"other", "overlay"},
		"must be given in full": {first[:8], "overlay"}, "is not a branch": {"--upload-pack=x", "overlay"},
		"not a path from the repository's root": {"main", "../repo"},
	} {
		writeFile(step[0], step[1])
		f.Bootstrap("lock").Fails(want)
	}
}

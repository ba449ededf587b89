package fast

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (f file) rendered(flags ...string) string {
	return f.Bootstrap("render").With(flags...).OK().Stdout
}

// inTwoPlaces writes a release that the environments a and b take from a repository each.
func (f file) inTwoPlaces(a, b string) {
	f.writeWithHead(
		fmt.Sprintf("vars: {from: {}}, environments: {a: {vars: {from: '%s'}}, b: {vars: {from: '%s'}}}", a, b),
		releaseFrom("app", "${var.from}", "^1"),
	)
}

func (f file) copyFolder(from, to string) {
	require.NoError(f.t, os.RemoveAll(filepath.Join(f.Home, to)))
	require.NoError(f.t, os.CopyFS(filepath.Join(f.Home, to), os.DirFS(filepath.Join(f.Home, from))))
}

func TestASecretInAURLDoesNotMakeTwoSourcesOne(t *testing.T) {
	f := newFile(t)
	served := f.serve("served")
	for path, text := range map[string]string{
		"marker-a/v1": "a", "marker-a/v2": "a2", "marker-b/v1": "b", "marker-c/v1": "a",
	} {
		f.WriteFile("served/"+path+"/objects.yaml", configMap("fetched", "v: "+text))
	}
	write := func(head, version string) {
		f.writeWithHead(join("vars: {token: {sensitive: true, default: marker-a}}", head),
			fmt.Sprintf("{name: objects, manifests: {paths: ['%s/${var.token}/%s/objects.yaml']}}", served.URL, version))
	}
	write("", "v1")
	f.Bootstrap("lock").OK()
	assert.Contains(t, f.read("bootstrap.lock"), "/(sensitive value)/v1/objects.yaml")
	before := served.requests.Load()
	assert.Contains(t, f.rendered(), "v: a\n")
	assert.Equal(t, before, served.requests.Load())

	f.Bootstrap("render", "--var=token=marker-b").Fails("has the digest")
	assert.Contains(t, f.rendered("--var=token=marker-c"), "v: a\n", "a token that has been rotated")

	write("", "v2")
	f.Bootstrap("render").Fails("has the digest")
	f.Bootstrap("lock").OK()
	assert.Contains(t, f.rendered(), "v: a2\n")

	write("environments: {a: {}, b: {vars: {token: marker-b}}}", "v1")
	f.Bootstrap("lock").Fails("cannot tell them apart")
}

func TestALeftoverArchiveDoesNotReplaceALockedDependency(t *testing.T) {
	f := newFile(t)
	served := f.serve("served")
	f.publish("served", "1.1.0", "a")
	f.WriteFile("umbrella/Chart.yaml", fmt.Sprintf("{apiVersion: v2, name: umbrella, version: 1.0.0, dependencies: "+
		"[{name: chart, version: ^1, repository: '%s'}]}", served.URL))
	f.writeSteps("{name: app, release: {chart: ./umbrella, dependencyUpdate: true}}")
	f.setChartVersion("1.0.0")
	f.Helm3("package", "chart", "--destination=umbrella/charts").OK()
	assert.Contains(t, f.rendered(), "1.0.0 a")

	f.Bootstrap("lock").OK()

	assert.Contains(t, f.rendered(), "1.1.0 a")
}

func TestABundleAcceptsOnlyThePlacesThatItWasMadeFor(t *testing.T) {
	f := newFile(t)
	served := f.serve("served")
	f.publish("served/origin", "1.0.0", "a")
	f.copyFolder("served/origin", "served/mirror")
	f.inTwoPlaces(served.URL+"/origin", served.URL+"/mirror")
	f.Bootstrap("lock").OK()
	assert.Equal(t, 1, strings.Count(f.read("bootstrap.lock"), "digest:"))
	f.Bootstrap("bundle", "create", "all.tar", "--images=false").OK()
	served.Close()
	f.emptyCache()

	for _, environment := range []string{"-ea", "-eb"} {
		assert.Contains(t, f.rendered("--bundle=all.tar", environment), "1.0.0 a")
	}
	f.Bootstrap("render", "--bundle=all.tar", "-ea", "--var=from="+served.URL+"/vendor").Fails("was not made for")
}

func TestAMirrorThatLagsHoldsNoOtherPlaceBack(t *testing.T) {
	f := newFile(t)
	served := f.serve("served")
	f.publish("served/upstream", "1.0.0", "a")
	f.copyFolder("served/upstream", "served/mirror")
	f.inTwoPlaces(served.URL+"/upstream", served.URL+"/mirror")
	f.Bootstrap("lock").OK()
	f.publish("served/upstream", "1.1.0", "a")

	assert.Equal(t, []string{"[app] 1.0.0 1.0.0 1.0.0", "[app] 1.0.0 1.1.0 1.1.0"}, f.outdated())
	assert.Contains(t, f.Bootstrap("update").OK().Stderr, "gets an entry of its own")
	assert.Contains(t, f.rendered("-ea"), "1.1.0 a")
	assert.Contains(t, f.rendered("-eb"), "1.0.0 a")

	// The mirror's new address has both versions, and keeps the one that it had.
	f.copyFolder("served/upstream", "served/moved")
	f.inTwoPlaces(served.URL+"/upstream", served.URL+"/moved")
	f.Bootstrap("render", "-eb").Fails("kubectl bootstrap lock")
	f.Bootstrap("lock").OK()
	assert.Contains(t, f.rendered("-eb"), "1.0.0 a")
	assert.Contains(t, f.Bootstrap("lock").OK().Stderr, "is unchanged")
}

func TestUpdatingOneStepKeepsTheEntriesOfOthers(t *testing.T) {
	f := newFile(t)
	served := f.serve("served")
	f.publish("served", "1.0.0", "a")
	f.writeWithHead("vars: {more: {default: false}}", releaseFrom("app", served.URL, "^1"),
		strings.Replace(releaseFrom("more", served.URL, "~1"), "wait:", "when: var.more, wait:", 1))
	f.Bootstrap("lock", "--var=more=true").OK()

	assert.Contains(t, f.Bootstrap("update", "app").OK().Stderr, "is unchanged")
}

func TestTheImagesOfAnUpgradeAreListed(t *testing.T) {
	f := newFile(t)
	f.write(configMap("a", ""), "{{ if .Release.IsUpgrade }}\n"+
		"{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: in.example/migrate:1}]}}\n"+
		"{{ end }}")
	f.writeSteps("{name: app, release: {chart: ./chart}}")

	assert.Equal(t, "in.example/migrate:1\n", f.Bootstrap("images").OK().Stdout)
}

func TestAKustomizationsRemoteBaseIsNamedAsNotCovered(t *testing.T) {
	f := newFile(t)
	f.WriteFile("site/base.yaml", configMap("remote", "a: b"))
	served := f.serve("site")
	f.WriteFile("base/kustomization.yaml", "resources: ['"+served.URL+"/base.yaml']")
	f.WriteFile("overlay/kustomization.yaml", "resources: [../base]")
	f.writeSteps("{name: app, manifests: {paths: [overlay]}}")

	named := "the kustomization's remote " + served.URL + "/base.yaml"
	for _, command := range [][]string{{"lock"}, {"bundle", "create", "all.tar", "--images=false"}, {"apply"}} {
		assert.Contains(t, f.Bootstrap(command...).OK().Stderr,
			named+" is downloaded in every run; neither the lock nor a bundle covers it", command)
	}
	assert.True(t, f.exists("configmap/remote"))

	served.requests.Store(0)
	f.apply("--bundle=all.tar").Fails(named)
	assert.Zero(t, served.requests.Load())
}

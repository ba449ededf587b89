package fast

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

const (
	fluxLabels = "labels: {helm.toolkit.fluxcd.io/name: web, helm.toolkit.fluxcd.io/namespace: flux-system}"
	leftToFlux = "Flux has taken it over, as the HelmRelease flux-system/web"
)

// upgradeAsFlux stands in for Flux's helm-controller, which upgrades a release with its labels on every object.
func (f file) upgradeAsFlux() {
	f.stepOf("release", "flux", "", configMap("one, "+fluxLabels, "a: flux"))
	f.Helm4("upgrade", "app", "./flux", "--server-side=false").OK()
}

func TestAReleaseThatFluxHasTakenOverIsLeftAlone(t *testing.T) {
	t.Parallel()
	for name, takeOver := range map[string]func(file){
		"upgraded": file.upgradeAsFlux,
		"rolled back": func(f file) {
			f.upgradeAsFlux()
			f.Helm3("rollback", "app", "1").OK()
		},
		"with its revisions elsewhere": func(f file) {
			f.Apply(configMap("one, "+fluxLabels, "a: flux"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFile(t)
			app := func(fields, value string) string {
				return f.stepOf("release", "app", fields, configMap("one", "a: "+value))
			}
			next := f.stepOf("manifests", "next", "dependsOn: [app]", configMap("two", "a: '${step.app.version}'"))
			f.applySteps(app("", "old"), next)
			takeOver(f)
			state := func() string {
				return f.Get("{.items[*].metadata.resourceVersion}", "cm/one", "secret/sh.helm.release.v1.app.v1") + f.revisions()
			}
			before := state()
			assertSkips := func(command *lab.Command) {
				t.Helper()
				var found []string
				for _, step := range f.reportOn(command).Steps {
					if step.Name == "app" {
						found = append(found, string(step.Action)+": "+step.Message)
					}
				}
				assert.Equal(t, []string{"skipped: " + leftToFlux}, found)
				assert.Equal(t, before, state())
			}

			assertSkips(f.apply())
			f.assertNoWrites()
			assert.Contains(t, f.status("--detailed-exitcode").OK().Stdout, leftToFlux)
			f.writeSteps(app("", "new"), f.stepOf("manifests", "next", "dependsOn: [app]", configMap("three", "")))
			assertSkips(f.plan())
			assertSkips(f.apply("--prune", "--yes"))
			assert.True(t, f.exists("cm/three"), "its dependents run")
			f.writeSteps(app("absent: true", "new"))
			assertSkips(f.prune("--allow-data-loss"))
			f.writeSteps()
			assertSkips(f.prune())
			assertSkips(f.destroy("--allow-data-loss"))
			assertSkips(f.Bootstrap("release", "uninstall", "app"))
		})
	}
}

func TestFluxsObjectsAreNotInstalledOver(t *testing.T) {
	s := newRelease(t)
	s.Apply(configMap("one, "+fluxLabels+", annotations: {meta.helm.sh/release-name: app, "+
		"meta.helm.sh/release-namespace: "+s.Namespace+"}", "a: flux"))
	assert.Equal(t, leftToFlux, s.write(configMap("one", "a: ours")).converge().Message)
	assert.Empty(t, s.revisions())
}

func TestHelmTakesAReleaseBackFromFlux(t *testing.T) {
	f := newFile(t)
	f.applySteps(f.stepOf("release", "app", "", configMap("one", "a: old")))
	f.upgradeAsFlux()
	f.Helm3("upgrade", "app", "./app").OK()
	f.writeSteps(f.stepOf("release", "app", "", configMap("one", "a: new")))
	assert.Equal(t, report.Upgraded, f.converge().Action)
}

func TestFluxsLabelsInTheChartDoNotCount(t *testing.T) {
	s := newRelease(t)
	labelled := configMap("one, "+fluxLabels, "a: old")
	s.write(labelled).converge()
	assert.Equal(t, report.Upgraded, s.write(strings.Replace(labelled, "old", "new", 1)).converge().Action)
	assert.Equal(t, report.Upgraded, s.write(configMap("one", "")).converge().Action)
}

func TestNothingMovesOutOfFluxsRelease(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		f.applySteps(f.stepOf("release", "app", "", configMap("one", "a: old"), configMap("two", "")))
		f.upgradeAsFlux()
		f.writeSteps(
			f.stepOf("release", "app", "", configMap("two", "")),
			f.stepOf(kind, "other", "", configMap("one", "b: c")),
		)
		if kind == "release" {
			f.apply().Fails("are not this release's")
		} else {
			f.apply().OK()
		}
		f.destroy().OK()
		assert.Equal(t, `{"a":"flux"} app`,
			f.Get(`{.data} {.metadata.annotations.meta\.helm\.sh/release-name}`, "configmap/one"))
	})
}

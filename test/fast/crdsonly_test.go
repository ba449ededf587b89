package fast

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// operatorChart is a chart in ./app with a CRD among its templates, and one in a subchart's crds/.
type operatorChart struct {
	file
	templated, plain string
}

func newOperatorChart(t *testing.T) operatorChart {
	f := newFile(t)
	c := operatorChart{f, "crd/things.a." + f.Namespace + ".test", "crd/things.b." + f.Namespace + ".test"}
	c.publish("first")
	return c
}

// publish writes the chart, with a description in both schemas. The templated CRD also has a text that is made up.
func (c operatorChart) publish(description string) {
	crd := func(name string) string {
		return thingCRD(strings.TrimPrefix(name, "crd/things."), "{type: object, description: "+description+"}", "")
	}
	c.stepOf("release", "app", "", configMap("workload", ""),
		configMap("hook, annotations: {helm.sh/hook: pre-install}", ""),
		strings.Replace(crd(c.templated), "metadata: {",
			`metadata: {labels: {of: "{{ .Release.Name }}"}, annotations: {made-up: "{{ randAlpha 9 }}"}, `, 1))
	c.WriteFile("app/charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}")
	c.WriteFile("app/charts/sub/crds/thing.yaml", "---\n"+crd(c.plain))
}

func (c operatorChart) descriptions() string {
	return c.Get("{..openAPIV3Schema.description}", c.templated, c.plain)
}

const (
	crdsOfApp = "{name: crds, release: {name: app, chart: ./app, crdsOnly: true}}"
	wholeApp  = "{name: app, dependsOn: [crds], release: {chart: ./app}}"
)

func TestCRDsOnlyAppliesRepairsAndUpgradesThemAndDeletesNothing(t *testing.T) {
	c := newOperatorChart(t)
	c.applySteps(crdsOfApp)
	assert.Equal(t, "first first", c.descriptions())
	assert.False(t, c.exists("configmap/workload") || c.exists("configmap/hook"))
	assert.Empty(t, c.revisions())
	c.assertSettled()
	assert.Equal(t, 2, strings.Count(c.apply("--dry-run=client").OK().Stdout, "\nkind: "))

	c.edit("kubectl-edit", c.plain,
		`[{"op": "replace", "path": "/spec/versions/0/schema/openAPIV3Schema/description", "value": "edited"}]`)
	c.apply().OK()
	assert.Equal(t, "first first", c.descriptions())
	c.publish("second")
	c.apply().OK()
	assert.Equal(t, "second second", c.descriptions())

	c.assertSurvives(func() {
		c.Command("rm", "-r", "app/charts").OK()
		assert.Contains(t, c.apply().OK().Stdout, "kept: a crdsOnly step deletes nothing")
		c.stepOf("release", "app", "", configMap("workload", ""))
		c.assertRefused("the chart chart gives no CRD")
		c.Command("rm", "-r", "app").OK()
		assert.Equal(t, "1.0.0", c.reportOf(c.status("-ojson").OK()).Version)
		assert.Contains(t, c.destroy().OK().Stdout, "kept: a crdsOnly step deletes nothing")
	}, c.templated, c.plain)
	assert.Empty(t, c.Get("{.items[*].metadata.name}", "configmaps", "-lkubectl-bootstrap/format"))
}

func TestAReleaseFollowsItsCRDsInOneFile(t *testing.T) {
	t.Parallel()
	for name, early := range map[string]string{
		"of its name":     crdsOfApp,
		"of another name": strings.Replace(crdsOfApp, "name: app, ", "", 1),
		"adopting":        strings.Replace(crdsOfApp, "name: app", "takeOwnership: true", 1),
	} {
		t.Run(name, func(t *testing.T) {
			c := newOperatorChart(t)
			c.applySteps(early, wholeApp)
			c.assertNoWrites()
			c.assertSurvives(func() {
				c.publish("second")
				c.apply().OK()
				assert.Equal(t, "second second", c.descriptions())
				assert.Regexp(t, `^app \w{9}$`, c.Get("{.metadata.labels.of} {.metadata.annotations.made-up}", c.templated))
				c.assertNoWrites()
				c.destroy().OK()
			}, c.templated, c.plain)
			assert.False(t, c.exists("configmap/workload"))
		})
	}
}

func TestHelmTakesOverFromCRDsOnly(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"3", "4"} {
		t.Run(version, func(t *testing.T) {
			c := newOperatorChart(t)
			c.applySteps(crdsOfApp)
			c.helm(version, "install", "app", "./app").OK()
			c.publish("newer")
			c.helm(version, "upgrade", "app", "./app").OK()
			c.publish("first")
			c.assertNoWrites()
			assert.Equal(t, "newer first", c.descriptions())

			// The file is ahead now, and Helm follows.
			c.publish("newest")
			c.apply().OK()
			assert.Equal(t, "newest newest", c.descriptions())
			c.publish("beyond")
			c.helm(version, "upgrade", "app", "./app").OK()
		})
	}
}

func TestTurningCRDsOnlyOnAndOffLosesNothingUnasked(t *testing.T) {
	c := newOperatorChart(t)
	step := func(crdsOnly bool) string {
		return fmt.Sprintf("{name: app, release: {chart: ./app, crdsOnly: %t}}", crdsOnly)
	}
	c.applySteps(step(false))
	c.assertSurvives(func() {
		assert.Contains(t, c.applySteps(step(true)).Stdout, "--prune removes it")
	}, "configmap/workload")
	c.assertSurvives(func() {
		assert.Contains(t, c.plan("--prune").OK().Stdout, "configmap/workload will be deleted")
		c.prune().OK()
		assert.False(t, c.exists("configmap/workload"))
		c.assertNoWrites()
		assert.NotContains(t, c.applySteps(step(false)).Stdout, "--prune")
		c.assertNoWrites()
	}, c.templated, c.plain)
	assert.Equal(t, "1=deployed", c.revisions())
}

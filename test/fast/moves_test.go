package fast

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnObjectMovesBetweenSteps(t *testing.T) {
	t.Parallel()
	for _, kinds := range [][2]string{
		{"manifests", "manifests"},
		{"manifests", "release"},
		{"release", "manifests"},
		{"release", "release"},
	} {
		t.Run(kinds[0]+" to "+kinds[1], func(t *testing.T) {
			f := newFile(t)
			stays := configMap("stays", "")
			f.applySteps(f.stepOf(kinds[0], "old", "", stays, configMap("moves", "a: b, dropped: c")))
			f.edit("controller", "configmap/moves", `{"data": {"theirs": "d"}}`)
			old := f.stepOf(kinds[0], "old", "waitFor: [{object: cm/stays, for: 'jsonpath={.metadata.name}', output: name}]",
				stays)
			next := func(fields string) string { return f.stepOf(kinds[1], "new", fields, configMap("moves", "a: b")) }

			f.assertSurvives(func() {
				assert.Contains(t, f.applySteps(old, next("enabled: false")).Stdout, "configmap/moves kept: it is in the step new")
				// Its objects are known only once the old step has run.
				later := strings.NewReplacer("[new/templates]", "['${step.old.name}/templates']", "./new",
					"'./${step.old.name}'").Replace(next(""))
				f.Command("cp", "-r", "new", "stays").OK()
				f.writeSteps(old, later)
				f.apply("--only=old").OK()
				assert.NotContains(t, f.apply().OK().Stdout, "adopted")
			}, "configmap/moves")
			assert.JSONEq(t, `{"a": "b", "theirs": "d"}`, f.Get("{.data}", "configmap/moves"))
			assert.Equal(t, kinds[1] == "release",
				f.Get(`{.metadata.annotations.meta\.helm\.sh/release-name}`, "configmap/moves") == "new")
			f.assertNoWrites()
			f.destroy().OK()
			assert.False(t, f.exists("configmap/moves"))
		})
	}
}

func TestPruningWaitsForAStepThatIsKnownOnlyLater(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		const output = "waitFor: [{object: cm/stays, for: 'jsonpath={.metadata.name}', output: name}]"
		later := strings.Replace(f.stepOf("release", "later", "", configMap("other", "")), "release: {",
			"release: {values: {a: '${step.app.name}'}, ", 1)
		f.applySteps(f.stepOf(kind, "app", output, configMap("stays", ""), configMap("goes", "")), later)
		result := f.applySteps(f.stepOf(kind, "app", output, configMap("stays", "")), later)
		assert.Contains(t, result.Stdout, "configmap/goes deleted")
		assert.NotContains(t, result.Stdout, "kept")
		f.assertNoWrites()
	})
}

func TestARenamedStepThatIsDisabledIsNotPruned(t *testing.T) {
	forEachKind(t, func(_ *testing.T, f file, kind string) {
		f.applySteps(f.stepOf(kind, "db", "", configMap("data", "")))
		f.writeSteps(
			strings.Replace(f.stepOf(kind, "database", "enabled: false", configMap("data", "")), "release: {",
				"release: {name: db, ", 1),
		)
		f.assertSurvives(func() { f.prune().OK() }, "configmap/data")
	})
}

func TestAnObjectMovesToAHookOrToCRDs(t *testing.T) {
	f := newFile(t)
	crd := thingCRD(f.Namespace+".example.com", anySchema, "")
	f.applySteps(f.stepOf("manifests", "old", "", crd, configMap("hook", ""), configMap("dropped", "")))
	f.writeSteps(f.stepOf("release", "new", "", configMap("hook, annotations: {helm.sh/hook: pre-install}", "")))
	f.WriteFile("new/crds/thing.yaml", "---\n"+crd)
	plan := f.plan("--prune").OK().Stdout
	assert.Contains(t, plan, "configmap/dropped will be deleted")
	assert.NotContains(t, plan, "adopt")
	f.assertSurvives(func() { assert.Contains(t, f.prune().OK().Stdout, "manifests/old removed") }, "configmap/hook",
		"crd/things."+f.Namespace+".example.com")
}

func TestAnObjectMovesToAChartThatRendersItOnlyLater(t *testing.T) {
	t.Parallel()
	const output = "waitFor: [{object: cm/stays, for: 'jsonpath={.metadata.name}', output: name}]"
	stays := configMap("stays", "")
	t.Run("for an API", func(t *testing.T) {
		f := newFile(t)
		group := f.Namespace + ".example.com"
		f.applySteps(f.stepOf("manifests", "old", "", stays, configMap("moves", "")))
		f.assertSurvives(func() {
			f.applySteps(
				f.stepOf("manifests", "old", "", stays),
				f.stepOf("manifests", "api", "dependsOn: [old]", thingCRD(group, anySchema, "")),
				f.stepOf("release", "new", "dependsOn: [api]",
					`{{ if .Capabilities.APIVersions.Has "`+group+`/v1" }}`+configMap("moves", "")+"{{ end }}"),
			)
		}, "configmap/moves")
	})
	t.Run("for an output, while it is disabled", func(t *testing.T) {
		f := newFile(t)
		f.applySteps(f.stepOf("manifests", "old", "", stays, configMap("moves", "")))
		next := f.stepOf("release", "new", "enabled: false",
			`{{ if eq .Values.name "stays" }}`+configMap("moves", "")+"{{ end }}")
		f.assertSurvives(func() {
			f.applySteps(f.stepOf("manifests", "old", output, stays),
				strings.Replace(next, "release: {", "release: {values: {name: '${step.old.name}'}, ", 1))
		}, "configmap/moves")
	})
}

func TestANamespaceStaysForAReleaseThatIsYetToBeInstalled(t *testing.T) {
	f := newFile(t)
	inner := f.Namespace + "-inner"
	f.applySteps(f.stepOf("manifests", "old", "", namespace(inner), configMap("stays", "")))
	next := strings.Replace(f.stepOf("release", "new", "dependsOn: [old]", configMap("own", "")), "release: {",
		"release: {createNamespace: true, namespace: "+inner+", ", 1)
	f.assertSurvives(func() { f.applySteps(f.stepOf("manifests", "old", "", configMap("stays", "")), next) },
		"namespace/"+inner)
}

func TestAReleaseThatItsStepNoLongerNamesKeepsItsObjects(t *testing.T) {
	f := newFile(t)
	named := func(name, fields string) string {
		return strings.Replace(f.stepOf("release", "app", fields, configMap("data", "")), "release: {",
			"release: {name: "+name+", ", 1)
	}
	f.applySteps(named("one", ""))
	f.writeSteps(named("two", "protect: true"))
	f.apply().Fails("owned by the release one")
	f.assertSurvives(func() { f.prune().OK() }, "configmap/data")
	f.writeSteps(named("three", ""))
	f.prune().Fails("owned by the release two")
}

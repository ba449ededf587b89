package fast

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnAdoptedObjectIsGivenBack(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		f.Kubectl("create", "configmap", "theirs", "--from-literal=same=a", "--from-literal=replaced=b", "--from-literal=other=c").OK()
		f.Kubectl("create", "secret", "generic", "theirs", "--from-literal=replaced=canary").OK()
		content := func() string { return f.Get("{.data}{.metadata.labels}{.metadata.annotations}", "configmap/theirs") }
		before := content()
		tweaks := []string{
			configMap("own", ""), configMap("theirs, labels: {added: x}", "same: a, replaced: ours, added: ours"),
			"{apiVersion: v1, kind: Secret, metadata: {name: theirs}, stringData: {replaced: ours, added: ours}}",
		}
		f.assertSurvives(func() {
			f.writeSteps(adopting(f.stepOf(kind, "app", "", tweaks...)))
			assert.Contains(t, f.plan().OK().Stdout, "configmap/theirs configured and adopted")
			f.apply().OK()
			assert.Equal(t, "ours ours", f.Get("{.data.replaced} {.data.added}", "configmap/theirs"))
			assert.NotContains(t, f.Get("{.metadata}", "secret/theirs"), "Y2FuYXJ5", "a Secret's value is not copied")
			f.assertNoWrites()

			assert.Contains(t, f.applySteps(f.stepOf(kind, "app", "", tweaks[0])).Stdout, "configmap/theirs kept: it was there before")
			assert.Equal(t, before, content())
			assert.JSONEq(t, `{"replaced": "b3Vycw=="}`, f.Get("{.data}", "secret/theirs"), "its earlier value is not known, and ours is better than none")

			f.applySteps(adopting(f.stepOf(kind, "app", "", tweaks...)))
			f.destroy("--allow-data-loss").OK()
			assert.Equal(t, before, content())
		}, "configmap/theirs", "secret/theirs")
		assert.False(t, f.exists("configmap/own"))
	})
}

func TestAnAdoptedObjectThatWasUpgradedSinceStaysAsItIs(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		f.Apply(withImage("app:1"))
		f.applySteps(adopting(f.stepOf(kind, "app", "", withImage("app:1"))))
		f.applySteps(f.stepOf(kind, "app", "", withImage("app:2")))
		f.assertSurvives(func() { f.destroy().OK() }, "deployment/web")
		assert.Equal(t, "app:2", f.Get("{..image}", "deployment/web"))
	})
}

func TestOriginsInAnInventoryOfFormat1AreInferred(t *testing.T) {
	f := newFile(t)
	const inventory = "kubectl-bootstrap.manifests."
	applyAsBefore := func(manifest string) {
		f.Kubectl("apply", "--server-side", "--field-manager=kubectl-bootstrap", "-f-").Stdin("---\n" + manifest).OK()
	}
	f.applySteps(f.stepOf("manifests", "app", "", configMap("first", "")))
	applyAsBefore(configMap("made", "a: b"))
	f.Kubectl("create", "configmap", "theirs", "--from-literal=a=theirs").OK()
	applyAsBefore(configMap("theirs", "added: ours"))
	var entries []string
	for _, name := range []string{"made", "theirs"} {
		entries = append(entries, `{\"kind\":\"ConfigMap\",\"namespace\":\"`+f.Namespace+`\",\"name\":\"`+name+`\",\"digest\":\"0\"}`)
	}
	f.edit("kubectl-bootstrap", "configmap/"+inventory+f.Namespace+".app", `{"data": {"inventory.json": "{\"objects\":[`+strings.Join(entries, ",")+`]}"}}`)

	f.assertSurvives(func() { f.destroy().OK() }, "configmap/theirs")
	assert.JSONEq(t, `{"a": "theirs"}`, f.Get("{.data}", "configmap/theirs"))
	assert.False(t, f.exists("configmap/made"))
}

func TestAStepThatNeverStartedOwnsNothing(t *testing.T) {
	f := newFile(t)
	db := f.stepOf("release", "db", "dependsOn: [first]", configMap("data", ""))
	f.Helm4("install", "db", "./db").OK()
	f.writeSteps(f.stepOf("manifests", "first", "", service("ports: [{port: 0}]")), db)
	f.apply().Fails("it needs first")
	f.assertSurvives(func() { f.destroy().OK() }, "configmap/data")
	assert.Equal(t, "1=deployed", f.revisions())
}

func TestTheLastOfTwoFilesDeletesWhatTheyShare(t *testing.T) {
	f := newFile(t)
	shared := f.stepOf("manifests", "app", "", configMap("shared", "a: b"))
	f.applySteps(shared)
	elsewhere := f.NewNamespace()
	f.WriteFile("other.yaml", "{apiVersion: bootstrap/v1, kind: Bootstrap, name: other, namespace: "+f.Namespace+", recordNamespace: "+elsewhere+", steps: ["+shared+"]}")
	f.Bootstrap("apply", "-f", "other.yaml").OK()
	f.assertSurvives(func() {
		assert.Contains(t, f.destroy().OK().Stdout, "configmap/shared kept: the step app of the file other has it too")
	}, "configmap/shared")
	f.Bootstrap("destroy", "-f", "other.yaml", "--yes").OK()
	assert.False(t, f.exists("configmap/shared"))
}

func TestAHookLeavesAStrangersObjectAlone(t *testing.T) {
	f := newFile(t)
	f.Kubectl("create", "configmap", "theirs").OK()
	f.writeSteps(f.stepOf("release", "app", "", configMap("theirs, annotations: {helm.sh/hook: pre-install}", "")))
	f.assertSurvives(func() { f.apply().Fails("configmap/theirs exists already") }, "configmap/theirs")
}

func TestAnObjectMovesBetweenSteps(t *testing.T) {
	t.Parallel()
	for _, kinds := range [][2]string{{"manifests", "manifests"}, {"manifests", "release"}, {"release", "manifests"}, {"release", "release"}} {
		t.Run(kinds[0]+" to "+kinds[1], func(t *testing.T) {
			f := newFile(t)
			stays := configMap("stays", "")
			f.applySteps(f.stepOf(kinds[0], "old", "", stays, configMap("moves", "a: b, dropped: c")))
			f.edit("controller", "configmap/moves", `{"data": {"theirs": "d"}}`)
			old := f.stepOf(kinds[0], "old", "waitFor: [{object: cm/stays, for: 'jsonpath={.metadata.name}', output: name}]", stays)
			next := func(fields string) string { return f.stepOf(kinds[1], "new", fields, configMap("moves", "a: b")) }

			f.assertSurvives(func() {
				assert.Contains(t, f.applySteps(old, next("enabled: false")).Stdout, "configmap/moves kept: it is in the step new")
				// Its objects are known only once the old step has run.
				later := strings.NewReplacer("[new/templates]", "['${step.old.name}/templates']", "./new", "'./${step.old.name}'").Replace(next(""))
				f.Command("cp", "-r", "new", "stays").OK()
				f.writeSteps(old, later)
				f.apply("--only=old").OK()
				assert.NotContains(t, f.apply().OK().Stdout, "adopted")
			}, "configmap/moves")
			assert.JSONEq(t, `{"a": "b", "theirs": "d"}`, f.Get("{.data}", "configmap/moves"))
			assert.Equal(t, kinds[1] == "release", f.Get(`{.metadata.annotations.meta\.helm\.sh/release-name}`, "configmap/moves") == "new")
			f.assertNoWrites()
			f.destroy().OK()
			assert.False(t, f.exists("configmap/moves"))
		})
	}
}

func TestPruningWaitsForAStepThatIsKnownOnlyLater(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		const output = "waitFor: [{object: cm/stays, for: 'jsonpath={.metadata.name}', output: name}]"
		later := strings.Replace(f.stepOf("release", "later", "", configMap("other", "")), "release: {", "release: {values: {a: '${step.app.name}'}, ", 1)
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
		f.writeSteps(strings.Replace(f.stepOf(kind, "database", "enabled: false", configMap("data", "")), "release: {", "release: {name: db, ", 1))
		f.assertSurvives(func() { f.prune().OK() }, "configmap/data")
	})
}

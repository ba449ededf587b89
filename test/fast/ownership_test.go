package fast

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnAdoptedObjectIsGivenBack(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		f.Kubectl("create", "configmap", "theirs", "--from-literal=same=a", "--from-literal=replaced=b",
			"--from-literal=other=c").OK()
		f.Kubectl("create", "secret", "generic", "theirs", "--from-literal=replaced=canary").OK()
		content := func() string { return f.Get("{.data}{.metadata.labels}{.metadata.annotations}", "configmap/theirs") }
		before := content()
		tweaks := []string{
			configMap("own", ""), configMap("theirs, labels: {added: x}", "same: a, replaced: ours, added: ours"),
			"{apiVersion: v1, kind: Secret, metadata: {name: theirs}, stringData: {replaced: ours, added: ours}}",
		}
		f.assertSurvives(func() {
			f.writeSteps(adopting(f.stepOf(kind, "app", "", tweaks...)))
			assert.Contains(t, f.plan().OK().Stdout, "! configmap/theirs will be changed, and adopted")
			f.apply().OK()
			assert.Equal(t, "ours ours", f.Get("{.data.replaced} {.data.added}", "configmap/theirs"))
			assert.NotContains(t, f.Get("{.metadata}", "secret/theirs"), "Y2FuYXJ5", "a Secret's value is not copied")
			f.assertNoWrites()

			assert.Contains(t, f.applySteps(f.stepOf(kind, "app", "", tweaks[0])).Stdout,
				"configmap/theirs kept: it was there before")
			assert.Equal(t, before, content())
			assert.JSONEq(t, `{"replaced": "b3Vycw=="}`, f.Get("{.data}", "secret/theirs"),
				"its earlier value is not known, and ours is better than none")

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

func TestObjectsThatWereRestoredWithTheirStepAreStillItsOwn(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		for _, restore := range []string{"create", "apply"} {
			f.applySteps(f.stepOf(kind, "app", "", configMap("own", "a: b")))
			backup := f.Kubectl("get", "configmaps,secrets", "-oyaml").OK().Stdout
			f.Kubectl("delete", "configmaps,secrets", "--all").OK()
			f.Kubectl(restore, "-f-").Stdin(regexp.MustCompile(`(?m)^ +(resourceVersion|uid): .*\n`).
				ReplaceAllString(backup, "")).OK()
			f.destroy().OK()
			assert.False(t, f.exists("configmap/own"), restore)
		}
	})
}

func TestOriginsInAnInventoryOfFormat1AreInferred(t *testing.T) {
	f := newFile(t)
	const inventory = "kubectl-bootstrap.manifests."
	applyAsBefore := func(manifest string) {
		f.Kubectl("apply", "--server-side", "--force-conflicts", "--field-manager=kubectl-bootstrap",
			"-f-").Stdin("---\n" + manifest).
			OK()
	}
	f.applySteps(f.stepOf("manifests", "app", "", configMap("first", "")))
	applyAsBefore(configMap("made", "a: b"))
	f.Kubectl("create", "configmap", "theirs", "--from-literal=a=theirs").OK()
	applyAsBefore(configMap("theirs, labels: {added: ours}", "a: ours"))
	var entries []string
	for _, name := range []string{"made", "theirs"} {
		entries = append(entries,
			`{\"kind\":\"ConfigMap\",\"namespace\":\"`+f.Namespace+`\",\"name\":\"`+name+`\",\"digest\":\"0\"}`)
	}
	f.edit("kubectl-bootstrap", "configmap/"+inventory+f.Namespace+".app",
		`{"data": {"inventory.json": "{\"objects\":[`+strings.Join(entries, ",")+`]}"}}`)

	f.assertSurvives(func() { f.destroy().OK() }, "configmap/theirs")
	assert.Equal(t, "ours", f.Get("{.data.a}{.metadata.labels}", "configmap/theirs"),
		"what may have replaced a value stays")
	assert.False(t, f.exists("configmap/made"))
}

func TestAReleaseKeepsWhatKubectlCreatedAndHelmAdopted(t *testing.T) {
	f := newFile(t)
	f.Kubectl("create", "configmap", "theirs", "--from-literal=a=theirs").OK()
	f.stepOf("release", "app", "", configMap("own", ""), configMap("theirs", ""))
	f.Helm3("install", "app", "./app", "--take-ownership").OK()
	f.assertSurvives(func() { f.applySteps(f.stepOf("release", "app", "", configMap("own", ""))) }, "configmap/theirs")
}

func TestAStepInARecordOfFormat1MayNeverHaveStarted(t *testing.T) {
	f := newFile(t)
	db := f.stepOf("release", "db", "", configMap("data", ""))
	f.Helm3("install", "db", "./db").OK()
	f.applySteps(db)
	record := "configmap/kubectl-bootstrap.file." + f.Namespace
	f.Kubectl("replace", "-f-").
		Stdin(strings.ReplaceAll(f.Kubectl("get", record, "-o=json").OK().Stdout, `,\"started\":true`, "")).OK()
	f.assertSurvives(func() { assert.Contains(t, f.destroy().OK().Stdout, "release/db kept") }, "configmap/data")
	assert.False(t, f.exists(record))
}

func TestFilesThatShareAnObjectRemoveOnlyTheirOwnFields(t *testing.T) {
	f := newFile(t)
	f.applySteps(f.stepOf("manifests", "app", "", configMap("shared", "a: first")))
	applyOther := func(labels string) {
		step := f.stepOf("manifests", "other", "", configMap("shared, labels: {"+labels+"}", ""))
		f.WriteFile("other.yaml",
			"{apiVersion: bootstrap/v1, kind: Bootstrap, name: other, namespace: "+f.Namespace+", recordNamespace: "+
				f.Namespace+", steps: ["+step+"]}")
		f.Bootstrap("apply", "-f", "other.yaml").OK()
	}
	applyOther("team: b, dropped: c")
	f.assertNoWrites()
	f.applySteps(f.stepOf("manifests", "app", "", configMap("shared", "b: second")))
	applyOther("team: b")
	assert.Equal(t, `{"b":"second"} {"team":"b"}`, f.Get("{.data} {.metadata.labels}", "configmap/shared"))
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
	f.WriteFile("other.yaml",
		"{apiVersion: bootstrap/v1, kind: Bootstrap, name: other, namespace: "+f.Namespace+", recordNamespace: "+elsewhere+
			", steps: ["+shared+"]}")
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
	f.assertSurvives(func() {
		f.assertRefused("exist already", "configmap/theirs")
		hook := configMap(
			"theirs, annotations: {helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-delete-policy: "+
				"'before-hook-creation,hook-succeeded'}",
			"",
		)
		assert.Contains(t, f.applySteps(adopting(f.stepOf("release", "app", "", hook))).Stderr,
			"adopting configmap/theirs as a hook")
		f.applySteps(f.stepOf("release", "app", "", hook, configMap("more", "")))
	}, "configmap/theirs")
}

func TestAnInstallOnlyStepDoesNotOwnWhatItLeftAlone(t *testing.T) {
	f := newFile(t)
	db := f.stepOf("release", "db", "installOnly: true", configMap("data", ""))
	f.Helm3("install", "db", "./db").OK()
	f.applySteps(db, f.stepOf("release", "app", "installOnly: true", configMap("app", "")))
	f.assertSurvives(func() { f.destroy().OK() }, "configmap/data")
	assert.False(t, f.exists("configmap/app"))
}

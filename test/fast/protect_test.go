package fast

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestProtectionCountsAsSoonAsTheFileSaysIt(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		data := configMap("data", "")
		f.applySteps(f.stepOf(kind, "db", "", data))
		f.assertSurvives(func() {
			f.writeSteps(
				strings.Replace(f.stepOf(kind, "database", "protect: true", data), "release: {", "release: {name: db, ", 1),
			)
			f.destroy().OK()

			f.WriteFile("bootstrap.yaml",
				"{apiVersion: bootstrap/v1, kind: Bootstrap, name: "+f.Namespace+", namespace: "+f.Namespace+
					", recordNamespace: "+f.Namespace+", vars: {prod: {}}, steps: ["+f.stepOf(kind, "db", "protect: '${var.prod}'",
					data)+"]}")
			f.destroy().Fails("whether the step db is protected", "the variable prod has no value")
			f.destroy("--var=prod=true").OK()

			f.applySteps(f.stepOf(kind, "db", "enabled: false, protect: true", data))
			f.writeSteps()
			assert.Contains(t, f.prune().OK().Stdout, "it is protected")
		}, "configmap/data")

		f.applySteps(f.stepOf(kind, "db", "", data))
		f.destroy().OK()
		assert.False(t, f.exists("configmap/data"))
	})
}

func TestProtectionCoversPruningInsideTheStep(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		f.applySteps(f.stepOf(kind, "db", "", configMap("stays", ""), configMap("dropped", "")))
		f.writeSteps(f.stepOf(kind, "db", "protect: true", configMap("stays", "")))
		f.assertSurvives(func() {
			assert.Contains(t, f.prune("--allow-data-loss").OK().Stdout, "configmap/dropped kept: its step is protected")
		}, "configmap/dropped")
		f.assertNoWrites()
		f.applySteps(f.stepOf(kind, "db", "", configMap("stays", "")))
		assert.False(t, f.exists("configmap/dropped"))
	})
}

func TestTheResourcePolicyIsReadAsHelmReadsIt(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		policy := func(name, value string) string {
			return configMap(name+", annotations: {helm.sh/resource-policy: '"+value+"'}", "")
		}
		f.applySteps(
			f.stepOf(kind, "app", "", policy("upper", "Keep"), policy("space", "keep "), policy("stored", "keep"),
				policy("other", "delete")),
		)
		f.Kubectl("annotate", "configmap/stored", "helm.sh/resource-policy-").OK()
		f.assertSurvives(func() { f.destroy().OK() }, "configmap/upper", "configmap/space", "configmap/stored")
		assert.False(t, f.exists("configmap/other"))
	})
}

func TestProtectionCoversAnObjectThatAnotherStepHadBefore(t *testing.T) {
	forEachKind(t, func(_ *testing.T, f file, kind string) {
		key, data := configMap("key", ""), configMap("data", "")
		vault := func(objects ...string) string { return f.stepOf(kind, "vault", "protect: true", objects...) }
		f.applySteps(f.stepOf("manifests", "app", "", configMap("app", ""), data), vault(key))
		f.assertSurvives(func() {
			f.writeSteps(f.stepOf("manifests", "app", "", configMap("app", "")), vault(key, data))
			f.destroy().OK()
			f.applySteps(vault(key, data))
			f.writeSteps(vault(key))
			f.prune().OK()
			f.destroy().OK()
		}, "configmap/data")
	})
}

func TestProtectionCoversAManifestsStepThatIsRenamedAtOnce(t *testing.T) {
	f := newFile(t)
	f.applySteps(f.stepOf("manifests", "db", "", configMap("one", ""), configMap("two", "")))
	f.writeSteps(f.stepOf("manifests", "database", "protect: true", configMap("one", "")))
	f.assertSurvives(func() { f.prune().OK(); f.prune().OK() }, "configmap/one", "configmap/two")
}

func TestAPolicyThatOnlyTheManifestHadOutlastsIt(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		inner := f.Namespace + "-inner"
		f.applySteps(f.stepOf(kind, "app", "", namespace(inner+", annotations: {helm.sh/resource-policy: keep}")))
		f.Kubectl("annotate", "namespace/"+inner, "helm.sh/resource-policy-").OK()
		f.assertSurvives(func() { f.destroy("--allow-data-loss").OK() }, "namespace/"+inner)
		assert.Equal(t, "keep", f.Get(`{.metadata.annotations.helm\.sh/resource-policy}`, "namespace/"+inner))
	})
}

package fast

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// withSettings adds to the settings of a step from stepOf.
func withSettings(step, settings string) string {
	return strings.NewReplacer("release: {", "release: {"+settings+", ", "manifests: {", "manifests: {"+settings+", ").
		Replace(step)
}

func TestPatchesAreAppliedChangedAndDropped(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		app := f.stepOf(kind, "app", "", deployment("", "", ""), configMap("goes", ""))
		write := func(patches string) {
			f.writeWithHead("vars: {count: {default: 3}}", withSettings(app, "patches: ["+patches+"]"))
		}
		const fields = "{.spec.replicas} {.spec.template.spec.containers[0].image} {..containers[0].workingDir}"
		write(`{target: {kind: Deployment, namespace: ` + f.Namespace + `},
  patch: {spec: {replicas: "${var.count}", template: {spec: {containers: [{name: main, workingDir: /a}]}}}}},
 {patch: "kind: ConfigMap\nmetadata: {name: goes}\n$patch: delete"}`)
		f.apply().OK()
		assert.Equal(t, "3 app:1 /a", f.Get(fields, "deployment/web"))
		assert.False(t, f.exists("configmap/goes"))
		f.assertSettled()
		f.status().OK()

		write(`{target: {name: web}, patch: [{op: add, path: /spec/replicas, value: 2}]}`)
		f.apply().OK()
		assert.Equal(t, "2 app:1 ", f.Get(fields, "deployment/web"))
		assert.True(t, f.exists("configmap/goes"))

		write("{target: {name: web}, patch: {spec: {paused: true}}},\n{target: {name: wbe}, patch: {a: b}}")
		f.assertRefused("patches[1] (bootstrap.yaml:2) matches no object: none has {name: wbe}")
		f.applySteps(app)
		assert.Equal(t, "1 app:1 ", f.Get(fields, "deployment/web"))
	})
}

func TestPatchesReachHooksCRDsAndTheStoredManifest(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"3", "4"} {
		t.Run(version, func(t *testing.T) {
			f := newFile(t)
			const untouched = "# As written.\n{apiVersion: v1, kind: ConfigMap,   metadata: {name: plain}}"
			app := f.stepOf("release", "app", "", untouched,
				configMap("random", `a: "{{ randAlpha 9 }}"`),
				configMap("hook, annotations: {helm.sh/hook: pre-install}", ""),
				configMap("was-hook, annotations: {helm.sh/hook: pre-delete}", ""),
				"{apiVersion: v1, kind: List, items: ["+configMap("item", "")+"]}")
			group := f.Namespace + ".example.com"
			f.WriteFile("app/crds/thing.yaml", "---\n"+thingCRD(group, anySchema, ""))
			require.NoError(t, os.Chmod(f.WriteFile("post", "#!/bin/sh\nsed s/patched/patched-then-piped/"), 0o700))
			app = withSettings(app, "helmVersion: "+version+`, patches: [
  {target: {name: "random|.*hook|item"}, patch: {data: {z: "patched\n"}}},
  {target: {name: was-hook}, patch: {metadata: {annotations: null}}},
  {target: {kind: CustomResourceDefinition}, patch: {metadata: {labels: {a: b}}}}]`)
			f.applySteps(app)
			assert.Equal(t, "patched\n patched\n patched\n patched\n",
				f.Get("{.items[*].data.z}", "configmaps", "random", "hook", "was-hook", "item"))
			assert.Equal(t, "b", f.Get("{.metadata.labels.a}", "crd/things."+group))
			stored := f.helm(version, "get", "manifest", "app").OK().Stdout
			assert.Contains(t, stored, untouched)
			assert.Equal(t, 3, strings.Count(stored, "patched"))
			f.assertSettled()

			f.applySteps(withSettings(app, "postrender: {binaryPath: ./post}"))
			assert.Equal(t, "patched-then-piped\n", f.Get("{.data.z}", "configmap/random"))
			f.assertSettled()
		})
	}
}

func TestAnUnchangedPatchCostsNoRendering(t *testing.T) {
	f := newFile(t)
	f.applySteps(withSettings(
		f.stepOf("release", "app", "", configMap("one", `a: "{{ lookup "v1" "ConfigMap" .Release.Namespace "probe" }}"`)),
		"patches: [{target: {name: one}, patch: {data: {b: c}}}]"))
	proxy := f.Proxy(nil)
	f.apply().Kubeconfig(proxy.Kubeconfig).OK()
	assert.Contains(t, fmt.Sprint(proxy.Requests()), "sh.helm.release.v1.app.v1")
	assert.NotContains(t, fmt.Sprint(proxy.Requests()), "probe")
}

func TestAPatchTakesOutputsAndSecrets(t *testing.T) {
	forEachKind(t, func(t *testing.T, f file, kind string) {
		const output = "waitFor: [{object: cm/two, for: 'jsonpath={.metadata.name}', output: name}]"
		f.writeWithHead("vars: {token: {default: made-up-text, sensitive: true}}",
			f.stepOf("manifests", "first", output, configMap("two", "")),
			withSettings(f.stepOf(kind, "app", "", "{apiVersion: v1, kind: Secret, metadata: {name: two}}"),
				`patches: [{target: {name: "${step.first.name}"}, patch: "stringData: {a: ${var.token}}"}]`))
		printed := fmt.Sprint(f.plan().OK(), f.apply().OK())
		assert.Contains(t, printed, "known after")
		assert.NotContains(t, printed, "made-up-text")
		assert.Equal(t, "made-up-text",
			f.Kubectl("get", "secret/two", "-ogo-template={{base64decode .data.a}}").OK().Stdout)
	})
}

func TestAPatchOfAnObjectThatNeedsTheClusterDoesNotStopARendering(t *testing.T) {
	f := newFile(t)
	f.writeSteps(withSettings(f.stepOf("release", "app", "",
		`{{ if .Capabilities.APIVersions.Has "none.example.com/v1" }}`+configMap("maybe", "")+"{{ end }}"),
		"patches: [{target: {name: maybe}, patch: {data: {a: b}}}]"))
	assert.Contains(t, f.apply("--dry-run=client").OK().Stderr, "matches no object")
	f.assertRefused("matches no object")
}

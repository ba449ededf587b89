package fast

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

const (
	pluginsFolder = ".local/share/helm/plugins"
	// majorVersion is a field of a ConfigMap that shows which Helm has rendered it.
	majorVersion = `helm: "{{ substr 1 2 .Capabilities.HelmVersion.Version }}", n: "{{ .Values.n }}"`
)

// writePlugin installs a Helm plugin whose program is "run", and returns the program's path.
func (s step) writePlugin(name, manifest, script string) string {
	s.WriteFile(path.Join(pluginsFolder, name, "plugin.yaml"), manifest)
	program := s.WriteFile(path.Join(pluginsFolder, name, "run"), "#!/bin/sh\n"+script)
	require.NoError(s.t, os.Chmod(program, 0o700))
	return program
}

func (s step) writeMirrorPlugin() string {
	return s.writePlugin(
		"mirror",
		`{apiVersion: v1, type: postrenderer/v1, name: mirror, version: 1.0.0, runtime: subprocess,
  runtimeConfig: {platformCommand: [{os: plan9, command: other}, {command: "${HELM_PLUGIN_DIR}/run"}]}}`,
		"sed s,upstream/,mirror/,; echo ---; echo '"+configMap("added", "")+"'",
	)
}

func TestAReleaseKeepsTheHelmThatRenderedItLast(t *testing.T) {
	t.Parallel()
	// Each change is made by the plugin, with or without a version, or by Helm.
	for changes, want := range map[string]string{
		"plugin": "3", "plugin4": "4", "helm3": "3", "helm4": "4", "plugin4 plugin3": "3", "plugin4 helm3": "3",
		"plugin3 helm4": "4", "helm4 plugin": "4", "helm3 helm4 rollback4": "3", "plugin4 plugin3 rollback3": "4",
		"helm4 plugin3 rollback3": "4", "plugin3 helm4 rollback4": "3",
	} {
		t.Run(changes, func(t *testing.T) {
			s := newRelease(t).write(configMap("one", majorVersion))
			for i, change := range strings.Fields(changes) {
				set, by := fmt.Sprintf("--set=n=%d", i), strings.TrimRight(change, "34")
				switch version := strings.TrimPrefix(change, by); by {
				case "plugin":
					s.apply(set, "--helm-version="+cmp.Or(version, "0")).OK()
				case "helm":
					s.helm(version, "upgrade", "--install", "app", "./chart", set).OK()
				default:
					s.helm(version, "rollback", "app", "1").OK()
				}
			}
			s.apply("--set=n=last").OK()
			assert.Equal(t, want, s.Get("{.data.helm}", "configmap/one"))
			s.assertSettled("--set=n=last")
		})
	}
}

func TestAnotherHelmThatRendersTheSameMakesNoRevisionAndIsKept(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"plugin", "helm"} {
		t.Run(first, func(t *testing.T) {
			s := newRelease(t).write(configMap("one", `random: "{{ randAlpha 9 }}", all: {{ toJson .Values | quote }}`))
			if first == "helm" {
				s.Helm3("install", "app", "./chart").OK()
			} else {
				s.apply().OK()
			}
			assert.Equal(t, report.Unchanged, s.converge("--helm-version=4").Action)
			s.assertSettled("--helm-version=4")
			s.assertSettled()
			assert.Equal(t, "1=deployed", s.revisions())

			s.WriteFile("chart/values.yaml", "a: 1\n---\na: 2")
			s.apply().OK()
			s.WriteFile("chart/values.yaml", "a: 1\n---\na: 3")
			s.apply().OK()
			assert.JSONEq(t, `{"a": 3}`, s.Get("{.data.all}", "configmap/one"), "a change in a later document counts")
			assert.Equal(t, report.Upgraded, s.converge("--helm-version=3").Action)
			assert.JSONEq(t, `{"a": 1}`, s.Get("{.data.all}", "configmap/one"))
		})
	}
}

func TestAFileGivesItsHelmToTheReleasesThatNameNone(t *testing.T) {
	f := newFile(t)
	one := f.stepOf("release", "one", "", configMap("one", majorVersion))
	two := f.stepOf("release", "two", "", configMap("two", majorVersion))
	f.writeWithHead(`helmVersion: "${var.helm}", vars: {helm: {default: 4}}`, one,
		strings.Replace(two, "release: {", "release: {helmVersion: 3, ", 1))
	f.apply().OK()
	assert.Equal(t, "4 3", f.Get("{.items[*].data.helm}", "configmap/one", "configmap/two"))
	f.apply("--var=helm=2").Fails("bootstrap.yaml:1: helmVersion: must be 3 or 4, and is 2")
}

func TestAChartThatNeedsHelm4SaysSo(t *testing.T) {
	f := newFile(t)
	f.writeSteps("{name: app, release: {chart: ./chart}}")
	render := func(flags ...string) *lab.Command {
		return f.Bootstrap(append([]string{"release", "app", "./chart", "--dry-run=client"}, flags...)...)
	}
	f.write(configMap("one", "a: {{ mustToYaml 1 | quote }}"))
	render().Fails("mustToYaml", "use --helm-version=4")
	f.assertRefused("use helmVersion: 4")
	f.write(configMap("one", `a: {{ required "set a" .Values.a | mustToYaml }}`))
	render().Fails("Helm 4 has that function")
	f.write(configMap("one", `a: {{ noSuchFunction }}`))
	assert.NotContains(t, render().Fails("noSuchFunction").Stderr, "Helm 4")

	f.write(configMap("one", "a: '{{ .Values.a }}'"))
	f.WriteFile("chart/charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}")
	f.WriteFile("chart/charts/sub/values.yaml", "a: 1\n---\na: 2")
	f.WriteFile("v.yaml", "---\na: 1\n---\na: 2")
	warnings := render("-f", "v.yaml").OK().Stderr
	assert.Regexp(t, `chart/charts/sub/values.yaml:2: .* use --helm-version=4`, warnings)
	assert.Regexp(t, `v.yaml:3: .* use --helm-version=4`, warnings)
	assert.Empty(t, render("-f", "v.yaml", "--helm-version=4").OK().Stderr)

	f.writeMirrorPlugin()
	render("--post-renderer=mirror").Fails("is a plugin of Helm 4: use --helm-version=4")
	render("--post-renderer=none", "--helm-version=4").Fails("neither an installed Helm plugin nor a program")

	f.WriteFile("chart/values.schema.json", `{"$ref": "file://`+f.Home+`/none.json"}`)
	for _, version := range []string{"3", "4"} {
		render("--helm-version=" + version).Fails("cannot be loaded; use --skip-schema-validation")
	}
}

func TestWhatHelm4StoredSurvivesOurWrites(t *testing.T) {
	s := newRelease(t).write(configMap("one", `a: "{{ .Values.a }}"`))
	s.Helm4("install", "app", "./chart", "--set=a=made-up-text").OK()
	before := s.storedJSON(s.Namespace, 1)
	s.apply("--set-sensitive=a=made-up-text").OK()
	s.apply("--set=a=other").OK()
	assert.Equal(t, "1=superseded 2=deployed", s.revisions())

	withoutOurs := func(data []byte) map[string]any {
		var stored map[string]any
		require.NoError(t, json.Unmarshal(data, &stored))
		unstructured.RemoveNestedField(stored, "info", "status")
		unstructured.RemoveNestedField(stored, "chart", "metadata", "annotations")
		return stored
	}
	assert.Equal(t, "ssa", withoutOurs(before)["apply_method"])
	assert.Equal(t, withoutOurs(before), withoutOurs(s.storedJSON(s.Namespace, 1)))
	s.Helm4("rollback", "app", "1").OK()
	s.Helm4("upgrade", "app", "./chart", "--set=a=last").OK()
}

func TestGetterPluginsOfBothFormatsWorkSideBySide(t *testing.T) {
	s := newRelease(t).write(configMap("one", `a: "{{ .Values.a }}", b: "{{ .Values.b }}"`))
	const script = `cat "${4#*://}"`
	s.writePlugin("old", "{name: old, downloaders: [{command: run, protocols: [secrets]}]}", script)
	s.writePlugin("new", `{apiVersion: v1, type: getter/v1, name: new, runtime: subprocess, config: {protocols: [new]},
  runtimeConfig: {protocolCommands: [{protocols: [new], platformCommand: [{command: run}]}]}}`, script)
	s.writePlugin("wasm",
		"{apiVersion: v1, type: getter/v1, name: wasm, runtime: extism/v1, config: {protocols: [wasm]}}", "")
	s.writePlugin("broken", "[", "")
	s.WriteFile("a.yaml", "a: decrypted-text")
	s.WriteFile("b.yaml", "b: plain-text")

	plan := s.plan("-f", "secrets://a.yaml", "-f", "new://b.yaml").OK()
	assert.NotContains(t, plan.Stdout+plan.Stderr, "decrypted-text")
	assert.Contains(t, plan.Stdout, "plain-text")
	s.apply("-f", "secrets://a.yaml", "-f", "new://b.yaml").OK()
	assert.Equal(t, "decrypted-text plain-text", s.Get("{.data.a} {.data.b}", "configmap/one"))

	s.writePlugin("where", "{name: where, downloaders: [{command: run, protocols: [where]}]}",
		`echo "a: $HELM_NAMESPACE $HELM_KUBECONTEXT"`)
	assert.Contains(t, s.plan("-f", "where://", "-n", "kube-public").OK().Stdout, "a: kube-public lab")

	s.apply("-f", "new://missing.yaml").Fails("downloading new://missing.yaml", "No such file")
	s.apply("-f", "wasm://a.yaml").Fails("needs the runtime extism/v1")
	s.apply("-f", "other://a.yaml").Fails("no installed Helm plugin downloads from other://", "broken cannot be read")
}

func TestTheLastCopyOfAnObjectIsApplied(t *testing.T) {
	s := newRelease(t).write(configMap("one", "a: b"), configMap("one", "a: b"))
	assert.NotContains(t, s.apply().OK().Stderr, "more than once")
	s.assertSettled()
	s.write(configMap("one", "a: b"), configMap("one", "c: d"))
	assert.Contains(t, s.apply().OK().Stderr, "renders configmap/one more than once")
	assert.JSONEq(t, `{"c": "d"}`, s.Get("{.data}", "configmap/one"))
	s.assertSettled()
	s.Bootstrap("release", "uninstall", "app").OK()
	assert.False(t, s.exists("configmap/one"))
}

func TestOnlyACreatedNamespaceGetsTheNameLabel(t *testing.T) {
	s := newRelease(t).write(configMap("one", "a: b"))
	created := s.Namespace + "-new"
	for namespace, want := range map[string]string{created: created, s.Namespace: ""} {
		s.apply("-n", namespace, "--create-namespace", "--namespace-labels=a=b").OK()
		s.assertSettled("-n", namespace, "--create-namespace", "--namespace-labels=a=b")
		assert.Equal(t, want, s.Get("{.metadata.labels.name}", "namespace/"+namespace))
	}
}

func TestAFailedRenderingQuotesNoValueThatGoesIntoASecret(t *testing.T) {
	s := newRelease(t).write(`{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: {{ b64enc .Values.a }}}}`)
	program := s.writePlugin("loud", "", "cat >&2; exit 1")
	printed := s.apply("--set=a=made-up-text", "--post-renderer", program).Fails("kind: Secret").Stderr
	assert.NotContains(t, printed, base64.StdEncoding.EncodeToString([]byte("made-up-text")))
	s.WriteFile("chart/values.schema.json", `{"properties": {"a": {"pattern": "^[0-9]+$"}}}`)
	assert.NotContains(t, s.apply("--set=a=made-up-text").Fails("does not match pattern").Stderr, "made-up-text")
}

func TestAnUninstallLeavesWhatHelmWould(t *testing.T) {
	s := newRelease(t).write(configMap("plain", ""), configMap("odd, annotations: {helm.sh/resource-policy: retain}", ""))
	for _, uninstall := range []*lab.Command{s.Helm3("uninstall", "app"), s.Bootstrap("release", "uninstall", "app")} {
		s.apply().OK()
		uninstall.OK()
		assert.Equal(t, "odd", s.Get("{..metadata.name}", "configmaps", "-lapp.kubernetes.io/managed-by=Helm"))
	}
}

func TestHelmsInstallAfterAnUninstallIsUnchanged(t *testing.T) {
	s := newRelease(t).write(configMap("one", `a: "{{ .Release.Revision }} {{ .Release.IsInstall }}"`))
	s.apply().OK()
	s.Helm3("uninstall", "app", "--keep-history").OK()
	s.Helm3("install", "app", "./chart", "--replace").OK()
	s.assertSettled()
}

func TestOnlyAFaultOfTheChartSuggestsTheOtherHelm(t *testing.T) {
	s := newRelease(t).write(configMap("one", "a: b"))
	// It fails the first time only.
	program := s.writePlugin("flaky", "", "echo >> runs; [ $(wc -l < runs) -gt 1 ] && cat")
	assert.NotContains(t, s.apply("--post-renderer", program).Fails("post-renderer").Stderr, "Helm 4")

	s.write(configMap("one", `a: "{{ lookup "v1" "ConfigMap" .Release.Namespace "probe" }}"`))
	var lookups atomic.Int32
	proxy := s.Proxy(func(x *lab.Exchange) {
		if strings.HasSuffix(x.Path, "/probe") && lookups.Add(1) == 1 {
			x.Fail(http.StatusForbidden, "not now")
		}
	})
	assert.NotContains(t, s.apply().Kubeconfig(proxy.Kubeconfig).Fails("calling lookup").Stderr, "Helm 4")
	assert.EqualValues(t, 1, lookups.Load())
}

func TestAReleaseStaysWithHelm4AfterHelm3HasStoredItAgain(t *testing.T) {
	s := newRelease(t).write(configMap("one", "all: {{ toJson .Values | quote }}"))
	s.WriteFile("chart/values.yaml", "{a: null, b: 1}")
	s.Helm4("install", "app", "./chart").OK()
	s.Helm3("test", "app").OK()
	assert.Equal(t, report.Unchanged, s.converge().Action)
	s.assertSettled()

	s.Helm4("upgrade", "app", "./chart", "--set=b=2").OK()
	s.Helm3("upgrade", "app", "./chart", "--set=b=3").OK()
	s.Helm3("rollback", "app", "2").OK()
	s.apply("--set=b=4").OK()
	assert.JSONEq(t, `{"b": 4}`, s.Get("{.data.all}", "configmap/one"))
}

func TestAValuesFileWithoutItsLastLineEndIsReadAsEachHelmDoes(t *testing.T) {
	s := newRelease(t).write(configMap("one", "text: {{ .Values.text | toJson }}"))
	s.WriteFile("values.yaml", "text: |\n  last line")
	for version, helm := range map[string]func(...string) *lab.Command{"3": s.Helm3, "4": s.Helm4} {
		helm("upgrade", "--install", "app", "./chart", "--values=values.yaml").OK()
		s.assertSettled("--values=values.yaml", "--helm-version="+version)
		helm("uninstall", "app").OK()
	}
}

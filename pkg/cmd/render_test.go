package cmd

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// repository is the working directory of a test that has no cluster. Its kubeconfig cannot be read.
type repository struct{ *testing.T }

func newRepository(t *testing.T, files map[string]string) repository {
	t.Chdir(t.TempDir())
	for _, name := range []string{"KUBECTL_BOOTSTRAP_CACHE", "HELM_CONFIG_HOME", "HELM_DATA_HOME"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv("KUBECONFIG", "kubeconfig")
	r := repository{t}
	r.write("kubeconfig", "{")
	for name, text := range files {
		r.write(name, text)
	}
	return r
}

// write puts the head on the first line of a bootstrap.yaml, and gives a chart that has none its Chart.yaml.
func (r repository) write(name, text string) {
	if name == "bootstrap.yaml" {
		text = "{apiVersion: bootstrap/v1, kind: Bootstrap, name: test, " + text + "}"
	}
	require.NoError(r, os.MkdirAll(filepath.Dir(name), 0o700))
	require.NoError(r, os.WriteFile(name, []byte(text), 0o700))
	if chart, _, isTemplate := strings.Cut(name, "/templates/"); isTemplate {
		if _, err := os.Stat(chart + "/Chart.yaml"); err != nil {
			r.write(chart+"/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
		}
	}
}

func (r repository) run(exitCode int, args string) (stdout, stderr string) {
	r.Helper()
	streams, _, out, errOut := genericiooptions.NewTestIOStreams()
	require.Equal(r, exitCode, Program{Streams: streams}.Run(r.Context(), strings.Fields(args)), "%s\n%s", args, errOut)
	return out.String(), errOut.String()
}

func (r repository) objects(args string) []*object.Object {
	r.Helper()
	stdout, _ := r.run(0, args)
	objects, err := object.Parse("stdout", []byte(stdout))
	require.NoError(r, err)
	return objects
}

// written returns the paths under the folder "out".
func (r repository) written() []string {
	paths, err := fs.Glob(os.DirFS("out"), "*/*")
	require.NoError(r, err)
	return paths
}

func manifest(apiVersion, kind, metadata, more string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}, %s}", apiVersion, kind, metadata, more)
}

func configMap(name, data string) string {
	return manifest("v1", "ConfigMap", "name: "+name, "data: {"+data+" }")
}

func crd(kind, scope string) string {
	return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "name: "+strings.ToLower(kind)+"s.a.example",
		fmt.Sprintf("spec: {group: a.example, scope: %s, names: {kind: %s}, versions: [{name: v1, served: true}]}",
			scope, kind))
}

func documents(all ...string) string { return strings.Join(all, "\n---\n") }

func TestRenderGivesObjectsTheirNamespace(t *testing.T) {
	r := newRepository(t, map[string]string{
		"bootstrap.yaml": `namespace: shop, steps: [
			{name: web, dependsOn: [crds], release: {chart: ./web, createNamespace: true, namespaceLabels: {a: web}}},
			{name: crds, release: {chart: ./crds, createNamespace: true, namespaceLabels: {b: crds}}},
			{name: plain, dependsOn: [web],
				manifests: {objects: [` + manifest("a.example/v1", "Wide", "name: plain", "") + `]}}]`,
		"crds/templates/all.yaml": documents(crd("Wide", "Cluster"), crd("Narrow", "Namespaced")),
		"web/crds/own.yaml":       crd("Own", "Cluster"),
		"web/templates/all.yaml": documents(
			configMap("bare", ""),
			manifest("v1", "ConfigMap", "name: placed, namespace: other", ""),
			manifest("batch/v1", "Job", "name: hook, annotations: {helm.sh/hook: pre-install}", ""),
			manifest("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "name: policy, namespace: shop", ""),
			manifest("a.example/v1", "Wide", "name: wide", ""),
			manifest("a.example/v1", "Narrow", "name: narrow", ""),
			manifest("a.example/v1", "Own", "name: own", "")),
	})
	for _, command := range []string{"render", "render -o json", "render -o yaml", "apply --dry-run=client"} {
		var placed []string
		objects := r.objects(command)
		for _, obj := range objects {
			placed = append(placed, obj.GetNamespace()+"/"+obj.GetName())
		}
		assert.ElementsMatch(t, []string{
			"/shop", "/wides.a.example", "/narrows.a.example", "/owns.a.example", "shop/bare", "other/placed", "shop/hook",
			"/policy", "/wide", "shop/narrow", "/own", "/plain",
		}, placed, command)
		assert.Equal(t, map[string]string{"name": "shop", "a": "web", "b": "crds"}, objects[0].GetLabels())
		assert.Equal(t, "release/shop/crds", objects[0].GetAnnotations()[object.Prefix+"created-by"])
	}
}

func TestRenderDescribesTheClusterToCharts(t *testing.T) {
	r := newRepository(t, map[string]string{
		"bootstrap.yaml": `vars: {helm: {default: 3}}, helmVersion: "${var.helm}", steps: [
			{name: crds, manifests: {objects: [` + crd("Wide", "Cluster") + `]}},
			{name: between, dependsOn: [crds], run: {command: [no-such-program]}},
			{name: after, dependsOn: [between], release: {chart: ./chart}},
			{name: beside, release: {chart: ./chart}}]`,
		"chart/Chart.yaml": `{apiVersion: v2, name: chart, version: 1.0.0, kubeVersion: ">=1.20.0"}`,
		"chart/templates/a.yaml": configMap(`"{{ .Release.Name }}"`, `sees: "{{ .Capabilities.KubeVersion.Version }}`+
			`{{ range list "apps/v1" "a.example/v1/Wide" "b.example/v1" }} {{ $.Capabilities.APIVersions.Has . }}{{ end }}"`),
	})
	// The versions are what helm template 3.19 and 4.2 print.
	for flags, want := range map[string]string{
		"--only after --kube-version 1.30.2":                    "v1.30.2 true true false",
		"--only after --no-needs --kube-version v1.30.2":        "v1.30.2 true true false",
		"--only after --skip crds --kube-version 1.30.2":        "v1.30.2 true false false",
		"--kube-version 1.30.2 -a x/v1,b.example/v1":            "v1.30.2 true false true",
		"--kube-version 1.30.2-gke.1 --var helm=4":              "v1.30.2-gke.1 true false false",
		"--kube-version 1.30 --var helm=4 -a a.example/v1/Wide": "v1.30 true true false",
	} {
		objects := r.objects("render " + flags)
		assert.Equal(t, want, object.String(objects[len(objects)-1], "data", "sees"), flags)
	}
	for _, test := range []struct {
		flags, says string
		exitCode    int
	}{
		{"--only after --skip crds", "the step crds is skipped, so the steps that need it see none of its CRDs", 0},
		{"--only between", "between: not rendered: it has no objects", 0},
		{"--kube-version 1.19.0", "step beside: the chart requires kubeVersion >=1.20.0, and the cluster is v1.19.0", 1},
		{"--kube-version new", "not a version such as", 1},
		{"--output-dir out -o json", "-o cannot go with --output-dir", 1},
		{"--output-dir=", "it names no folder", 1},
	} {
		_, stderr := r.run(test.exitCode, "render "+test.flags)
		assert.Contains(t, stderr, test.says)
	}
}

func TestRenderWarnsOfValuesThatAreNotKnownYet(t *testing.T) {
	r := newRepository(t, map[string]string{
		"bootstrap.yaml": `vars: {id: {expr: upper(step.first.id)}}, steps: [
			{name: first, run: {command: [./id.sh], outputs: true}},
			{name: web, release: {chart: ./chart, values: {a: "${step.first.id}"},
				valuesFrom: [{file: v.yaml, substitute: true}]}}]`,
		"v.yaml":                 "b: ${var.id}",
		"chart/templates/a.yaml": configMap("web", "a: {{ .Values.a }}"),
	})
	stdout, stderr := r.run(0, "render")
	assert.Contains(t, stdout, "a: (known after first)")
	assert.Contains(
		t,
		stderr,
		"bootstrap.yaml:3: step web: release.values.a: ${step.first.id} is not known until the step",
	)
	assert.Contains(t, stderr, "bootstrap.yaml:4: step web: release.valuesFrom[0].file (in the file): ${var.id} is not")
}

func TestRenderMasksSecrets(t *testing.T) {
	const declared, inSecret = "k7declared91", "k7insecret42"
	r := newRepository(t, map[string]string{
		"bootstrap.yaml": `vars: {token: {sensitive: true, default: ` + declared + `}}, steps: [
			{name: early, manifests: {objects: [` + configMap("postgres", "copy: "+inSecret) + `,
				` + configMap(`"for-${var.token}"`, `url: "db://app:${var.token}@db"`) + `]}},
			{name: late, dependsOn: [early], release: {chart: ./chart}}]`,
		"chart/templates/a.yaml": manifest("v1", "Secret", "name: late",
			`stringData: {user: postgres, short: x}, data: {a: {{ b64enc "`+inSecret+`" }} }`),
	})
	encoded := base64.StdEncoding.EncodeToString([]byte(inSecret))
	for _, flags := range []string{"", "-o json", "--output-dir out"} {
		printed, stderr := r.run(0, "render "+flags)
		assert.Contains(t, stderr, "secrets are masked in 3 objects, so do not apply this output")
		for _, name := range r.written() {
			text, err := os.ReadFile("out/" + name)
			require.NoError(t, err)
			printed += name + string(text)
		}
		assert.NotRegexp(t, declared+"|"+inSecret+"|"+encoded+`|short"?: "?x`, printed+stderr)
		assert.Regexp(t, `name"?: "?postgres`, printed)
	}
	for _, command := range []string{"render --show-secrets", "apply --dry-run=client"} {
		stdout, stderr := r.run(0, command)
		assert.Regexp(t, "(?s)"+declared+".*"+encoded, stdout)
		assert.Empty(t, stderr)
	}

	names := r.written()
	r.run(0, "render --show-secrets --output-dir out")
	require.Equal(t, names, r.written())
	for _, name := range names {
		info, err := os.Stat("out/" + name)
		require.NoError(t, err)
		assert.Equal(t, fs.FileMode(0o600), info.Mode(), name)
	}
}

func TestRenderKeepsAFolderUpToDate(t *testing.T) {
	hook := func(event string) string {
		return manifest("batch/v1", "Job", "generateName: job-, annotations: {helm.sh/hook: "+event+"}", "")
	}
	step := func(name, more, objectName string) string {
		return fmt.Sprintf("{name: %s, %s manifests: {objects: [%s]}},", name, more, configMap(objectName, ""))
	}
	const web = "{name: web, release: {chart: ./chart}},"
	r := newRepository(t, map[string]string{
		"bootstrap.yaml": "steps: [" + web + step(
			"a",
			"",
			"one",
		) + step(
			"b",
			"",
			"two",
		) + step(
			"c",
			"",
			"three",
		) + "]",
		"chart/templates/a.yaml": documents(hook("pre-install"), hook("post-install")),
		"out/a/mine.yaml":        "mine",
	})
	ofWeb := []string{"web/job.batch_default_job-.yaml", "web/job.batch_default_job-~2.yaml"}
	expect := func(exitCode int, flags string, want ...string) {
		t.Helper()
		stdout, _ := r.run(exitCode, "render --output-dir out "+flags)
		assert.Empty(t, stdout)
		assert.ElementsMatch(t, append(append(want, "a/mine.yaml"), ofWeb...), r.written(), flags)
	}
	const one, two = "a/configmap_default_one.yaml", "b/configmap_default_two.yaml"
	const three = "c/configmap_default_three.yaml"
	expect(0, "", one, two, three)

	r.write("bootstrap.yaml", "steps: ["+web+step("a", "", "new")+step("b", "enabled: false,", "two")+"]")
	r.write("chart/templates/b.yaml", `{{ fail "broken" }}`)
	expect(1, "", one, two, three)
	expect(0, "--only a", "a/configmap_default_new.yaml", two, three)
	r.write("chart/templates/b.yaml", "")
	expect(0, "", "a/configmap_default_new.yaml")

	r.write("bootstrap.yaml", "")
	expect(1, "", "a/configmap_default_new.yaml")
}

func TestRenderAndValidateTakeTerraformFiles(t *testing.T) {
	r := newRepository(t, map[string]string{
		"main.tf": `variable "space" {}
			resource "helm_release" "web" {
				name      = "web"
				chart     = "./chart"
				namespace = var.space
			}`,
		"chart/templates/a.yaml": configMap("web", ""),
	})
	assert.Equal(t, []object.Ref{{Kind: "ConfigMap", Namespace: "shop", Name: "web"}},
		object.RefsOf(r.objects("render -f main.tf --var space=shop")))
	r.run(0, "validate -f main.tf --var space=shop")
	r.write("chart/templates/a.yaml", `{{ fail "broken" }}`)
	_, stderr := r.run(1, "validate -f main.tf --var space=shop")
	assert.Contains(t, stderr, "broken")
}

func TestAPartialRenderDoesNotRepeatANamespace(t *testing.T) {
	r := newRepository(t, map[string]string{
		"bootstrap.yaml": `vars: {labels: {default: {}}}, defaults: {release: {chart: ./chart, createNamespace: true}},
			steps: [{name: a, release: {}}, {name: b, release: {namespaceLabels: "${var.labels}"}}]`,
		"chart/templates/a.yaml": "",
	})
	r.run(0, "render --output-dir out")
	r.run(0, "render --output-dir out --only b")
	assert.Equal(t, []string{"a/namespace_default.yaml"}, r.written())
	r.run(0, "render --output-dir out --only b --var labels.new=label")
	assert.Equal(t, []string{"a/namespace_default.yaml", "b/namespace_default.yaml"}, r.written())
}

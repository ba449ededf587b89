package fast

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/bootstrap"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// inline returns a manifests step with one ConfigMap of its name. fields adds to the step's own.
func inline(name, fields, data string) string {
	return "{" + join("name: "+name, fields, "manifests: {objects: ["+configMap(name, data)+"]}") + "}"
}

// actions returns each step's name and action, as "a=installed b=skipped".
func (f file) actions(command *lab.Command) string {
	f.t.Helper()
	var printed report.Report
	require.NoError(f.t, json.Unmarshal([]byte(command.OK().Stdout), &printed))
	var all []string
	for _, step := range printed.Steps {
		all = append(all, step.Name+"="+string(step.Action))
	}
	return strings.Join(all, " ")
}

func TestAnEnvironmentKeepsToItsContextAndItsRecord(t *testing.T) {
	f := newFile(t)
	steps := []string{f.stepOf("release", "app", "", configMap("app", "")), inline("extra", "", "")}
	f.applySteps(steps...)

	t.Log("Environments and includes change nothing but the record")
	f.WriteFile("teams/a.yaml", "steps: ["+steps[1]+"]")
	f.writeWithHead("include: [teams/*.yaml], environments: {one: {context: lab}, two: {}, far: {context: far}}", steps[0])
	proxy := f.Proxy(nil)
	f.Kubectl("config", "unset", "current-context").Kubeconfig(proxy.Kubeconfig).OK()
	assert.Equal(t, "extra=unchanged app=unchanged",
		f.actions(f.Bootstrap("apply", "-eone", "-ojson").Kubeconfig(proxy.Kubeconfig)))
	for _, write := range proxy.Writes() {
		assert.Regexp(t, `/leases|kubectl-bootstrap\.file\.`, fmt.Sprint(write))
	}

	f.destroy("-eone", "-etwo").Fails("a run takes one environment")
	f.apply("-efar").Fails(`context "far" does not exist`)
	f.apply("-efar", "--context=lab").Fails(`the environment far is for the context "far"`)
	for _, command := range []*lab.Command{f.apply("-etwo"), f.plan("-etwo"), f.destroy("-etwo")} {
		command.Fails("in the environment one, and this run is for the environment two")
	}
	f.apply("-etwo", "--previous-environment=one").OK()
	f.apply("-eone").Fails("in the environment two")
}

func TestSelectingSteps(t *testing.T) {
	f := newFile(t)
	f.writeSteps(inline("base", `waitFor: [{object: cm/base, for: "jsonpath={.data.a}", output: a}]`, "a: b"),
		inline("web", "labels: {team: web}", "a: '${step.base.a}'"), inline("other", "labels: {team: other}", ""))
	assert.Equal(t, "base=installed web=installed other=skipped", f.actions(f.apply("-lteam=web", "-ojson")))
	assert.Equal(t, "base=skipped web=unchanged other=installed", f.actions(f.apply("-lteam", "--no-needs", "-ojson")))
	f.apply("-lteam=wbe").Fails("matches no step; the steps have the labels: team=other, team=web")

	f.assertSurvives(func() {
		f.destroy("--only=").Fails(`no step ""`)
		f.destroy("--selector=").Fails("would select every step")
		f.destroy("--only=base").Fails("web needs base")
		assert.Equal(t, "web=removed namespaces=unchanged", f.actions(f.destroy("-lteam=web", "-ojson")))
	}, "cm/base", "cm/other")
	assert.False(t, f.exists("cm/web"))
}

func TestTheWaysInWhichAStepLeaves(t *testing.T) {
	f := newFile(t)
	old := f.stepOf("release", "old", "", configMap("old", ""), configMap("moves", ""), claim("data", ""))
	f.applySteps(old, inline("idle", "", ""), inline("unless", "", ""), inline("safe", "protect: true", ""))
	f.WriteFile("foreign/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
	f.Helm3("install", "foreign", "./foreign").OK()

	f.writeSteps(inline("safe", "absent: true", ""), "{name: old, absent: true, release: {namespace: elsewhere}}")
	f.assertRefused("step safe is protected", "step old names release/elsewhere/old, but has installed")

	f.writeSteps("{name: old, absent: true, release: {}}", "{name: foreign, absent: true, release: {}}",
		inline("moves", "dependsOn: [old]", ""), inline("idle", "enabled: false, absent: true", ""),
		inline("unless", "when: false", ""), inline("safe", "protect: true", ""))
	status := f.status("--detailed-exitcode").Exits(2).Stdout
	assert.Regexp(t, "old +release .*it is to be absent, but still installed", status)
	assert.Regexp(t, "idle +manifests .*it is disabled, but installed", status)
	assert.Contains(t, f.plan().OK().Stdout, "configmap/old will be deleted")
	f.assertSurvives(func() {
		assert.Equal(t, "moves=upgraded idle=skipped safe=unchanged unless=skipped foreign=removed old=removed",
			f.actions(f.apply("-ojson")))
	}, "cm/moves", "cm/idle", "cm/unless", "pvc/data")
	assert.False(t, f.exists("cm/old"))
	assert.Empty(t, f.revisions())
	f.assertNoWrites()

	f.prune().OK()
	assert.False(t, f.exists("cm/unless"))
}

func TestAStepThatOnlyWaits(t *testing.T) {
	f := newFile(t)
	f.writeSteps(`{name: ready, waitFor: [{object: cm/theirs, for: "jsonpath={.data.a}", output: a}]}`,
		inline("app", "", "a: '${step.ready.a}'"))
	assert.Regexp(t, `(?s)apply will wait for configmap/theirs.*\(known after ready\)`, f.plan().OK().Stdout)
	f.apply("--only=ready", "--timeout=1ms").Fails("wait/ready")
	f.Apply(configMap("theirs", "a: b"))
	f.apply().OK()
	assert.Equal(t, "b", f.Get("{.data.a}", "cm/app"))
	f.assertNoWrites()
	assert.Equal(t, "app=removed namespaces=unchanged", f.actions(f.destroy("-ojson")))
}

func TestLayersOfValuesAndReferencesInFiles(t *testing.T) {
	f := newFile(t)
	f.WriteFile("team/charts/app/Chart.yaml", "{apiVersion: v2, name: app, version: 1.0.0}")
	f.WriteFile("team/charts/app/templates/a.yaml", configMap("app", "values: {{ toJson .Values | quote }}"))
	f.WriteFile("team/more/1", "{e: one, f: one}")
	f.WriteFile("team/more/2", "f: two")
	f.WriteFile("team/first.yaml", "{a: first, b: first, c: first, d: first}")
	f.WriteFile("team/layer.yaml",
		"b: ${var.text}\ntree: ${var.tree}\nport: !!str ${var.tree.port}\nkept: $${var.text} ${HOME}\n"+
			"gone:\nanchored: &a ${var.late}\nalias: *a\nlong: >\n  one\n   two\n")
	f.WriteFile("team/objects/a.yaml",
		configMap("plain, labels: '${var.labels}'", "'${var.text}': '${step.base.a}'")+"\n---\n")
	f.WriteFile("team/bootstrap.yaml", `
repositories: {local: charts}
steps:
- {name: plain, manifests: {paths: [objects], substitute: true}}
- name: app
  release:
    chart: local/app
    valuesFiles: [first.yaml]
    valuesFrom: [{file: layer.yaml, substitute: true}, {file: none.yaml, optional: true}, "more/*",
      {command: [echo, "{c: printed, d: printed}"]}]
    values: {d: inline}`)
	f.writeWithHead(`include: [team/bootstrap.yaml], vars: {text: {default: "no"}, tree: {default: {port: 80}},
  labels: {default: {a: b}}, late: {expr: upper(step.base.a)}}`,
		inline("base", `waitFor: [{object: cm/base, for: "jsonpath={.data.a}", output: a}]`, "a: found"))
	assert.Contains(t, f.plan().OK().Stdout, "(known after base)")
	f.apply().OK()
	assert.JSONEq(
		t,
		`{"a": "first", "b": "no", "c": "printed", "d": "inline", "e": "one", "f": "two",
	 "tree": {"port": 80}, "port": "80", "gone": null,
		"kept": "${var.text} ${HOME}", "anchored": "FOUND", "alias": "FOUND", "long": "one\n two\n"}`,
		f.Get("{.data.values}", "cm/app"),
	)
	assert.Equal(t, "found b", f.Get("{.data.no} {.metadata.labels.a}", "cm/plain"))
	f.assertNoWrites()

	f.WriteFile("team/layer.yaml", "a: b\nc: ${var.txet}")
	f.assertRefused(`team/layer.yaml:2: ${var.txet} is not declared under vars; did you mean "text"?`)
}

func TestAProgramCanBuildAFileOfSeveralEnvironments(t *testing.T) {
	f := newFile(t)
	f.WriteFile("object.yaml", configMap(`"${self.name}"`, "a: '${environment.name}'"))
	built := &spec.Bootstrap{
		Name: f.Namespace, Namespace: f.Namespace, RecordNamespace: f.Namespace, Dir: f.Home,
		Environments: map[string]spec.Environment{"prod": {Context: "prod"}},
		Defaults:     &spec.Step{Manifests: &spec.Manifests{Paths: []string{"object.yaml"}, Substitute: true}},
		Steps: []spec.Step{
			{
				Name:      "app",
				ForEach:   []string{"a", "b"},
				Labels:    map[string]string{"key": "${each.key}"},
				Manifests: &spec.Manifests{},
			},
		},
	}
	options := bootstrap.Options{Config: f.Config, Environment: "prod", Selectors: []string{"key=b"}}
	_, err := bootstrap.Apply(t.Context(), built, options)
	require.ErrorContains(t, err, `is for the context "prod", and Options.Context is ""`)

	options.Context = "prod"
	result, err := bootstrap.Apply(t.Context(), built, options)
	require.NoError(t, err)
	assert.Equal(t, "prod", result.Environment)
	assert.Equal(t, "prod", f.Get("{.data.a}", "cm/app-b"))
	assert.False(t, f.exists("cm/app-a"))
}

func TestCommandsForValuesGetTheEnvironmentsContext(t *testing.T) {
	f := newFile(t)
	f.Kubectl("config", "unset", "current-context").OK()
	f.stepOf("release", "app", "", configMap("app", "a: '{{ .Values.variable }} {{ .Values.printed }}'"))
	f.writeWithHead("environments: {prod: {context: lab}}, vars: {c: {command: [kubectl, config, current-context]}}",
		`{name: app, release: {chart: ./app, values: {variable: "${var.c}"},
  valuesFrom: [{command: [sh, -c, "echo printed: $(kubectl config current-context)"]}]}}`)
	f.apply("-eprod", "--kubeconfig="+f.Kubeconfig).Kubeconfig("none").Env(f.PathWith("kubectl")).OK()
	assert.Equal(t, "lab lab", f.Get("{.data.a}", "--context=lab", "cm/app"))
}

func TestADependencyIsFoundInTheFilesRepositories(t *testing.T) {
	f := newFile(t)
	f.stepOf("release", "part", "", configMap("part", ""))
	f.Helm3("package", "part", "--destination=served").OK()
	f.Helm3("repo", "index", "served").OK()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2-named" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(filepath.Join(f.Home, "served"))).ServeHTTP(w, r)
	}))
	defer server.Close()
	f.writeWithHead("repositories: {ours: {url: '"+server.URL+"', username: me, password: hunter2-named}}",
		"{name: app, release: {chart: ./app, dependencyUpdate: true}}")
	for _, repository := range []string{"@ours", server.URL + "/"} {
		f.WriteFile(
			"app/Chart.yaml",
			"{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: chart, version: 1.0.0, repository: '"+repository+
				"'}]}",
		)
		assert.Contains(t, f.apply("--dry-run=client").OK().Stdout, "name: part")
	}
}

package e2e

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// fileLab runs a bootstrap file that keeps to the test's namespace. ./chart makes a ConfigMap of its values, named
// after the release.
type fileLab struct {
	*lab.Env
	t *testing.T
}

func newFileLab(t *testing.T) fileLab {
	t.Helper()
	t.Parallel()
	f := fileLab{Env: cluster.Env(t), t: t}
	f.WriteFile("setup/chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
	f.WriteFile("setup/chart/templates/all.yaml",
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\n"+
			"data: {values: {{ toJson .Values | quote }}}\n---\n"+unreadyIfAsked)
	return f
}

// write writes the file. It is in another folder than the commands run in. NAMESPACE stands for the test's.
func (f fileLab) write(rest string) {
	head := "apiVersion: bootstrap/v1\nkind: Bootstrap\nname: test\nnamespace: NAMESPACE\nrecordNamespace: NAMESPACE"
	f.WriteFile("setup/bootstrap.yaml", strings.ReplaceAll(head+rest, "NAMESPACE", f.Namespace))
}

func (f fileLab) run(verb string, flags ...string) *lab.Command {
	return f.Bootstrap(append([]string{verb, "-f", "setup/bootstrap.yaml"}, flags...)...)
}

// applied applies the file, and returns its steps as "name=action".
func (f fileLab) applied(flags ...string) string {
	f.t.Helper()
	return actionsIn(f.t, f.run("apply", append(flags, "-ojson")...).OK())
}

func (f fileLab) valuesOf(release string) string {
	return f.Get("{.data.values}", "configmap/"+release)
}

func stepsIn(t *testing.T, result lab.Result) []report.Step {
	t.Helper()
	var printed report.Report
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &printed))
	return printed.Steps
}

func actionsIn(t *testing.T, result lab.Result) string {
	t.Helper()
	var actions []string
	for _, step := range stepsIn(t, result) {
		actions = append(actions, step.Name+"="+string(step.Action))
	}
	return strings.Join(actions, " ")
}

func TestFilePlansOnAnEmptyCluster(t *testing.T) {
	f := newFileLab(t)
	crd, group := newWidgetCRD(t, f.Env, "size")
	f.WriteFile("setup/crds/widget.yaml", crd)
	f.WriteFile("setup/chart/templates/widget.yaml",
		`{{ if .Capabilities.APIVersions.Has "`+group+`/v1" }}`+widgetObject(group, "from-chart", "")+"{{ end }}")
	f.write(`
steps:
- name: apis
  manifests:
    paths: [crds]
    objects:
    - {apiVersion: v1, kind: Namespace, metadata: {name: NAMESPACE-new}}
    - {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
  waitFor: [{object: svc/web, for: "jsonpath={.spec.clusterIP}", output: ip}]
- name: app
  release: {chart: ./chart, namespace: NAMESPACE-new, values: {address: "${step.apis.ip}"}}
- name: strict
  manifests:
    objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: strict, labels: {ip: "${step.apis.ip}"}}}]`)
	proxy := f.Proxy(nil)
	plan := f.run("plan", "--detailed-exitcode").Kubeconfig(proxy.Kubeconfig).Exits(2)
	assert.Empty(t, proxy.Writes())
	assert.Contains(t, plan.Stdout, "widget."+group+"/from-chart will be created")
	assert.Contains(t, plan.Stdout, `{"address":"(known after apis)"}`)
	assert.Contains(t, plan.Stdout, "will be installed: some values are known after apis")
	assert.Contains(t, f.run("apply", "--dry-run=client").Kubeconfig("/nonexistent").OK().Stdout, "kind: Service")

	assert.Equal(t, "apis=installed app=installed strict=installed", f.applied())
	assert.Equal(t, f.Get("{.spec.clusterIP}", "service/web"), f.Get("{.metadata.labels.ip}", "configmap/strict"))
	f.run("plan", "--detailed-exitcode").OK()
	f.run("apply").Kubeconfig(proxy.Kubeconfig).OK()
	assert.Empty(t, proxy.Writes())
	assert.Contains(t, f.run("status", "--detailed-exitcode").OK().Stdout, "service/web")

	f.Kubectl("label", "configmap/strict", "ip=edited", "--overwrite").OK()
	assert.Contains(t, f.run("status", "--detailed-exitcode").Exits(2).Stderr, "configmap/strict has been changed")
	assert.Equal(t, "apis=skipped app=unchanged strict=repaired", f.applied("--skip=apis"))

	assert.Contains(t, f.run("destroy", "--dry-run").OK().Stdout, "namespace/"+f.Namespace+"-new will be deleted")
	f.run("destroy", "--yes").OK()
	assert.False(t, isPresent(f.Env, "namespace/"+f.Namespace+"-new", "crd/widgets."+group, "service/web"))
	assert.Equal(t, "kube-root-ca.crt", f.Get("{.items[*].metadata.name}", "configmaps,secrets,leases"))
}

func TestFileSchedulesByDependency(t *testing.T) {
	f := newFileLab(t)
	f.write(`
steps:
- {name: slow, release: {chart: ./chart}, waitFor: [{object: cm/after-quick, for: create}]}
- {name: quick, release: {chart: ./chart}}
- {name: after-quick, dependsOn: [quick, off], release: {chart: ./chart}}
- {name: "off", enabled: false, release: {chart: ./missing}}
- {name: broken, release: {chart: ./chart, values: {stuck: true}}}
- {name: after-broken, dependsOn: [broken], release: {chart: ./chart}}
- {name: last, dependsOn: [after-broken], release: {chart: ./chart}}`)
	assert.Equal(t,
		"slow=skipped quick=installed after-quick=installed off=skipped broken=skipped after-broken=skipped last=skipped",
		f.applied("--only=after-quick", "--concurrency=1"))
	f.run("destroy", "--yes").OK()

	result := f.run("apply", "--fail-fast=1ms", "-ojson").
		Fails("Unschedulable", "last (it needs broken, which failed)", "failed     broken")
	assert.Equal(t,
		"slow=installed quick=installed after-quick=installed off=skipped broken=failed after-broken=skipped last=skipped",
		actionsIn(t, result))
	assertRefused(t, f.Env, f.run("apply", "--only=quik"), `did you mean "quick"`)
}

func TestFileVariables(t *testing.T) {
	f := newFileLab(t)
	f.WriteFile("setup/token.txt", "canary-file\n")
	f.WriteFile("staging.yaml", "tier: staging\nversion: 1.10")
	f.write(`
vars:
  tier: {description: which one}
  version: {}
  count: {default: 1}
  extra: {default: false}
  unused: {command: ["false"]}
  fromEnv: {env: SECRET, sensitive: true}
  fromFile: {file: token.txt, sensitive: true}
  fromCommand: {command: [echo, "canary-${var.tier}; $(x)"], sensitive: true}
steps:
- name: app
  release:
    chart: ./chart
    description: v${var.version}
    values: {tier: "${var.tier}", count: "${var.count}", text: "$${var.tier} ${HOME}", env: "${var.fromEnv}",
      url: "db://${var.fromFile}", command: "${var.fromCommand}"}
    set: [{name: 'a\.b', value: "1,2"}, {name: "n", value: "7", type: string}]
    setList: [{name: list, value: ["1", "x,y"]}]
- {name: extra, enabled: "${var.extra}", release: {chart: ./chart, values: {x: "${var.unused}"}}}`)
	assertRefused(t, f.Env, f.run("apply"), "the variable tier (which one) has no value", "set $SECRET",
		"bootstrap.yaml:")
	assertRefused(t, f.Env, f.run("apply", "--var=teir=x"), `did you mean "tier"`)

	flags := []string{"--var-file=staging.yaml", "--var=count=3", "--var=tier=a: [b]", "-oyaml"}
	var shown string
	for _, verb := range []string{"plan", "apply"} {
		result := f.run(verb, flags...).Env("SECRET=pin").OK()
		shown += result.Stdout + result.Stderr
	}
	assert.JSONEq(
		t,
		`{"tier": "a: [b]", "count": 3, "text": "${var.tier} ${HOME}", "env": "pin", "url": "db://canary-file",
		"command": "canary-a: [b]; $(x)", "a.b": "1,2", "n": "7", "list": [1, "x,y"]}`,
		f.valuesOf("app"),
	)
	assert.Contains(t, f.Helm3("history", "app").OK().Stdout, "v1.10")
	status := f.run("status", "-oyaml").OK()
	assert.Regexp(t, `"env":"\(sensitive\s+value\)"`, status.Stdout)
	assert.NotContains(t, shown+status.Stdout+f.Get("{.data}", "configmap/kubectl-bootstrap.file.test"), "canary")
	assertRefused(t, f.Env, f.run("apply", append(flags, "--var=extra=maybe")...).Env("SECRET=pin"),
		"extra must be true or false")

	f.write("\nsteps: [{name: app, release: {chart: ./chart}}]")
	f.run("apply").OK()
	assert.Equal(t, "{}", f.valuesOf("app"), "what the file says is all the values")
}

func TestFileManifests(t *testing.T) {
	f := newFileLab(t)
	server := httptest.NewServer(
		http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(emptyMap("from-url"))) }),
	)
	defer server.Close()
	f.WriteFile("setup/one.yaml", "\ufeff"+settingsMap("a: '1'", "b: '2'")+"\r\n---\r\n"+emptyMap("moving"))
	f.WriteFile("setup/folder/deep/two.json",
		`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "from-folder"}}`)
	f.WriteFile("setup/folder/README.md", "no manifest")
	f.WriteFile("setup/overlay/kustomization.yaml", "{namePrefix: built-, resources: [map.yaml]}")
	f.WriteFile("setup/overlay/map.yaml", emptyMap("map"))
	names := func() string { return f.Get("{.items[*].metadata.name}", "configmaps", "-l!kubectl-bootstrap/format") }
	f.write("\nsteps: [{name: first, manifests: {paths: [one.yaml, folder, overlay, '" + server.URL + "']}}]")
	f.run("apply").OK()
	assert.Equal(t, "built-map from-folder from-url kube-root-ca.crt moving settings", names())
	assert.Contains(t, f.Bootstrap("status", "-n", f.Namespace).OK().Stdout, "configmap/from-url")
	uids := f.Get("{.items[*].metadata.uid}", "configmap/moving", "configmap/settings")

	f.WriteFile("setup/one.yaml", settingsMap("a: '1'"))
	f.write("\nsteps: [{name: first, manifests: {paths: [one.yaml]}}, {name: second, dependsOn: [first], manifests: " +
		"{objects: [" + emptyMap("moving") + "]}}]")
	f.run("apply").OK()
	assert.Equal(t, "kube-root-ca.crt moving settings", names())
	assert.Equal(t, `{"a":"1"}`, f.Get("{.data}", "configmap/settings"))

	f.write(
		"\nsteps: [{name: renamed, manifests: {paths: [one.yaml]}}, {name: also-renamed, manifests: {objects: [" + emptyMap(
			"moving",
		) + "]}}]",
	)
	assert.Equal(t, "renamed=unchanged also-renamed=unchanged", f.applied())
	assert.Equal(t, uids, f.Get("{.items[*].metadata.uid}", "configmap/moving", "configmap/settings"))

	f.write("\nsteps: [{name: renamed, manifests: {paths: [one.yaml]}}, {name: other, manifests: {paths: [one.yaml]}}]")
	assertRefused(t, f.Env, f.run("apply"), "configmap/settings is also in the step")
}

func TestFileStepFields(t *testing.T) {
	f := newFileLab(t)
	steps := func(value string) string {
		return `
steps:
- {name: once, installOnly: true, release: {chart: ./chart, values: {v: ` + value + `}}}
- name: loose
  noWait: [po/unready]
  ignoreDrift: [{object: configmap/loose, paths: [/data/values]}]
  release: {chart: ./chart, values: {stuck: true}, namespaceLabels: {tier: ` + value + `}}
- {name: hasty, wait: false, manifests: {objects: [` + strings.Replace(unreadyPod, "unready", "hasty", 1) + `]}}`
	}
	f.write(steps("first"))
	f.run("apply").OK()
	f.Kubectl("patch", "configmap/loose", "-p", `{"data": {"values": "mine"}}`).OK()
	f.write(steps("second"))
	assert.Equal(t, "once=unchanged loose=repaired hasty=unchanged", f.applied())
	assert.JSONEq(t, `{"v": "first"}`, f.valuesOf("once"))
	assert.Equal(t, "mine", f.valuesOf("loose"))
	assert.Equal(t, "second", f.Get("{.metadata.labels.tier}", "namespace", f.Namespace))

	f.write("\nsteps: [{name: once, timeout: 5, release: {chart: ./chart}, waitFor: [{object: pod/unready, for: " +
		"condition=Ready}]}]")
	f.run("apply").Fails("timed out after 5s waiting for pod/unready", "Unschedulable")
}

func TestFileRecord(t *testing.T) {
	f := newFileLab(t)
	f.write(`
steps:
- {name: stays, release: {chart: ./chart, name: fixed}}
- {name: leaves, release: {chart: ./chart}}
- {name: forgotten, release: {chart: ./chart}}
- {name: base, release: {chart: ./chart}}
- {name: guarded, dependsOn: [base], protect: true, release: {chart: ./chart}}`)
	f.run("apply").OK()

	f.write("\nsteps: [{name: renamed, release: {chart: ./chart, name: fixed}}]")
	assert.Contains(t, f.run("apply").OK().Stdout, "release/leaves skipped: it has left the file")
	assertRefused(t, f.Env, f.run("apply", "--prune", "--yes", "--only=renamed"), "--prune needs the whole file")
	assertRefused(t, f.Env, f.run("apply", "--prune"), "configmap/leaves", "--yes")
	assertRefused(t, f.Env, f.run("apply", "--forget=renamed"), "still in the file")
	assert.Equal(t, "renamed=unchanged guarded=skipped base=skipped leaves=removed",
		f.applied("--prune", "--yes", "--forget=forgotten"))
	assert.Equal(t, "base\nfixed\nforgotten\nguarded\n", f.Helm3("list", "--short").OK().Stdout)

	f.WriteFile("other.yaml", "{apiVersion: bootstrap/v1, kind: Bootstrap, name: other, namespace: "+f.Namespace+
		", steps: [{name: fixed, release: {chart: setup/chart}}]}")
	assertRefused(t, f.Env, f.Bootstrap("apply", "-f", "other.yaml"), "belongs to the file test", "--forget renamed")
	f.write("\nsteps: [{name: a, release: {chart: ./chart, name: b}}, {name: b, release: {chart: ./chart}}]")
	assertRefused(t, f.Env, f.run("apply"), "the steps a and b both install release/"+f.Namespace+"/b")
}

func TestFileDestroy(t *testing.T) {
	f := newFileLab(t)
	held := "{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.com/hold]}}"
	f.write(`
vars: {secret: {env: SECRET}}
steps:
- {name: base, release: {chart: ./chart, values: {secret: "${var.secret}"}}}
- {name: top, dependsOn: [base], manifests: {objects: [` + held + `]}}
- {name: own, release: {chart: ./chart, namespace: NAMESPACE-own, createNamespace: true}}
- {name: guarded, protect: true, release: {chart: ./chart}}`)
	f.run("apply").Env("SECRET=x").OK()
	require.NoError(t, os.RemoveAll(filepath.Join(f.Home, "setup", "chart")))
	assertRefused(t, f.Env, f.run("destroy"), "step base", "configmap/held", "--yes")

	run := f.run("destroy", "--yes").Start()
	run.WaitFor("example.com/hold")
	assert.True(t, isPresent(f.Env, "configmap/base"), "what a step needs stays until the step is gone")
	f.Kubectl("patch", "configmap/held", "--type=merge", "-p", `{"metadata": {"finalizers": null}}`).OK()
	result := run.Wait()
	assert.Zero(t, result.ExitCode)
	assert.Contains(t, result.Stderr, "guarded (it is protected)")
	assert.Contains(t, result.Stderr, "namespace/"+f.Namespace+": the file did not create it")
	assert.False(t, isPresent(f.Env, "configmap/base", "namespace/"+f.Namespace+"-own"))
	assert.True(t, isPresent(f.Env, "configmap/guarded"))
}

func TestFileIsCheckedBeforeAnyWrite(t *testing.T) {
	f := newFileLab(t)
	const good = "\nsteps:\n- {name: good, release: {chart: ./chart}}"
	for rest, text := range map[string]string{
		good + "\n- {name: bad, dependsOn: [good], release: {chart: ./missing, values: {a: " +
			"'${step.good.id}'}}}": "bootstrap.yaml:8: step bad:",
		good + "\n- {name: bad, release: {chart: ./chart, valuesFiles: [absent.yaml]}}": "absent.yaml",
		good + "\n- {name: bad, release: {chart: ./chart, atomik: true}}": `bootstrap.yaml:8: ` +
			`unknown field "atomik"; did you mean "atomic"?`,
		good + "\n- {name: bad, release: {chart: ./chart}, waitFor: [{object: a/b, for: soon}]}": `"soon" is none of`,
		good + "\nrequireCluster: {context: production}": `wants the context ` +
			`"production", and this one is "lab"`,
		good + "\nrequireCluster: {server: 'https://cluster.invalid'}": "wants the server",
		good + "\nrequireCluster: {uid: other}":                        "wants the kube-system uid",
	} {
		f.write(rest)
		assertRefused(t, f.Env, f.run("apply"), text)
	}
	f.write(good + "\nrequireCluster: {context: lab, uid: " + f.Get("{.metadata.uid}", "namespace/kube-system") + "}")
	assertRefused(t, f.Env, f.run("apply", "-n", "other"), "-n has no meaning")
	text, err := os.ReadFile(filepath.Join(f.Home, "setup", "bootstrap.yaml"))
	require.NoError(t, err)
	f.Bootstrap("apply", "-f", "-").Dir(filepath.Join(f.Home, "setup")).Stdin(string(text)).OK()
}

func TestFileWithEveryKindOfStep(t *testing.T) {
	o := withOLMImages(t)
	o.LoadTiller()
	t.Cleanup(func() { o.Kubectl("delete", "crd", "widgets.example.com", "--ignore-not-found").OK() })
	before := o.SettledSnapshot(lab.SharedObjects)
	o.WriteFile("bootstrap.yaml", `
apiVersion: bootstrap/v1
kind: Bootstrap
name: whole
steps:
- {name: olm, olm: {source: "`+o.releases+`", imagePullPolicy: IfNotPresent, defaultCatalog: false}}
- {name: widgets, operator: {package: widget, catalogImage: "`+catalogImage()+
		`", namespace: whole-widgets, createNamespace: true}}
- {name: tiller, tiller: {namespace: whole-tiller}}
- name: identity
  terraform: {dir: "`+o.Path("examples/platform/identity")+
		`", local: true, namespace: whole-app, createNamespace: true, vars: {environment: test}}
- name: hello
  release: {chart: "`+o.Path("examples/charts/hello")+
		`", namespace: whole-app, values: {greeting: "${step.identity.cluster_name}"}}
- name: resources
  dependsOn: [widgets, hello]
  manifests: {namespace: whole-widgets, objects: [`+widgetObject("example.com", "one", "")+`]}`)
	run := func(args ...string) *lab.Command {
		return o.Bootstrap(append(args, "-f", ".", "-ojson")...).Env("PATH=" + filepath.Dir(o.Tool("tofu")))
	}
	all := func(action string) string {
		return strings.ReplaceAll("olm=? widgets=? tiller=? identity=? hello=? resources=?", "?", action)
	}
	assert.Equal(t, all("installed"), actionsIn(t, run("plan", "--out=saved").OK()))

	// Terraform is past its own end here, and so the one case that needs --unlock is not this one.
	first := run("apply", "--plan=saved").Start()
	first.WaitFor("deployment.apps/hello created")
	first.Signal(os.Kill)
	assert.NotContains(t, first.Wait().Stderr, "error:")
	run("apply").OK()
	assert.Regexp(t, `^test-\w{8}$`, o.Get(`{.data.index\.html}`, "-n", "whole-app", "configmap/hello"))
	assert.Equal(t, all("unchanged"), actionsIn(t, run("apply").OK()))
	run("plan", "--detailed-exitcode").OK()
	run("status", "--detailed-exitcode").OK()

	var kept []string
	for _, step := range stepsIn(t, run("destroy", "--yes").OK()) {
		for _, object := range step.Kept {
			kept = append(kept, object.Object)
		}
	}
	assert.Equal(t, []string{"customresourcedefinition.apiextensions.k8s.io/widgets.example.com"}, kept)
	o.Kubectl("delete", kept[0]).OK()
	o.Matches(lab.SharedObjects, before)
}

func TestFilePassesOnNoMaskedCopy(t *testing.T) {
	f := newFileLab(t)
	f.write(`
steps:
- {name: first, release: {chart: ./chart, setSensitive: [{name: password, value: canary-value}]}}
- {name: second, release: {chart: ./chart, values: {copy: "${step.first.metadata.values}"}}}`)
	f.run("apply").Fails("${step.first.metadata.values} has secrets masked in it")
	assert.False(t, isPresent(f.Env, "configmap/second"))
}

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

func TestFileMasksOldValuesOfManifests(t *testing.T) {
	f := newFileLab(t)
	write := func(data string) {
		f.write(`
vars: {secret: {env: SECRET, sensitive: true}}
steps: [{name: app, manifests: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {` + data +
			`}}]}}]`)
	}
	write(`open: visible, url: "db://${var.secret}"`)
	f.run("apply").Env("SECRET=canary-old").OK()
	rotated := f.run("plan").Env("SECRET=canary-new").OK().Stdout
	assert.Contains(t, rotated, "visible")
	write("other: text")
	assert.NotContains(t, rotated+f.run("plan").OK().Stdout, "canary")
}

func TestFileTakesBackFieldsOfManifests(t *testing.T) {
	f := newFileLab(t)
	write := func(step string, objects ...string) {
		f.WriteFile("setup/all.yaml", strings.Join(objects, "\n---\n"))
		f.write("\nsteps: [{name: " + step + ", manifests: {paths: [all.yaml]}}]")
	}
	write("first", settingsMap("a: x", "b: x"))
	f.run("apply").OK()
	write("renamed", settingsMap("a: x"))
	f.run("apply").OK()
	assert.Empty(t, f.Get("{.data.b}", "configmap/settings"), "dropped while the step was renamed")

	write("renamed", settingsMap("a: x", "c: x"),
		strings.Replace(unreadyPod, "spec: {", "spec: {priorityClassName: absent, ", 1))
	f.run("apply").Fails("PriorityClass")
	write("renamed", settingsMap("a: x"))
	f.run("apply").OK()
	assert.Empty(t, f.Get("{.data.c}", "configmap/settings"), "written by a run that failed")
}

func TestFileRunsAnUnfinishedJobAgain(t *testing.T) {
	f := newFileLab(t)
	f.WriteFile(
		"setup/job.yaml",
		strings.Replace(scriptJob("once", "", "true"), "restartPolicy:",
			"nodeSelector: {no-such: node}\n      restartPolicy:", 1),
	)
	f.write("\nsteps: [{name: job, manifests: {paths: [job.yaml]}}]")
	f.run("apply", "--fail-fast=1ms").Fails("Unschedulable")
	f.Kubectl("delete", "job/once").OK()
	f.run("apply", "--fail-fast=1ms").Fails("Unschedulable")
}

func TestFileWaitsForAnInstallOnlyStep(t *testing.T) {
	f := newFileLab(t)
	f.write("\nsteps: [{name: once, installOnly: true, manifests: {objects: [" + unreadyPod +
		"]}}, {name: next, dependsOn: [once], release: {chart: ./chart}}]")
	for range 2 {
		assert.Equal(t, "once=failed next=skipped",
			actionsIn(t, f.run("apply", "--fail-fast=1ms", "-ojson").Fails("Unschedulable")))
	}
}

func TestFileStepsShareANewNamespace(t *testing.T) {
	f := newFileLab(t)
	f.WriteFile("setup/chart/templates/hook.yaml",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: 'hook-{{ .Release.Name }}', annotations: {helm.sh/hook: "+
			"pre-delete}}, unknown: field}")
	f.write(`
steps:
- {name: a, release: {chart: ./chart, namespace: NAMESPACE-new, createNamespace: true, namespaceLabels: {a: x}}}
- {name: b, release: {chart: ./chart, namespace: NAMESPACE-new, createNamespace: true, namespaceLabels: {b: x}}}`)
	f.run("apply").OK()
	assert.Equal(t, "a=unchanged b=unchanged", f.applied())
	// Nor does an unknown field in a delete hook stop this.
	f.run("destroy", "--yes").OK()
}

func TestFileKeepsObjectsThatMove(t *testing.T) {
	f := newFileLab(t)
	plain := func(step string, names ...string) string {
		for i, name := range names {
			names[i] = emptyMap(name)
		}
		return "\n- {name: " + step + ", manifests: {objects: [" + strings.Join(names, ", ") + "]}}"
	}
	uids := func() string {
		return f.Get("{.items[*].metadata.uid}", "cm/pruned", "cm/from-upgraded", "cm/from-first", "--ignore-not-found")
	}
	const upgraded = "\nsteps:\n- {name: upgraded, release: {chart: ./chart, values: {more: MORE}}}"
	f.WriteFile("setup/chart/templates/more.yaml", "{{ if .Values.more }}\n"+emptyMap("from-upgraded")+"\n{{ end }}")
	f.write(
		strings.Replace(upgraded, "MORE", "true", 1) + "\n- {name: pruned, release: {chart: ./chart}}" + plain("first",
			"stays", "from-first"),
	)
	f.run("apply").OK()
	before := uids()

	f.write(
		strings.Replace(upgraded, "MORE", "false", 1) + plain("first", "stays") + plain("second", "pruned", "from-upgraded",
			"from-first"),
	)
	assert.Contains(t, f.run("apply", "--only=first").OK().Stdout, "configmap/from-first kept: it is in the step second")
	f.run("apply", "--prune", "--yes").OK()
	assert.Equal(t, before, uids())
	f.run("plan", "--detailed-exitcode").OK()
	f.run("destroy", "--yes").OK()
	assert.Empty(t, uids())
}

func TestFileListsTheNamespaceOfItsRecord(t *testing.T) {
	f := newFileLab(t)
	home := f.Namespace + "-record"
	t.Cleanup(func() { f.Kubectl("delete", "namespace", home, "--wait=false").Run() })
	f.WriteFile("setup/bootstrap.yaml",
		"{apiVersion: bootstrap/v1, kind: Bootstrap, name: test, namespace: "+f.Namespace+", recordNamespace: "+home+
			", steps: [{name: app, release: {chart: ./chart}}]}")
	f.run("apply").OK()
	assert.Contains(t, f.run("destroy", "--yes").OK().Stderr, "namespace/"+home+": it was created for the record")
}

// settingsStep is a step whose output "value" is the given text.
func settingsStep(value string) string {
	return `
- name: settings
  manifests: {objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {value: "` + value + `"}}]}
  waitFor: [{object: cm/settings, for: "jsonpath={.data.value}", output: value}]`
}

func TestFileOwnsNothingThatAnOutputDisabled(t *testing.T) {
	f := newFileLab(t)
	f.Bootstrap("release", "theirs", "./setup/chart").OK()
	f.write(
		"\nsteps:" + settingsStep(
			"false",
		) + "\n- {name: theirs, enabled: '${step.settings.value}', release: {chart: ./chart}}",
	)
	assert.Equal(t, "settings=installed theirs=skipped", f.applied())
	assert.Equal(t, "settings=unchanged theirs=skipped", actionsIn(t, f.run("status", "-ojson").OK()))
	f.run("destroy", "--yes").OK()
	assert.True(t, isPresent(f.Env, "configmap/theirs"))
}

func TestFileChecksWhatOnlyOutputsShow(t *testing.T) {
	f := newFileLab(t)
	const named = "\n- {name: app, release: {chart: ./chart, name: '${step.settings.value}'}}"
	f.write("\nsteps:" + settingsStep("old") + named)
	f.run("apply").OK()

	f.write("\nsteps:" + settingsStep("new") + named)
	f.run("apply", "--prune").Fails("--yes")
	assert.True(t, isPresent(f.Env, "configmap/old"), "nobody has agreed to its removal")
	f.run("apply", "--prune", "--yes").OK()
	assert.False(t, isPresent(f.Env, "configmap/old"))

	f.write("\nsteps:" + settingsStep("new") + named + "\n- {name: new, release: {chart: ./chart}}")
	f.run("apply").Fails("the steps new and app both install release/" + f.Namespace + "/new")
}

func TestFileMayCallAStepNamespaces(t *testing.T) {
	f := newFileLab(t)
	f.write("\nsteps: [{name: namespaces, release: {chart: ./chart}}, {name: other, release: {chart: ./chart}}]")
	f.run("apply").OK()
	f.write("\nsteps: [{name: namespaces, release: {chart: ./chart}}]")
	assert.Equal(t, "namespaces=unchanged other=removed", f.applied("--prune", "--yes"))
}

func TestFileKeepsItsRecordWhileANamespaceCannotBeRead(t *testing.T) {
	f := newFileLab(t)
	made := f.Namespace + "-made"
	f.write("\nsteps: [{name: app, release: {chart: ./chart, namespace: " + made + ", createNamespace: true}}]")
	f.run("apply").OK()
	f.Bootstrap("release", "uninstall", "app", "-n", made).OK()
	proxy := f.Proxy(func(x *lab.Exchange) {
		if x.Path == "/api/v1/namespaces/"+made {
			x.Fail(http.StatusBadRequest, "out of order")
		}
	})
	f.run("destroy", "--yes").Kubeconfig(proxy.Kubeconfig).Fails("out of order", "the record is kept")
	f.run("destroy", "--yes").OK()
	assert.False(t, isPresent(f.Env, "namespace/"+made))
}

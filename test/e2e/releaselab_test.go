package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// releaseLab runs the release command on the release "app", whose chart is ./chart.
type releaseLab struct {
	*lab.Env
	t *testing.T
}

// newReleaseLab makes the test parallel, and writes a chart with the given templates.
func newReleaseLab(t *testing.T, templates ...string) releaseLab {
	t.Helper()
	t.Parallel()
	r := releaseLab{Env: cluster.Env(t), t: t}
	r.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0, appVersion: '7'}")
	r.templates(templates...)
	return r
}

// templates replaces the chart's objects.
func (r releaseLab) templates(documents ...string) {
	r.WriteFile("chart/templates/all.yaml", strings.Join(documents, "\n---\n"))
}

func (r releaseLab) remove(name string) {
	require.NoError(r.t, os.RemoveAll(filepath.Join(r.Home, name)))
}

func (r releaseLab) install(flags ...string) *lab.Command {
	return r.Bootstrap(append([]string{"release", "app", "./chart", "--timeout=90s"}, flags...)...)
}

// converge installs, and returns the report.
func (r releaseLab) converge(flags ...string) report.Step {
	r.t.Helper()
	return soleStep(r.t, r.install(append(flags, "-ojson")...).OK())
}

func (r releaseLab) status(flags ...string) *lab.Command {
	return r.Bootstrap(append([]string{"release", "status", "app"}, flags...)...)
}

func (r releaseLab) uninstall(flags ...string) *lab.Command {
	return r.Bootstrap(append([]string{"release", "uninstall", "app"}, flags...)...)
}

// revisions returns the history as "1=superseded 2=deployed".
func (r releaseLab) revisions() string {
	return strings.TrimSpace(
		r.Get("{range .items[*]}{.metadata.labels.version}={.metadata.labels.status} {end}", "secrets",
			"-lowner=helm,name=app"),
	)
}

// setting returns a key of the ConfigMap that settingsMap makes.
func (r releaseLab) setting(key string) string { return r.Get("{.data."+key+"}", "configmap/settings") }

func (r releaseLab) assertNothingToDo(flags ...string) {
	r.t.Helper()
	proxy := r.Proxy(nil)
	step := soleStep(r.t, r.install(append(flags, "-ojson")...).Kubeconfig(proxy.Kubeconfig).OK())
	assert.Equal(r.t, report.Unchanged, step.Action)
	assert.Empty(r.t, proxy.Writes())
}

func (r releaseLab) assertRefused(flags []string, texts ...string) {
	r.t.Helper()
	assertRefused(r.t, r.Env, r.install(flags...), texts...)
}

// assertRefused checks that a command fails with each of the texts, and writes nothing.
func assertRefused(t *testing.T, e *lab.Env, command *lab.Command, texts ...string) {
	t.Helper()
	proxy := e.Proxy(nil)
	command.Kubeconfig(proxy.Kubeconfig).Fails(texts...)
	assert.Empty(t, proxy.Writes())
}

func isPresent(e *lab.Env, args ...string) bool {
	return e.Kubectl(append([]string{"get", "--ignore-not-found", "-oname"}, args...)...).OK().Stdout != ""
}

// newWidgetCRD returns a CRD, in a group of the test's own, whose spec has the given string fields.
func newWidgetCRD(t *testing.T, e *lab.Env, fields ...string) (crd, group string) {
	group = e.Namespace + ".example.com"
	t.Cleanup(func() { e.Kubectl("delete", "crd", "widgets."+group, "--ignore-not-found", "--wait=false").Run() })
	var properties []string
	for _, field := range fields {
		properties = append(properties, field+": {type: string}")
	}
	return fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: { %s }}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}`, group, strings.Join(properties, ", ")),
		group
}

func widgetObject(group, name, spec string) string {
	return fmt.Sprintf("{apiVersion: %s/v1, kind: Widget, metadata: {name: %s}, spec: { %s }}", group, name, spec)
}

// settingsMap is a ConfigMap with the given lines of data.
func settingsMap(lines ...string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata:\n  " + strings.Join(lines, "\n  ")
}

func emptyMap(name string) string {
	return "{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}"
}

// workload is a Deployment of one idle pod. The YAML fields of container and pod add to its own.
func workload(name, container, pod string) string {
	for field, value := range map[string]string{"image:": lab.Busybox, "command:": `[sleep, "3600"]`} {
		if !strings.HasPrefix(container, field) {
			container = field + " " + value + ", " + container
		}
	}
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %s}
spec:
  replicas: 1
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {terminationGracePeriodSeconds: 0, containers: [{name: main, %s}], %s}`, name, container, pod)
}

// scriptJob is a Job that runs a shell script once.
func scriptJob(name, annotations, script string) string {
	return fmt.Sprintf(`
apiVersion: batch/v1
kind: Job
metadata: {name: %s, annotations: { %s }}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      terminationGracePeriodSeconds: 0
      containers: [{name: main, image: %s, command: [sh, -c, %q]}]`, name, annotations, lab.Busybox, script)
}

// markerHook is a hook that leaves a ConfigMap of the event's name.
func markerHook(event string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, annotations: {helm.sh/hook: %[1]s}}}",
		event)
}

const (
	// greetingLine is a line for settingsMap.
	greetingLine = `greeting: {{ .Values.greeting | default "hello" | quote }}`
	// imageByValue is a field for workload, with which --set image=UPPER fails at once.
	imageByValue = `image: {{ .Values.image | default "` + lab.Busybox + `" | quote }}`
	// unreadyPod can never be scheduled, and costs the node nothing.
	unreadyPod = "{apiVersion: v1, kind: Pod, metadata: {name: unready}, spec: {nodeSelector: {no-such: node}, " +
		"containers: [{name: main, image: busybox}]}}"
	// unreadyIfAsked is unreadyPod, with --set stuck=true.
	unreadyIfAsked = "{{ if .Values.stuck }}\n" + unreadyPod + "\n{{ end }}"
)

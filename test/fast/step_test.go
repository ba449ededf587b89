package fast

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// step is the release "app" or a manifests step, over the same file of objects.
type step struct {
	*lab.Env
	t         *testing.T
	isRelease bool
}

const objectsFile = "chart/templates/all.yaml"

// newStep makes the test parallel.
func newStep(t *testing.T, isRelease bool) step {
	t.Helper()
	t.Parallel()
	s := step{Env: cluster.Env(t), t: t, isRelease: isRelease}
	s.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
	s.writeSteps("{name: app, wait: false, manifests: {paths: [chart/templates]}}")
	return s
}

func newRelease(t *testing.T) step   { return newStep(t, true) }
func newManifests(t *testing.T) step { return newStep(t, false) }

// forBothKinds runs a test with a release, and with a manifests step.
func forBothKinds(t *testing.T, test func(*testing.T, step)) {
	t.Parallel()
	t.Run("release", func(t *testing.T) { test(t, newRelease(t)) })
	t.Run("manifests", func(t *testing.T) { test(t, newManifests(t)) })
}

func (s step) writeSteps(steps ...string) { s.writeWithHead("", steps...) }

// writeWithHead writes a bootstrap file of one line. head adds to its fields.
func (s step) writeWithHead(head string, steps ...string) {
	names := fmt.Sprintf("name: %s, namespace: %[1]s, recordNamespace: %[1]s", s.Namespace)
	s.WriteFile("bootstrap.yaml", "{"+join("apiVersion: bootstrap/v1, kind: Bootstrap", names, head,
		"steps: ["+strings.Join(steps, ", ")+"]")+"}")
}

// write replaces the step's objects.
func (s step) write(documents ...string) step {
	s.WriteFile(objectsFile, "---\n"+strings.Join(documents, "\n---\n"))
	return s
}

func (s step) apply(flags ...string) *lab.Command {
	if s.isRelease {
		return s.Bootstrap(
			append([]string{"release", "app", "./chart", "--reset-values", "--wait=false", "--timeout=90s"}, flags...)...)
	}
	return s.Bootstrap(append([]string{"apply", "-f", "bootstrap.yaml"}, flags...)...)
}

func (s step) plan(flags ...string) *lab.Command {
	if s.isRelease {
		return s.apply(append(flags, "--dry-run")...)
	}
	return s.Bootstrap(append([]string{"plan", "-f", "bootstrap.yaml"}, flags...)...)
}

func (s step) status(flags ...string) *lab.Command {
	if s.isRelease {
		return s.Bootstrap(append([]string{"release", "status", "app"}, flags...)...)
	}
	return s.Bootstrap(append([]string{"status", "-f", "bootstrap.yaml"}, flags...)...)
}

// converge applies, and returns the report.
func (s step) converge(flags ...string) report.Step {
	s.t.Helper()
	return s.reportOf(s.apply(append(flags, "-ojson")...).OK())
}

func (s step) reportOf(result lab.Result) report.Step {
	s.t.Helper()
	var printed report.Report
	require.NoError(s.t, json.Unmarshal([]byte(result.Stdout), &printed))
	require.NotEmpty(s.t, printed.Steps)
	return printed.Steps[0]
}

// assertSettled checks that a rerun finds nothing to do, and writes nothing.
func (s step) assertSettled(flags ...string) {
	s.t.Helper()
	proxy := s.Proxy(nil)
	rerun := s.reportOf(s.apply(append(flags, "-ojson")...).Kubeconfig(proxy.Kubeconfig).OK())
	assert.Equal(s.t, report.Unchanged, rerun.Action, "%v", rerun.Changes)
	assert.Empty(s.t, proxy.Writes())
}

// assertRefused checks that an apply fails with each of the texts, and writes nothing.
func (s step) assertRefused(texts ...string) lab.Result {
	s.t.Helper()
	proxy := s.Proxy(nil)
	result := s.apply().Kubeconfig(proxy.Kubeconfig).Fails(texts...)
	assert.Empty(s.t, proxy.Writes())
	return result
}

// edit changes an object as another field manager, with a JSON patch if it is a list and else with a merge patch.
func (s step) edit(manager, object, patch string, flags ...string) {
	s.t.Helper()
	kind := "--type=merge"
	if strings.HasPrefix(patch, "[") {
		kind = "--type=json"
	}
	s.Kubectl(append([]string{"patch", object, kind, "--field-manager=" + manager, "--patch", patch}, flags...)...).OK()
}

func (s step) exists(object string) bool {
	return s.Kubectl("get", "--ignore-not-found", "-oname", object).OK().Stdout != ""
}

// revisions returns the history as "1=superseded 2=deployed".
func (s step) revisions() string {
	return strings.TrimSpace(
		s.Get("{range .items[*]}{.metadata.labels.version}={.metadata.labels.status} {end}", "secrets", "-lowner=helm"),
	)
}

// installCRD defines the kind Thing in a group of the test's own, and returns the group. version adds to the version's
// fields.
func (s step) installCRD(schema, version string) string {
	group := s.Namespace + ".example.com"
	s.Apply(thingCRD(group, schema, version))
	s.Kubectl("wait", "--for=condition=Established", "crd/things."+group).OK()
	s.Eventually("the kind is served", func() bool {
		_, err := s.Client.Discovery().ServerResourcesForGroupVersion(group + "/v1")
		return err == nil && s.Kubectl("get", "things."+group).Run().ExitCode == 0
	})
	return group
}

func thingCRD(group, schema, version string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.%s},
  spec: {group: %[1]s, scope: Namespaced, names: {kind: Thing, plural: things},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: %s}, %s}]}}`, group, schema, version)
}

const anySchema = "{type: object, x-kubernetes-preserve-unknown-fields: true}"

// The following return objects as YAML. Their arguments are the fields of a flow mapping, and may be empty.

func configMap(name, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: { %s }}", name, data)
}

func service(spec string) string {
	return "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: { " + spec + " }}"
}

func deployment(container, pod, spec string) string {
	return fmt.Sprintf(
		`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {%s,
  template: {metadata: {labels: {app: web}}, spec: {%s}}}}`,
		join("selector: {matchLabels: {app: web}}", spec),
		join("containers: [{"+join("name: main, image: 'app:1'", container)+"}]", pod),
	)
}

func join(fields ...string) string {
	return strings.Join(slices.DeleteFunc(fields, func(field string) bool { return field == "" }), ", ")
}

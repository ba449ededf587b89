package fast

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// file is a bootstrap file of several steps.
type file struct{ step }

func newFile(t *testing.T) file { return file{newManifests(t)} }

// stepOf returns a step that has the objects. fields adds to the step's own, and may be empty.
func (f file) stepOf(kind, name, fields string, objects ...string) string {
	f.WriteFile(name+"/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
	f.WriteFile(name+"/templates/all.yaml", "---\n"+strings.Join(objects, "\n---\n"))
	settings := "manifests: {paths: [" + name + "/templates]}"
	if kind == "release" {
		settings = "release: {chart: ./" + name + "}"
	}
	return "{" + join("name: "+name, "wait: false", fields, settings) + "}"
}

// adopting lets a release step take over others' objects, as a manifests step does.
func adopting(step string) string {
	return strings.Replace(step, "release: {", "release: {takeOwnership: true, ", 1)
}

func (f file) applySteps(steps ...string) lab.Result {
	f.t.Helper()
	f.writeSteps(steps...)
	return f.apply().OK()
}

func (f file) prune(flags ...string) *lab.Command {
	return f.apply(append(flags, "--prune", "--yes")...)
}

func (f file) destroy(flags ...string) *lab.Command {
	return f.Bootstrap(append([]string{"destroy", "-f", "bootstrap.yaml", "--yes"}, flags...)...)
}

// assertSurvives checks that the objects keep their UIDs through change, and are not being deleted.
func (f file) assertSurvives(change func(), objects ...string) {
	f.t.Helper()
	lives := func() string {
		return f.Get("{..metadata.uid} {..deletionTimestamp}", append(objects, "--ignore-not-found")...)
	}
	before := lives()
	assert.Len(f.t, strings.Fields(before), len(objects))
	change()
	assert.Equal(f.t, before, lives(), "%v", objects)
}

// assertNoWrites checks that a rerun writes nothing.
func (f file) assertNoWrites() {
	f.t.Helper()
	proxy := f.Proxy(nil)
	f.apply().Kubeconfig(proxy.Kubeconfig).OK()
	assert.Empty(f.t, proxy.Writes())
}

// forEachKind runs a test for each kind of step that has objects of the user's.
func forEachKind(t *testing.T, test func(t *testing.T, f file, kind string)) {
	t.Parallel()
	for _, kind := range []string{"manifests", "release"} {
		t.Run(kind, func(t *testing.T) { test(t, newFile(t), kind) })
	}
}

func claim(name, metadata string) string {
	return fmt.Sprintf(
		"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: { %s }, spec: {accessModes: [ReadWriteOnce], resources: "+
			"{requests: {storage: 1Mi}}}}",
		join("name: "+name, metadata),
	)
}

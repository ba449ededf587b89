package fast

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// openCRD has no schema of its own, so it stands in for any cluster-scoped kind.
func openCRD(group, kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: %[1]ss.%[2]s},
  spec: {group: %[2]s, scope: Cluster, names: {kind: %[3]s, plural: %[1]ss}, versions: [{name: v1, served: true,
    storage: true, subresources: {status: {}},
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		strings.ToLower(kind), group, kind)
}

func TestAClusterExtensionIsWaitedForAndExplained(t *testing.T) {
	f := newFile(t)
	extension := func(version string) {
		f.writeSteps("{name: extension, manifests: {objects: [" + openCRD("olm.operatorframework.io", "ClusterExtension") +
			", {apiVersion: olm.operatorframework.io/v1, kind: ClusterExtension, metadata: {name: a}, spec: {version: " +
			version + "}}]}}")
	}
	report := func(generation int, status, reason, message string) {
		f.Kubectl("patch", "clusterextension/a", "--subresource=status", "--type=merge", fmt.Sprintf(
			`--patch=status: {install: {bundle: {name: a.v1}}, conditions: [{type: Installed, status: "True"}, `+
				`{type: Progressing, status: "%s", reason: %s, message: %s, observedGeneration: %d}]}`,
			status, reason, message, generation)).OK()
	}

	extension("one")
	run := f.apply().Start()
	run.WaitFor("OLM has not seen it yet")
	report(1, "True", "Succeeded", "done")
	assert.Zero(t, run.Wait().ExitCode)

	extension("two")
	run = f.apply().Start()
	run.WaitFor("OLM has not seen it yet")
	report(2, "False", "Blocked", "unsafe CRD upgrade")
	assert.Regexp(t, `(?s)cannot become ready: Blocked.*unsafe CRD upgrade; a.v1 stays installed`, run.Wait().Stderr)
}

func TestDestroyAsksAboutACRDThatAnEarlierStepEmpties(t *testing.T) {
	f := newFile(t)
	group := f.Namespace + ".example.com"
	f.applySteps(f.stepOf("manifests", "crd", "", openCRD(group, "Catalog")),
		f.stepOf("manifests", "user", "dependsOn: [crd]", "{apiVersion: "+group+"/v1, kind: Catalog, metadata: {name: a}}"))

	f.Bootstrap(
		"destroy",
		"-f",
		"bootstrap.yaml",
	).Fails(
		"--yes",
		"customresourcedefinition.apiextensions.k8s.io/catalogs.",
	)
}

package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// Every release must open what the first one stored. The objects in testdata/format1 were captured from
// a cluster and are never captured again: a new format gets a folder of its own.
func TestFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	// The name is in the compressed records, so the test cannot use its own namespace.
	const namespace, id = "format-1", "8cb741dd-40a3-b196-ad68-ed73bd50be99"
	e := cluster.Env(t)
	dir := e.Path("test/e2e/testdata/format1")
	e.Kubectl("delete", "namespace", namespace, "--ignore-not-found").OK()
	e.Kubectl("create", "namespace", namespace).OK()
	t.Cleanup(func() {
		e.Kubectl("delete", "namespace/"+namespace, "clusterrolebinding/tiller:"+namespace, "--ignore-not-found",
			"--wait=false").OK()
	})
	e.Kubectl("create", "-f", filepath.Join(dir, "stored.yaml")).OK()
	plugin := func(args ...string) *lab.Command {
		return e.Bootstrap(args...).Env("PATH=" + filepath.Dir(e.Tool("tofu")))
	}
	onFile := func(args ...string) *lab.Command { return plugin(append(args, "-f", dir)...) }
	inNamespace := func(args ...string) *lab.Command { return plugin(append(args, "-n", namespace)...) }

	t.Log("Terraform's states: a whole one, its backup, and one in chunks")
	assert.Equal(t, id+"\n", inNamespace("terraform", "output", "small", "id").OK().Stdout)
	assert.Regexp(t, `"serial": ?1,`, inNamespace("terraform", "state", "pull", "small", "--backup").OK().Stdout)
	assert.Greater(t, len(inNamespace("terraform", "state", "pull", "large").OK().Stdout), 1_100_000)

	t.Log("Nothing is left to do")
	e.Eventually("Tiller's Deployment has been observed", func() bool {
		return e.Get("{.status.observedGeneration}", "-n", namespace, "deployment/tiller-deploy") != ""
	})
	assert.Equal(t, "tiller=unchanged small=unchanged large=unchanged app=unchanged extras=unchanged",
		actionsIn(t, onFile("apply", "-ojson").OK()))

	t.Log("The stamp and the inventory still know which old values are secret")
	rotated := onFile("plan", "--only=extras", "--var=password=canary-new").OK().Stdout
	assert.Contains(t, rotated, "configmap/extra will be changed")
	assert.Contains(t, rotated, "configmap/app will be changed")
	assert.NotContains(t, rotated, "canary")

	t.Log("Tiller's inventory still knows what was applied")
	e.Kubectl("label", "-n", namespace, "service/tiller-deploy", "name=edited", "--overwrite").OK()
	assert.Contains(t, inNamespace("tiller", "status", "--detailed-exitcode").Exits(2).Stderr,
		"service/tiller-deploy has been changed")

	// Not the record or an inventory, which the other tests' runs read too. Their packages test that refusal.
	t.Log("A newer format is refused")
	setFormat := func(format string) {
		e.Kubectl("annotate", "secret/small.tf-state", "-n", namespace, "--overwrite",
			"kubectl-bootstrap/format="+format).OK()
	}
	setFormat("99")
	onFile("status").Fails("secret/small.tf-state", "newer version")
	setFormat("1")

	t.Log("The record and the inventories are enough to remove everything")
	head := "{apiVersion: bootstrap/v1, kind: Bootstrap, name: stored, recordNamespace: " + namespace + "}"
	plugin("destroy", "-f", "-", "--yes").Stdin(head).OK()
	left := e.Get("{.items[*].metadata.name}", "-n", namespace,
		"configmaps,secrets,serviceaccounts,services,deployments,leases")
	assert.Subset(t, []string{"kube-root-ca.crt", "default"}, strings.Fields(left))
	assert.False(t, isPresent(e, "clusterrolebinding/tiller:"+namespace))
}

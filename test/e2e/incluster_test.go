package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The example names its own namespaces and ClusterRoleBinding, which no other test uses.
func TestTheInClusterExample(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	require.NoError(t, os.CopyFS(e.Home, os.DirFS(e.Path("examples"))))
	image, tag, _ := strings.Cut(e.RunnerImage(), ":")
	// This is the overlay of docs/in-cluster.md. Only the test is to start Jobs.
	e.WriteFile("edge-7/kustomization.yaml", `
resources: [../in-cluster]
images: [{name: ghcr.io/kubectl-bootstrap/terraformer, newName: `+image+`, newTag: "`+tag+`"}]
configMapGenerator: [{name: cluster, namespace: bootstrap, behavior: replace, literals: [CLUSTER_NAME=edge-7]}]
patches: [{target: {kind: CronJob}, patch: '[{"op": "add", "path": "/spec/suspend", "value": true}]'}]`)
	t.Cleanup(func() {
		e.Kubectl("delete", "namespace/fleet", "namespace/bootstrap", "clusterrolebinding/bootstrap", "--wait=false").Run()
	})
	e.Kubectl("apply", "--kustomize=edge-7").OK()
	runJob := func(name string) string {
		e.Kubectl("create", "job", name, "--from=cronjob/bootstrap", "-nbootstrap").OK()
		var pods string
		e.Eventually("a pod of the Job has ended", func() bool {
			pods = e.Get("{.items[*].status.phase}", "pods", "-ljob-name="+name, "-nbootstrap")
			return strings.Contains(pods, "Succeeded") || strings.Contains(pods, "Failed")
		})
		log := e.Kubectl("logs", "job/"+name, "-nbootstrap").OK().Stdout
		require.Equal(t, "Succeeded", pods, log)
		return log
	}

	log := runJob("first")
	assert.Contains(t, log, "release/settings installed")
	assert.NotContains(t, log, "warning")
	assert.Equal(t, "edge-7", e.Get("{.data.cluster}", "configmap/settings", "-nfleet"))

	// From outside, the same file finds the same release.
	e.Bootstrap("plan", "--filename=in-cluster/bootstrap.yaml", "--detailed-exitcode").Env("CLUSTER_NAME=edge-7").OK()
	e.Kubectl("delete", "configmap/settings", "-nfleet").OK()
	assert.Contains(t, runJob("second"), "release/settings repaired")
	assert.Equal(t, "edge-7", e.Get("{.data.cluster}", "configmap/settings", "-nfleet"))
}

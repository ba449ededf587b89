package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

func TestKrewInstallsThePluginForKubectl(t *testing.T) {
	t.Parallel()
	e := hostLab{Env: cluster.Env(t), t: t}
	krewRoot, index := filepath.Join(e.Home, "krew"), filepath.Join(e.Home, "index.git")
	e.link(e.Tool("kubectl"), "bin/kubectl")
	// The validator passes on no variables, and krew must not look for its own index or updates.
	e.writeProgram("bin/kubectl-krew",
		"#!/bin/sh\nKREW_NO_UPGRADE_CHECK=1 KREW_DEFAULT_INDEX_URI='"+index+"' exec '"+e.Tool("krew")+`' "$@"`)
	variables := []string{
		"KREW_ROOT=" + krewRoot,
		"PATH=" + filepath.Join(krewRoot, "bin") + ":" + filepath.Join(e.Home, "bin") + ":" + os.Getenv("PATH"),
	}
	kubectl := func(args ...string) string { return e.Kubectl(args...).Env(variables...).OK().Stdout }

	published, err := os.ReadFile(filepath.Join(e.Dist(), "bootstrap.yaml"))
	require.NoError(t, err)
	manifest := e.WriteFile("index/plugins/bootstrap.yaml",
		regexp.MustCompile(`uri: .*/`).ReplaceAllString(string(published), "uri: "+serveFolder(t, e.Dist())+"/"))
	e.Command(e.Tool("validate-krew-manifest"), "-manifest", manifest).Env(variables...).OK()

	commitAll(e.Env, filepath.Join(e.Home, "index"), index, "first")
	kubectl("krew", "index", "add", "team", index)
	kubectl("krew", "install", "team/bootstrap")
	assert.Equal(t, lab.DistVersion+"\n", kubectl("bootstrap", "version"))
	assert.Contains(t, kubectl("bootstrap", "--help"), "kubectl bootstrap status")
	kubectl("bootstrap", "release", "hello", e.Path("examples/charts/hello"))
	assert.Equal(t, "1", e.Get("{.status.readyReplicas}", "deployment/hello"))

	// Building needs the developer's Go settings and caches.
	dist := filepath.Join(e.Home, "dist")
	e.Command("make", "install", "VERSION=v1.2.4", "DIST="+dist).Dir(e.Path(".")).
		Env(
			os.Environ()...).Env("KREW_ROOT=" + krewRoot).
		OK()
	require.NoError(t, os.RemoveAll(dist))
	assert.Equal(t, "v1.2.4\n", kubectl("bootstrap", "version"))
}

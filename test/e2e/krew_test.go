package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKrewInstallsThePluginForKubectl(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	krewRoot, dist := filepath.Join(e.Home, "krew"), filepath.Join(e.Home, "dist")

	// Building needs the developer's Go settings and caches. The second install replaces the first.
	for _, version := range []string{"v1.2.3", "v1.2.4"} {
		e.Command("make", "install", "VERSION="+version, "DIST="+dist).Dir(e.Path(".")).
			Env(os.Environ()...).Env("KREW_ROOT=" + krewRoot).OK()
	}
	e.Command(e.Tool("validate-krew-manifest"), "-manifest", filepath.Join(dist, "bootstrap.yaml"), "-skip-install").OK()
	require.NoError(t, os.RemoveAll(dist))

	path := "PATH=" + filepath.Join(krewRoot, "bin")
	assert.Contains(t, e.Kubectl("bootstrap", "version").Env(path).OK().Stdout, "v1.2.4")
	assert.Contains(t, e.Kubectl("bootstrap", "--help").Env(path).OK().Stdout, "kubectl bootstrap")
	assert.FileExists(t, filepath.Join(krewRoot, "store", "bootstrap", "v1.2.4", "LICENSE"))

	e.Kubectl("bootstrap", "release", "hello", e.Path("examples/charts/hello")).Env(path).OK()
	assert.Equal(t, "1", e.Get("{.status.readyReplicas}", "deployment/hello"))
}

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// The example names its own namespace and CRD, which no other test uses.
func TestThePlatformExample(t *testing.T) {
	t.Parallel()
	e := cluster.Env(t)
	require.NoError(t, os.CopyFS(e.Home, os.DirFS(e.Path("examples"))))
	keys := e.EncryptFile("platform/secrets/production/router.yaml", "token: Canary-1")
	e.Kubectl("config", "rename-context", lab.Context, "production").OK()
	plugin := func(args ...string) *lab.Command {
		return e.Bootstrap(append(args, "-eproduction")...).Dir(filepath.Join(e.Home, "platform")).Env(keys[0],
			e.PathWith("sops", "tofu", "kubectl"))
	}
	get := func(path, object string) string { return e.Get(path, "-nplatform", object) }

	assert.NotContains(t, plugin("plan").OK().Stdout, "Canary")
	assert.Equal(
		t,
		"tenant-blue=installed tenant-red=installed smoke-test=installed docs-web=installed docs-route=installed "+
			"identity=installed router-crds=installed router=installed old-dashboard=unchanged",
		actionsIn(t, plugin("apply", "-ojson").OK()),
	)
	assert.Equal(t, "Good day, blue", get("{.data.*}", "configmap/tenant-blue"))
	assert.Regexp(t, "^example.com PRODUCTION-[0-9A-F]{8} warn true$",
		get("{.data.domain} {.data.cluster} {.data.logLevel} {.metadata.labels.reload}", "configmap/router"))
	assert.Equal(t, "Q2FuYXJ5LTE=", get("{.data.token}", "secret/router"))
	assert.Equal(t, "docs-route.example.com docs-web",
		get("{.spec.host} {.spec.service}", "routes.platform.example.com/docs-route"))

	plugin("plan", "--detailed-exitcode").OK()
	plugin("status", "--detailed-exitcode").OK()
	plugin("destroy", "--yes").OK()
	assert.False(t, isPresent(e, "namespace/platform"))
}

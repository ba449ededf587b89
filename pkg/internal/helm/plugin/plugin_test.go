package plugin

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
)

func TestAPluginIsToldWhereTheReleaseIs(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HELM_PLUGINS", dir)
	t.Chdir(dir)
	require.NoError(t, os.Mkdir("p", 0o700))
	require.NoError(t, os.WriteFile("p/plugin.yaml", []byte(`{name: p, type: postrenderer/v1,
  runtimeConfig: {platformCommand: [{command: run, args: [$HELM_NAMESPACE]}]}}`), 0o600))

	command, err := PostRenderer(WithTarget(t.Context(), &kube.Cluster{Context: "prod", Kubeconfig: "config"}, "shop"),
		"p")
	require.NoError(t, err)
	assert.Equal(t, []string{"shop"}, command.Args)
	assert.Subset(t, command.Env,
		[]string{"HELM_NAMESPACE=shop", "HELM_KUBECONTEXT=prod", "KUBECONFIG=" + filepath.Join(dir, "config")})
}

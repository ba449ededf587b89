package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

// hostLab runs the plugin through one of the programs that host it.
type hostLab struct {
	*lab.Env
	t *testing.T
	// tool is kubectl, helm3 or helm4.
	tool string
}

// withEach runs a test side by side with each of the tools.
func withEach(t *testing.T, tools []string, test func(*testing.T, hostLab)) {
	t.Helper()
	t.Parallel()
	for _, tool := range tools {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			test(t, hostLab{Env: cluster.Env(t), t: t, tool: tool})
		})
	}
}

// withEachHelm gives Helm the plugin under test, and writes ./chart with the ConfigMap "app".
func withEachHelm(t *testing.T, test func(*testing.T, hostLab)) {
	t.Helper()
	withEach(t, []string{"helm3", "helm4"}, func(t *testing.T, h hostLab) {
		h.linkIntoHelm()
		h.writeChart()
		test(t, h)
	})
}

func (h hostLab) writeChart() {
	h.WriteFile("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
	h.WriteFile("chart/templates/all.yaml", emptyMap("'{{ .Release.Name }}'"))
}

func (h hostLab) linkIntoHelm() {
	for _, file := range []string{h.Path("plugin.yaml"), h.Path("plugin.complete")} {
		h.link(file, "helm data/plugins/bootstrap/"+filepath.Base(file))
	}
	h.link(h.Plugin(), "helm data/plugins/bootstrap/kubectl-bootstrap")
}

func (h hostLab) link(target, name string) {
	path := filepath.Join(h.Home, name)
	require.NoError(h.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(h.t, os.Symlink(target, path))
}

func (h hostLab) writeProgram(name, script string) string {
	path := h.WriteFile(name, script)
	require.NoError(h.t, os.Chmod(path, 0o700))
	return path
}

// helmHomes keep Helm in the test's home, in a folder whose name needs quoting.
func (h hostLab) helmHomes() []string {
	return []string{
		"HELM_DATA_HOME=" + filepath.Join(h.Home, "helm data"),
		"HELM_CACHE_HOME=" + filepath.Join(h.Home, "helm cache"),
	}
}

func (h hostLab) helm(args ...string) *lab.Command {
	return h.Command(h.Tool(h.tool), args...).Env(h.helmHomes()...)
}

// plugin runs helm bootstrap with the words of line, and then with args.
func (h hostLab) plugin(line string, args ...string) *lab.Command {
	return h.helm(append(strings.Fields("bootstrap "+line), args...)...)
}

// addContext copies the context of a kubeconfig into the test's own, with another name and namespace.
func (h hostLab) addContext(name, from, namespace string) {
	own, other := clientcmd.GetConfigFromFileOrDie(h.Kubeconfig), clientcmd.GetConfigFromFileOrDie(from)
	own.Clusters[name], own.AuthInfos[name] = other.Clusters[lab.Context], other.AuthInfos[lab.Context]
	own.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: name, Namespace: namespace}
	require.NoError(h.t, clientcmd.WriteToFile(*own, h.Kubeconfig))
}

// serveFolder serves files on loopback, and returns their URL.
func serveFolder(t *testing.T, dir string) string {
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return server.URL
}

// commitAll makes a bare git repository of the files in a folder, which it leaves alone.
func commitAll(e *lab.Env, files, repository, tag string) {
	e.Command("git", "init", "--quiet", "--bare", "--initial-branch=main", repository).OK()
	for _, args := range [][]string{
		{"add", "--all"},
		{"commit", "--quiet", "--message=All"},
		{"tag", tag},
		{"update-server-info"},
	} {
		e.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...).
			Dir(files).Env("GIT_DIR="+repository, "GIT_WORK_TREE="+files).OK()
	}
}

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/test/internal/lab"
)

func (h hostLab) installPlugin(source string) *lab.Command {
	if h.tool == "helm4" {
		return h.helm("plugin", "install", source, "--verify=false")
	}
	return h.helm("plugin", "install", source)
}

func (h hostLab) assertPluginWorks(version string) {
	h.t.Helper()
	assert.Equal(h.t, version+"\n", h.plugin("version").OK().Stdout)
	assert.Contains(h.t, h.helm("__complete", "bootstrap", "rel").OK().Stdout, "release")
	h.writeChart()
	h.plugin("release app ./chart").OK()
	assert.Contains(h.t, h.helm("status", "app").OK().Stdout, "STATUS: deployed")
}

func TestHelmInstallsThePluginFromAnArchive(t *testing.T) {
	withEach(t, []string{"helm3", "helm4"}, func(t *testing.T, h hostLab) {
		unpacked := filepath.Join(h.Home, "bootstrap")
		require.NoError(t, os.Mkdir(unpacked, 0o700))
		h.Command("tar", "-xzf", filepath.Join(h.Dist(), lab.DistArchive), "-C", unpacked).OK()
		for _, source := range []string{unpacked, serveFolder(t, h.Dist()) + "/" + lab.DistArchive} {
			h.installPlugin(source).OK()
			assert.Regexp(t, `bootstrap\s+1\.2\.3\s`, h.helm("plugin", "list").OK().Stdout)
			h.assertPluginWorks(lab.DistVersion)
			h.helm("plugin", "uninstall", "bootstrap").OK()
		}
	})
}

func TestHelmInstallsThePluginFromGit(t *testing.T) {
	withEach(t, []string{"helm3", "helm4"}, func(t *testing.T, h hostLab) {
		served := t.TempDir()
		commitAll(h.Env, h.Path("."), filepath.Join(served, "kubectl-bootstrap.git"), "v1.5.0")

		// The hook's go install needs the developer's caches. Nothing stamps its build, so the version is the module's.
		h.installPlugin(serveFolder(t, served) + "/kubectl-bootstrap.git").Env(os.Environ()...).Env(h.helmHomes()...).OK()
		h.assertPluginWorks("v1.5.0")

		for _, name := range []string{"sh", "git", "basename", "sed", "uname"} {
			program, err := exec.LookPath(name)
			require.NoError(t, err)
			h.link(program, "without-go/"+name)
		}
		h.helm("plugin", "update", "bootstrap").
			Env("PATH="+filepath.Join(h.Home, "without-go")).
			Fails("go is not on PATH", "install an archive")
	})
}

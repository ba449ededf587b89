package lab

import (
	"os"
	"os/exec"
	"path/filepath"

	"k8s.io/apimachinery/pkg/util/rand"
)

// RunnerImage loads the Terraform runner's real image into the node, and returns its name. It holds
// the plugin under test, OpenTofu, the null provider, and a shell for provisioners.
func (e *Env) RunnerImage() string {
	e.t.Helper()
	plugin, providers, script := e.Plugin(), e.Tool("provider-null"), e.Path("hack/runner-image")
	return e.must(e.cluster.once("runner image", func() (string, error) {
		work := e.t.TempDir()
		extras, archive, name := filepath.Join(work, "extras"), filepath.Join(work,
			"image.tar"), "cluster.invalid/terraformer:"+rand.String(8)
		if err := os.MkdirAll(filepath.Join(extras, "bin"), 0o700); err != nil {
			return "", err
		}
		for _, program := range []string{"sh", "bash", "sleep"} {
			if err := os.Symlink("/bin/"+program, filepath.Join(extras, "bin", program)); err != nil {
				return "", err
			}
		}
		build := exec.Command(script, plugin, name, "-extras", extras, "-output", archive)
		build.Env = append(os.Environ(), "PROVIDERS="+providers)
		if _, err := output(build); err != nil {
			return "", err
		}
		_, err := e.cluster.hack("cluster", "load", archive)
		return name, err
	}))
}

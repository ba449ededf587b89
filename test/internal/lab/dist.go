package lab

import (
	"os/exec"
	"path/filepath"
	"runtime"
)

// DistVersion is the version of what Dist builds.
const DistVersion = "v1.2.3"

// DistArchive is the name of the archive in Dist.
const DistArchive = "kubectl-bootstrap_" + DistVersion + "_" + runtime.GOOS + "_" + runtime.GOARCH + ".tar.gz"

// Dist returns the folder in which `make dist` has packaged the checkout for this machine.
func (e *Env) Dist() string {
	e.t.Helper()
	root := e.Path(".")
	return e.must(e.cluster.once("dist", func() (string, error) {
		dist := filepath.Join(root, "bin", "e2e", "dist")
		_, err := output(
			exec.Command("make", "-C", root, "dist", "VERSION="+DistVersion, "DIST="+dist,
				"PLATFORMS="+runtime.GOOS+"_"+runtime.GOARCH),
		)
		return dist, err
	}))
}

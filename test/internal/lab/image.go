package lab

import (
	"os"
	"strings"
)

// Busybox is an image that every test cluster can run.
const Busybox = "busybox:1.35"

// RealImages tells whether E2E_REAL_IMAGES asks for the real Tiller and OLM in place of the stand-ins.
func RealImages() bool { return os.Getenv("E2E_REAL_IMAGES") == "true" }

// LoadTiller loads the stand-in Tiller as ghcr.io/helm/tiller at v2.14.1, v2.16.8 and v2.17.0.
func (e *Env) LoadTiller() {
	e.t.Helper()
	e.loadStandIn("tiller", "v2.14.1", "v2.16.8", "v2.17.0")
}

// LoadOLM loads the stand-in OLM under each name. Run without a command, the image is a catalog.
func (e *Env) LoadOLM(refs ...string) {
	e.t.Helper()
	e.loadStandIn(append([]string{"olm"}, refs...)...)
}

// LoadArchive loads an image archive into the node, and gives its image further names.
func (e *Env) LoadArchive(path string, refs ...string) {
	e.t.Helper()
	e.must(e.cluster.hack("cluster", append([]string{"load", path}, refs...)...))
}

func (e *Env) loadStandIn(args ...string) {
	e.t.Helper()
	if !RealImages() {
		e.must(e.cluster.once("standin "+strings.Join(args, " "), func() (string, error) {
			return e.cluster.hack("standin", args...)
		}))
	}
}

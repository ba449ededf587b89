package lab

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/rand"
)

// Busybox is an image that every test cluster can run.
const Busybox = "busybox:1.35"

// TillerVersions are the tags of ghcr.io/helm/tiller that LoadTiller provides, oldest first.
func TillerVersions() []string { return []string{"v2.14.1", "v2.16.8", "v2.17.0"} }

// RealImages tells whether E2E_REAL_IMAGES asks for the real Tiller and OLM in place of the stand-ins.
func RealImages() bool { return os.Getenv("E2E_REAL_IMAGES") == "true" }

// LoadTiller makes the stand-in Tiller available under the real one's name.
func (e *Env) LoadTiller() {
	e.t.Helper()
	for _, version := range TillerVersions() {
		e.loadStandIn("tiller", []string{"/tiller"}, []string{"STANDIN_VERSION=" + version}, "ghcr.io/helm/tiller:"+version)
	}
}

// LoadArchive loads an image archive into the node, and gives its image further names.
func (e *Env) LoadArchive(path string, refs ...string) {
	e.t.Helper()
	e.must(e.cluster.hack("cluster", append([]string{"load", path}, refs...)...))
}

// loadStandIn loads an image that holds a program of test/standin at each of the paths.
func (e *Env) loadStandIn(program string, paths, env []string, refs ...string) {
	e.t.Helper()
	if RealImages() {
		return
	}
	e.must(e.cluster.once("image "+refs[0], func() (string, error) {
		binary, err := e.cluster.build("./test/standin/"+program, "linux")
		if err != nil {
			return "", err
		}
		archive := filepath.Join(e.t.TempDir(), "image.tar")
		tag, err := name.NewTag("cluster.invalid/standin/" + program + ":" + rand.String(8))
		require.NoError(e.t, err)
		require.NoError(e.t, tarball.WriteToFile(archive, tag, e.imageOf(binary, paths, env)))
		return e.cluster.hack("cluster", append([]string{"load", archive}, refs...)...)
	}))
}

func (e *Env) imageOf(binary string, paths, env []string) v1.Image {
	content, err := os.ReadFile(binary)
	require.NoError(e.t, err)
	var layer bytes.Buffer
	files := tar.NewWriter(&layer)
	require.NoError(e.t, files.WriteHeader(&tar.Header{Name: paths[0], Mode: 0o755, Size: int64(len(content))}))
	_, err = files.Write(content)
	require.NoError(e.t, err)
	for _, path := range paths[1:] {
		require.NoError(e.t, files.WriteHeader(&tar.Header{Name: path, Typeflag: tar.TypeSymlink, Linkname: paths[0]}))
	}
	require.NoError(e.t, files.Close())

	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS:           "linux",
		Architecture: runtime.GOARCH,
		RootFS:       v1.RootFS{Type: "layers"},
		Config:       v1.Config{Entrypoint: paths[:1], Env: env, User: "65534"},
	})
	require.NoError(e.t, err)
	image, err = mutate.AppendLayers(image, static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer))
	require.NoError(e.t, err)
	return image
}

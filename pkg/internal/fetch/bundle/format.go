// Package bundle writes, reads and pushes the archive that takes a bootstrap file's sources and images to a place
// without a network.
//
// A bundle is an uncompressed tar of an OCI image layout. Its index.json lists each image under its full name, and
// one artifact, the contents. The layers of that artifact are the lock file and the files that the lock names, and its
// config lists the images. So everything that this package relies on is covered by one digest.
package bundle

import (
	"path"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
)

// format is the number of the format that this version writes. It opens this one and every earlier one.
const format = 1

const (
	layoutFile = "oci-layout"
	indexFile  = "index.json"

	// formatAnnotation is on index.json.
	formatAnnotation = "kubectl-bootstrap.bundle.format"
	// nameAnnotation is on each image in index.json, for other programs.
	nameAnnotation = "org.opencontainers.image.ref.name"

	contentsType                 = "application/vnd.kubectl-bootstrap.bundle.v1"
	configType   types.MediaType = "application/vnd.kubectl-bootstrap.bundle.config.v1+json"
	lockType     types.MediaType = "application/vnd.kubectl-bootstrap.lock.v1+yaml"
	sourceType   types.MediaType = "application/octet-stream"

	// maxManifestSize bounds what is read into memory to find the way through a bundle.
	maxManifestSize = 16 << 20
)

// config is the config of the contents.
type config struct {
	Images  []Image   `json:"images"`
	LeftOut []LeftOut `json:"leftOut,omitempty"`
}

// LeftOut is an image that the bootstrap file names, and that the bundle does not have.
type LeftOut struct {
	// Name is in full, and Mirrored is the name that the file's imageMirrors give it, if any.
	Name     string `json:"name"`
	Mirrored string `json:"mirrored,omitempty"`
}

// Image is an image in a bundle.
type Image struct {
	// Name is in full: with the registry, and with a tag, a digest or both.
	Name string `json:"name"`
	// Manifest describes the image's manifest or index.
	Manifest v1.Descriptor `json:"manifest"`
	// Mirrors holds the entry of imageMirrors that rewrites the image, for each environment that has another.
	Mirrors []images.Mirror `json:"mirrors,omitempty"`
}

func blobPath(digest v1.Hash) string { return path.Join("blobs", digest.Algorithm, digest.Hex) }

// digestAt is the reverse of blobPath.
func digestAt(file string) (digest v1.Hash, isBlob bool) {
	digest, err := v1.NewHash("sha256:" + path.Base(file))
	return digest, err == nil && blobPath(digest) == file
}

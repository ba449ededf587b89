package bundle

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
)

// attestationOf is the annotation with which an index says which of its images an attestation is about.
const attestationOf = "vnd.docker.reference.digest"

// remoteImage is an image whose manifests have been fetched, and whose layers have not.
type remoteImage struct {
	Image

	puller     *remote.Puller
	repository name.Repository
	// blobs holds all that the image consists of, and manifests the content of those that are manifests or indexes.
	blobs     []v1.Descriptor
	manifests map[v1.Hash][]byte
}

func (c Contents) resolve(ctx context.Context, image Image) (*remoteImage, error) {
	ref, err := images.Parse(image.Name)
	if err != nil {
		return nil, err
	}
	r := &remoteImage{Image: image, manifests: map[v1.Hash][]byte{}}
	if r.repository, err = c.Registries.repository(ref); err != nil {
		return nil, err
	}
	if r.puller, err = remote.NewPuller(c.Registries.options()...); err != nil {
		return nil, err
	}
	var wanted name.Reference = r.repository.Tag(ref.Tag)
	if ref.Digest != "" {
		wanted = r.repository.Digest(ref.Digest)
	}
	found, err := r.puller.Get(ctx, wanted)
	if err != nil {
		return nil, err
	}
	if !isManifest(found.Descriptor) {
		return nil, fmt.Errorf("its manifest has the type %q, which is neither OCI's nor Docker's schema 2", found.MediaType)
	}
	content, err := narrow(found, c.Platforms)
	if err != nil {
		return nil, err
	}
	if ref.Digest != "" && !bytes.Equal(content, found.Manifest) {
		// A smaller index has another digest, and registries refuse an index whose images they lack.
		progress.Note(ctx, "%s keeps all its platforms, since it is named by the digest of their list", image.Name)
		content = found.Manifest
	}
	r.Manifest = describe(found.MediaType, content)
	r.manifests[r.Manifest.Digest] = content
	return r, walk(r.Manifest, func(blob v1.Descriptor) ([]byte, error) { return r.manifest(ctx, blob) },
		func(blob v1.Descriptor) error {
			r.blobs = append(r.blobs, blob)
			return nil
		})
}

func (r *remoteImage) manifest(ctx context.Context, blob v1.Descriptor) ([]byte, error) {
	if r.manifests[blob.Digest] == nil {
		found, err := r.puller.Get(ctx, r.repository.Digest(blob.Digest.String()))
		if err != nil {
			return nil, err
		}
		r.manifests[blob.Digest] = found.Manifest
	}
	return r.manifests[blob.Digest], nil
}

// narrow returns an index without the other platforms. What has none to lose is returned as it is.
func narrow(found *remote.Descriptor, platforms []v1.Platform) ([]byte, error) {
	if len(platforms) == 0 {
		return found.Manifest, nil
	}
	if found.MediaType.IsImage() {
		return found.Manifest, checkPlatform(found, platforms)
	}
	index, err := v1.ParseIndexManifest(bytes.NewReader(found.Manifest))
	if err != nil {
		return nil, err
	}
	isKept := map[string]bool{}
	var others []string
	for _, entry := range index.Manifests {
		switch {
		case entry.Annotations[attestationOf] != "":
		case isAmong(entry.Platform, platforms):
			isKept[entry.Digest.String()] = true
		default:
			others = append(others, entry.Platform.String())
		}
	}
	if len(others) == 0 {
		return found.Manifest, nil
	}
	if len(isKept) == 0 {
		return nil, otherPlatformsError(others...)
	}
	index.Manifests = slices.DeleteFunc(index.Manifests, func(entry v1.Descriptor) bool {
		return !isKept[entry.Digest.String()] && !isKept[entry.Annotations[attestationOf]]
	})
	return json.Marshal(index)
}

func checkPlatform(found *remote.Descriptor, platforms []v1.Platform) error {
	image, err := found.Image()
	if err != nil {
		return err
	}
	config, err := image.ConfigFile()
	if err == nil && !isAmong(config.Platform(), platforms) {
		return otherPlatformsError(config.Platform().String())
	}
	return err
}

// isAmong takes what names no platform to be for all. An arm64 image may leave out its variant, v8.
func isAmong(platform *v1.Platform, wanted []v1.Platform) bool {
	return platform == nil || slices.ContainsFunc(wanted, func(one v1.Platform) bool {
		if platform.Variant == "" {
			one.Variant = ""
		}
		return platform.Satisfies(one)
	})
}

func otherPlatformsError(has ...string) error {
	return fmt.Errorf("it is for none of the chosen platforms, and only for %q", has)
}

func describe(mediaType types.MediaType, content []byte) v1.Descriptor {
	digest, size, _ := v1.SHA256(bytes.NewReader(content)) // Reading from memory does not fail.
	return v1.Descriptor{MediaType: mediaType, Digest: digest, Size: size}
}

package bundle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
)

// partialSuffix ends the name of a bundle that is not finished.
const partialSuffix = ".partial"

// Contents is what goes into a bundle.
type Contents struct {
	Lock []byte
	// Sources holds the files that the lock names, by their digests.
	Sources map[string][]byte

	// Images have no Manifest yet.
	Images  []Image
	LeftOut []LeftOut
	// Platforms, unless empty, are the only ones to keep of an image that is named by a tag.
	Platforms  []v1.Platform
	Registries Registries
}

// ImagesError says which images could not be looked up.
type ImagesError struct{ error }

func (e ImagesError) Unwrap() error { return e.error }

// Create writes a bundle, and returns its size. The same contents give the same bytes. Until it is whole it has another
// name, under which the next call finds the layers that have arrived.
func Create(ctx context.Context, path string, contents Contents) (size int64, err error) {
	if err := checkReplaceable(path); err != nil {
		return 0, err
	}
	sorted := slices.SortedFunc(slices.Values(contents.Images), func(a, b Image) int {
		return strings.Compare(a.Name, b.Name)
	})
	resolved, err := parallel.Map(sorted, func(image Image) (*remoteImage, error) {
		found, err := contents.resolve(ctx, image)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", image.Name, explain(ctx, err))
		}
		return found, nil
	})
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	} else if err != nil {
		return 0, ImagesError{err}
	}
	file, err := os.OpenFile(path+partialSuffix, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return 0, err
	}
	w := &writer{file: file, placed: map[string]bool{}}
	// The images come first, so that their places do not depend on the lock.
	if err = download(ctx, w, resolved); err == nil {
		err = contents.write(w, resolved)
	}
	if err != nil {
		_ = file.Close()
		return 0, fmt.Errorf("%w\nThe same command goes on from what is in %s", err, file.Name())
	}
	if err := w.finish(); err != nil {
		return 0, err
	}
	return w.end + trailerSize, os.Rename(file.Name(), path)
}

// checkReplaceable refuses a path at which there is something other than a bundle or an empty file.
func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && info.Mode().IsRegular() && info.Size() == 0) {
		return nil
	}
	if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		if earlier, err := Open(path); err == nil {
			return earlier.Close()
		}
	}
	return fmt.Errorf("%s exists and is not a whole bundle; remove it, or name another file", path)
}

// write adds all but the images' own blobs.
func (c Contents) write(w *writer, resolved []*remoteImage) (err error) {
	add := func(mediaType types.MediaType, content []byte) v1.Descriptor {
		blob := describe(mediaType, content)
		if err == nil {
			err = w.add(blobPath(blob.Digest), content)
		}
		return blob
	}
	layers := []v1.Descriptor{add(lockType, c.Lock)}
	for _, digest := range slices.Sorted(maps.Keys(c.Sources)) {
		layers = append(layers, add(sourceType, c.Sources[digest]))
	}
	listed := config{Images: []Image{}, LeftOut: c.LeftOut}
	index := v1.IndexManifest{
		SchemaVersion: 2, MediaType: types.OCIImageIndex,
		Annotations: map[string]string{formatAnnotation: strconv.Itoa(format)},
	}
	for _, image := range resolved {
		named := image.Manifest
		named.Annotations = map[string]string{nameAnnotation: image.Name}
		listed.Images, index.Manifests = append(listed.Images, image.Image), append(index.Manifests, named)
	}
	contents := add(types.OCIManifestSchema1, encode(v1.Manifest{
		SchemaVersion: 2, MediaType: types.OCIManifestSchema1, ArtifactType: contentsType,
		Config: add(configType, encode(listed)), Layers: layers,
	}))
	contents.ArtifactType = contentsType
	index.Manifests = append(index.Manifests, contents)
	if err != nil {
		return err
	}
	return errors.Join(w.add(layoutFile, []byte(`{"imageLayoutVersion":"1.0.0"}`)), w.add(indexFile, encode(index)))
}

func encode[T config | v1.Manifest | v1.IndexManifest](value T) []byte {
	data, _ := json.Marshal(value) // These types have nothing that JSON lacks.
	return data
}

package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Bundle is an open bundle. It is safe for concurrent use.
type Bundle struct {
	file     *os.File
	sections map[string]section
	lock     []byte
	images   []Image
	leftOut  []LeftOut
}

// Open opens a bundle, and checks that it has all that it lists. The content of a file or a layer is checked when it
// is read, so the time that Open takes does not depend on their size.
func Open(path string) (*Bundle, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("reading the bundle: %w", err)
	}
	b := &Bundle{file: file}
	if b.sections, err = sectionsOf(file); err == nil {
		err = b.readContents()
	}
	if err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("the bundle %s cannot be used: %w", path, err)
	}
	return b, nil
}

// Lock returns the text of the lock file from which the bundle was made.
func (b *Bundle) Lock() []byte { return b.lock }

// Images returns the bundle's images, sorted by name.
func (b *Bundle) Images() []Image { return b.images }

// Read returns the file of a digest, given as sha256:HEX. The error for one that is not there is fs.ErrNotExist.
func (b *Bundle) Read(digest string) ([]byte, error) {
	hash, err := v1.NewHash(digest)
	if err != nil {
		return nil, fmt.Errorf("%q is not a digest: %w", digest, err)
	}
	found, ok := b.sections[blobPath(hash)]
	if !ok {
		return nil, fmt.Errorf("the bundle %s has no %s: %w", b.file.Name(), digest, fs.ErrNotExist)
	}
	data, err := io.ReadAll(b.open(v1.Descriptor{Digest: hash, Size: found.size}))
	if err != nil {
		return nil, fmt.Errorf("the bundle %s cannot be used: %w", b.file.Name(), err)
	}
	return data, nil
}

// Close closes the bundle's file.
func (b *Bundle) Close() error { return b.file.Close() }

func (b *Bundle) readContents() error {
	descriptor, err := b.findContents()
	if err != nil {
		return err
	}
	var contents v1.Manifest
	if err := b.decode(descriptor, &contents); err != nil {
		return err
	}
	var listed config
	if err := b.decode(contents.Config, &listed); err != nil {
		return err
	}
	b.images, b.leftOut = listed.Images, listed.LeftOut
	if len(contents.Layers) == 0 || contents.Layers[0].MediaType != lockType {
		return errors.New("it has no lock file")
	}
	if b.lock, err = b.readSmall(contents.Layers[0]); err != nil {
		return err
	}
	if err := walk(descriptor, b.readSmall, b.has); err != nil {
		return err
	}
	for _, image := range b.images {
		if err := walk(image.Manifest, b.readSmall, b.has); err != nil {
			return fmt.Errorf("image %q: %w", image.Name, err)
		}
	}
	return nil
}

func (b *Bundle) findContents() (v1.Descriptor, error) {
	notABundle := errors.New(`it was not made by "bundle create"`)
	found, ok := b.sections[indexFile]
	if !ok {
		return v1.Descriptor{}, notABundle
	}
	index, err := v1.ParseIndexManifest(io.NewSectionReader(b.file, found.offset, min(found.size, maxManifestSize)))
	if err != nil {
		return v1.Descriptor{}, fmt.Errorf("its %s is damaged: %w", indexFile, err)
	}
	number, err := strconv.Atoi(index.Annotations[formatAnnotation])
	at := slices.IndexFunc(index.Manifests, func(d v1.Descriptor) bool { return d.ArtifactType == contentsType })
	switch {
	case number > format:
		return v1.Descriptor{}, fmt.Errorf("it has format %d, and this version reads up to format %d: upgrade the plugin",
			number, format)
	case err != nil || number < 1 || at < 0:
		return v1.Descriptor{}, notABundle
	}
	return index.Manifests[at], nil
}

func (b *Bundle) has(blob v1.Descriptor) error {
	switch found, ok := b.sections[blobPath(blob.Digest)]; {
	case !ok:
		return fmt.Errorf("it lacks %s", blob.Digest)
	case found.size != blob.Size:
		return fmt.Errorf("%s has %d bytes, and should have %d", blob.Digest, found.size, blob.Size)
	}
	return nil
}

// open returns a blob that the bundle has. Reading it to the end fails if it is damaged.
func (b *Bundle) open(blob v1.Descriptor) io.Reader {
	return checked(io.NewSectionReader(b.file, b.sections[blobPath(blob.Digest)].offset, blob.Size), blob)
}

func (b *Bundle) readSmall(blob v1.Descriptor) ([]byte, error) {
	if err := b.has(blob); err != nil {
		return nil, err
	}
	if blob.Size > maxManifestSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", blob.Digest, maxManifestSize>>20)
	}
	return io.ReadAll(b.open(blob))
}

func (b *Bundle) decode(blob v1.Descriptor, into any) error {
	data, err := b.readSmall(blob)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

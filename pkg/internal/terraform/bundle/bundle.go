// Package bundle turns a Terraform configuration into the content of a
// ConfigMap and a Secret, and back into a folder.
package bundle

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// VariablesKey is the Secret's key, and the file that Terraform reads it from.
	VariablesKey = "terraform.tfvars"
	// maxSize leaves room in a ConfigMap for its metadata.
	maxSize = 1000 << 10

	// The ConfigMap's keys are the root module's files, as Gardener's
	// Terraformer has them. What cannot be a key goes into the archive.
	archiveKey = "kubectl-bootstrap.v1.tar.gz"
	// rootKey holds the root module's folder in the archive, when modules lie outside it.
	rootKey = "kubectl-bootstrap.v1.root"
)

// Bundle is a configuration with its variables, as they are stored.
type Bundle struct {
	Text      map[string]string
	Binary    map[string][]byte
	Variables []byte
}

type file struct {
	data       []byte
	executable bool
}

// encode takes files by their slash-separated paths, of which root is the root module's.
func encode(files map[string]file, root string) (*Bundle, error) {
	for _, readable := range []bool{true, false} {
		b, size := &Bundle{Text: map[string]string{}, Binary: map[string][]byte{}}, 0
		if root != "." {
			b.Text[rootKey] = root
		}
		archived := maps.Clone(files)
		for name, f := range files {
			key := path.Base(name)
			if readable && path.Dir(name) == root && !f.executable && utf8.Valid(f.data) &&
				len(validation.IsConfigMapKey(key)) == 0 {
				b.Text[key] = string(f.data)
				size += len(key) + len(f.data)
				delete(archived, name)
			}
		}
		if len(archived) > 0 {
			archive, err := compress(archived)
			if err != nil {
				return nil, err
			}
			b.Binary[archiveKey] = archive
			size += len(archive)
		}
		if size <= maxSize {
			return b, nil
		}
	}
	return nil, tooLarge(files)
}

func tooLarge(files map[string]file) error {
	names := slices.SortedFunc(maps.Keys(files), func(a, b string) int { return len(files[b].data) - len(files[a].data) })
	names = names[:min(len(names), 3)]
	for i, name := range names {
		names[i] = fmt.Sprintf("%s (%d KiB)", name, len(files[name].data)>>10)
	}
	return fmt.Errorf(
		"the configuration is larger than %d KiB when compressed; its largest files are %s: name what Terraform does not "+
			"need in .terraformignore",
		maxSize>>10,
		strings.Join(names, ", "),
	)
}

// compress gives the same bytes for the same files, so that a rerun sees no change.
func compress(files map[string]file) ([]byte, error) {
	var out bytes.Buffer
	zipped := gzip.NewWriter(&out)
	archive := tar.NewWriter(zipped)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Name: name, Size: int64(len(files[name].data)), Mode: 0o600}
		if files[name].executable {
			header.Mode = 0o700
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(files[name].data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), zipped.Close())
	return out.Bytes(), err
}

// Unpack writes the bundle under dir, and returns the root module's folder.
func (b *Bundle) Unpack(dir string) (string, error) {
	target, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = target.Close() }()
	write := func(name string, data []byte, mode fs.FileMode) error {
		return errors.Join(target.MkdirAll(path.Dir(name), 0o700), target.WriteFile(name, data, mode))
	}

	root := cmp.Or(b.Text[rootKey], ".")
	files := map[string][]byte{}
	maps.Copy(files, b.Binary)
	for key, text := range b.Text {
		files[key] = []byte(text)
	}
	if b.Variables != nil {
		files[VariablesKey] = b.Variables
	}
	for key, data := range files {
		switch {
		case key == archiveKey:
			err = extract(data, write)
		case key == rootKey:
		case strings.HasPrefix(key, "kubectl-bootstrap.v"):
			err = errors.New("it was stored by a newer version of this program")
		default:
			err = write(path.Join(root, key), data, 0o600)
		}
		if err != nil {
			return "", fmt.Errorf("unpack %s: %w", key, err)
		}
	}
	return path.Join(dir, root), nil
}

func extract(archive []byte, write func(string, []byte, fs.FileMode) error) error {
	zipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return err
	}
	for files := tar.NewReader(zipped); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		data, err := io.ReadAll(files)
		if err != nil {
			return err
		}
		if err := write(header.Name, data, header.FileInfo().Mode().Perm()); err != nil {
			return err
		}
	}
}

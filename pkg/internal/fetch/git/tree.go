package git

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
)

// tree is the files of one commit, by their paths.
type tree struct {
	commit string
	files  map[string]file
	// submodules holds the paths of those, whose files are in other repositories.
	submodules []string
}

type file struct {
	data []byte
	// link is the target of a symbolic link, or "".
	link string
}

// readTree reads what git archive has printed.
func readTree(archive []byte) (*tree, error) {
	t := &tree{files: map[string]file{}}
	for entries := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return t, nil
		} else if err != nil {
			return nil, err
		}
		// Git has no empty folders, and writes one for a submodule.
		if last := len(t.submodules) - 1; last >= 0 && isWithin(header.Name, t.submodules[last]) {
			t.submodules = t.submodules[:last]
		}
		switch header.Typeflag {
		case tar.TypeXGlobalHeader:
			t.commit = header.PAXRecords["comment"]
		case tar.TypeDir:
			t.submodules = append(t.submodules, path.Clean(header.Name))
		default:
			data, err := io.ReadAll(entries)
			if t.files[header.Name] = (file{data, header.Linkname}); err != nil {
				return nil, err
			}
		}
	}
}

func isWithin(name, folder string) bool {
	return folder == "." || name == folder || strings.HasPrefix(name, folder+"/")
}

// pack returns a tar of the files at a path and of those that they need. The rest of the repository stays out of the
// cache and of bundles. Lock files hold the digest of this tar, so the same commit must always give the same bytes.
func (t *tree) pack(name string) ([]byte, error) {
	chosen := selection{tree: t, names: sets.New[string](), visited: sets.New[string]()}
	if err := chosen.add(name); err != nil {
		return nil, err
	}
	if len(chosen.names) == 0 {
		return nil, fmt.Errorf("it has no %s%s", name, suggest.Hint(name, t.namesIn(path.Dir(name))))
	}
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, name := range sets.List(chosen.names) {
		found := t.files[name]
		header := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(found.data)), Format: tar.FormatGNU}
		if found.link != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, found.link
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		_, _ = archive.Write(found.data) // Writing to memory cannot fail.
	}
	err := archive.Close()
	return packed.Bytes(), err
}

// namesIn returns the paths of what is directly in a folder.
func (t *tree) namesIn(folder string) []string {
	names := sets.New[string]()
	for name := range t.files {
		for ; name != "."; name = path.Dir(name) {
			if path.Dir(name) == folder {
				names.Insert(name)
			}
		}
	}
	return sets.List(names)
}

// extract writes a tar from pack into an empty folder.
func extract(packed []byte, dir string) error {
	t, err := readTree(packed)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, found := range t.files {
		if err = root.MkdirAll(path.Dir(name), 0o700); err == nil && found.link != "" {
			err = root.Symlink(found.link, name)
		} else if err == nil {
			err = root.WriteFile(name, found.data, 0o600)
		}
		if err != nil {
			return err
		}
	}
	// Helm and Kustomize follow links, which would put this machine's files into the cluster.
	for name, found := range t.files {
		if _, err := root.Stat(name); found.link != "" && err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("the link %s does not lead to a file in its repository: %w", name, errors.Unwrap(err))
		}
	}
	return nil
}

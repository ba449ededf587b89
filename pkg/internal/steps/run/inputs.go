package run

import (
	"crypto/sha256"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
)

// Inputs implements engine.Reader.
func (r *Run) Inputs() engine.Inputs {
	// Another checkout has the same folder under another path.
	root, _ := filepath.Abs(r.root)
	dir, _ := filepath.Abs(r.spec.Dir)
	dir, _ = filepath.Rel(root, dir)
	return engine.Inputs{Parts: map[string]any{"dir": filepath.ToSlash(dir), "files": r.files}}
}

// digestFiles takes each argument, and each value of a --flag=value, for the relative path of a script or of its
// input. Programs on PATH and absolute paths are the machine's, and a plan may be applied on another.
func (r *Run) digestFiles() map[string][]byte {
	digests := map[string][]byte{}
	for _, argument := range slices.Concat(r.spec.Command, r.spec.Unless, r.spec.Destroy) {
		_, value, _ := strings.Cut(argument, "=")
		for _, name := range []string{argument, value} {
			// The step's own folder, and those above it, hold the saved plan and whatever else a pipeline leaves there.
			if base := filepath.Base(filepath.Clean(name)); !filepath.IsAbs(name) && base != "." && base != ".." {
				digestTree(filepath.Join(r.spec.Dir, name), name, digests)
			}
		}
	}
	return digests
}

// digestTree adds a file, or those in a folder, under a name. Hidden folders hold caches such as .terraform.
// What cannot be read is left out, so it counts as a change once it can be.
func digestTree(root, name string, digests map[string][]byte) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return // Most arguments are no paths.
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, _ error) error {
		if path != root && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		if digest, isRead := digestFile(path); isRead {
			digests[name+filepath.ToSlash(strings.TrimPrefix(path, root))] = digest
		}
		return nil
	})
}

func digestFile(path string) (digest []byte, isRead bool) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, false
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hash.Sum(nil), err == nil
}

// Package outputdir keeps a folder of generated YAML files up to date, among files of the user's.
//
// A generated file's first line names its source and its own path. So there is no index that could be lost or be out
// of date, and a copy under another name is the user's.
package outputdir

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// Dir is a folder whose generated files are in its subfolders.
type Dir struct {
	Path string
	// Source names what the files are made from. Those of another source count as the user's.
	Source string
	// Private makes the files readable by their owner alone.
	Private bool
	// Covers reports whether the files are all that a subfolder is to have. The other subfolders are left alone.
	Covers func(subfolder string) bool
}

// Result counts what Write did.
type Result struct{ Written, Unchanged, Removed int }

// Write gives the folder the files, whose keys are SUBFOLDER/NAME, and removes the generated ones that have gone.
// It changes no file before all that are new have been written in full.
func (d Dir) Write(files map[string]string) (result Result, err error) {
	w := &writer{Dir: d, staged: map[string]string{}}
	defer func() {
		if w.close(err != nil); err != nil {
			err = fmt.Errorf("writing to %s: %w", d.Path, err)
		}
	}()
	if err := w.makeFolder(filepath.Clean(d.Path)); err != nil {
		return result, err
	}
	if w.root, err = os.OpenRoot(d.Path); err != nil {
		return result, err
	}
	gone, err := w.gone(files)
	if err != nil {
		return result, err
	}
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(files)) {
		errs = append(errs, w.stage(name, []byte(d.header(name)+"\n"+files[name])))
	}
	// What is wrong with a subfolder is wrong for each of its files.
	if err := errors.Join(slices.CompactFunc(errs, sameError)...); err != nil {
		return result, err
	}
	return Result{Written: len(w.staged), Unchanged: len(files) - len(w.staged), Removed: len(gone)}, w.commit(gone)
}

// Elsewhere returns the content of the generated files of a name in the subfolders that Write leaves alone.
func (d Dir) Elsewhere(name string) (contents [][]byte) {
	folders, _ := os.ReadDir(d.Path) // Write reports a folder that cannot be read.
	for _, folder := range folders {
		file := filepath.Join(d.Path, folder.Name(), name)
		if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() || d.Covers(folder.Name()) {
			continue
		}
		content, err := os.ReadFile(file)
		if err == nil && bytes.HasPrefix(content, []byte(d.header(path.Join(folder.Name(), name)))) {
			contents = append(contents, content)
		}
	}
	return contents
}

func sameError(a, b error) bool { return a != nil && b != nil && a.Error() == b.Error() }

func (d Dir) header(name string) string {
	return fmt.Sprintf("# Rendered by kubectl bootstrap from %q as %s. The next render replaces it.", d.Source, name)
}

// writer is one call of Write.
type writer struct {
	Dir

	root *os.Root
	// staged holds the temporary file for each that is to change, and created the new folders, outermost first.
	staged  map[string]string
	created []string
}

func (w *writer) makeFolder(folder string) error {
	if _, err := os.Lstat(folder); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(folder) == folder {
		return err
	}
	if err := w.makeFolder(filepath.Dir(folder)); err != nil {
		return err
	}
	w.created = append(w.created, folder)
	return os.Mkdir(folder, 0o777)
}

// isGenerated reports whether a file is one that Write has left at this path.
func (w *writer) isGenerated(name string, mode fs.FileMode) (bool, error) {
	if !mode.IsRegular() {
		return false, nil
	}
	file, err := w.root.Open(name)
	if err != nil {
		return false, err
	}
	defer file.Close()
	header := w.header(name)
	start, err := io.ReadAll(io.LimitReader(file, int64(len(header))))
	return string(start) == header, err
}

// gone returns the generated files that are not among the wanted ones. It follows no links.
func (w *writer) gone(wanted map[string]string) (names []string, err error) {
	folders, err := fs.ReadDir(w.root.FS(), ".")
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		if !folder.IsDir() || !w.Covers(folder.Name()) {
			continue
		}
		entries, err := fs.ReadDir(w.root.FS(), folder.Name())
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name := path.Join(folder.Name(), entry.Name())
			if _, stays := wanted[name]; stays || path.Ext(name) != ".yaml" {
				continue
			}
			if generated, err := w.isGenerated(name, entry.Type()); err != nil {
				return nil, err
			} else if generated {
				names = append(names, name)
			}
		}
	}
	return names, nil
}

// stage writes a file's content beside it, unless it has that already.
func (w *writer) stage(name string, content []byte) error {
	folder := path.Dir(name)
	if info, err := w.root.Lstat(folder); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is in the way, since it is a file or a link; move it", folder)
	}
	if current, err := w.isCurrent(name, content); current || err != nil {
		return err
	}
	if err := w.makeFolder(filepath.Join(w.Path, folder)); err != nil {
		return err
	}
	mode := fs.FileMode(0o666)
	if w.Private {
		mode = 0o600
	}
	w.staged[name] = path.Join(folder, "."+rand.Text()+".tmp")
	return w.root.WriteFile(w.staged[name], content, mode)
}

// isCurrent fails for a file that must not be replaced.
func (w *writer) isCurrent(name string, content []byte) (bool, error) {
	info, err := w.root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if generated, err := w.isGenerated(name, info.Mode()); err != nil {
		return false, err
	} else if !generated {
		return false, fmt.Errorf("%s is in the way, and was not rendered from %q; move or delete it", name, w.Source)
	}
	old, err := w.root.ReadFile(name)
	isPrivate := info.Mode().Perm()&0o077 == 0
	return bytes.Equal(old, content) && (isPrivate || !w.Private), err
}

func (w *writer) commit(gone []string) error {
	for name, temporary := range w.staged {
		if err := w.root.Rename(temporary, name); err != nil {
			return err
		}
	}
	for _, name := range gone {
		if err := w.root.Remove(name); err != nil {
			return err
		}
		_ = w.root.Remove(path.Dir(name)) // It goes with its last file.
	}
	return nil
}

// close takes back what a failed Write has added.
func (w *writer) close(failed bool) {
	if w.root != nil {
		for _, temporary := range w.staged {
			if failed {
				_ = w.root.Remove(temporary)
			}
		}
		_ = w.root.Close()
	}
	for _, folder := range slices.Backward(w.created) {
		if failed {
			_ = os.Remove(folder)
		}
	}
}

package lockfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	godigest "github.com/opencontainers/go-digest"
	"go.yaml.in/yaml/v3"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Name is that of the lock file in a bootstrap file's folder.
const Name = "bootstrap.lock"

const (
	kind   = "Lock"
	format = 1
)

// File is a lock file. Its YAML is a stored format.
type File struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Format     int    `json:"format"`
	// Files holds the entries by the name of their bootstrap file, since a folder may have several.
	Files map[string][]Entry `json:"files"`
}

// Read returns the lock file in a folder, or nil if there is none.
func Read(dir string) (*File, error) {
	path := filepath.Join(dir, Name)
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the lock: %w", err)
	}
	return Parse(path, text)
}

// Parse reads a lock file's text. Errors call it name.
func Parse(name string, text []byte) (*File, error) {
	if regexp.MustCompile(`(?m)^<<<<<<< `).Match(text) {
		return nil, fmt.Errorf(
			"%s has the marks of a merge conflict; keep one side of each, and run `kubectl bootstrap lock`",
			name,
		)
	}
	file := &File{}
	origin, mistakes, err := yamlfile.Read(name, text, file, nil)
	switch {
	case err != nil:
		return nil, err
	case file.APIVersion == report.APIVersion && file.Kind == kind && file.Format > format:
		return nil, fmt.Errorf(
			"%s has the format %d, and this version reads %d; upgrade the plugin",
			name,
			file.Format,
			format,
		)
	case file.APIVersion != report.APIVersion || file.Kind != kind || file.Format != format:
		return nil, fmt.Errorf("%s is not a lock as `kubectl bootstrap lock` writes it; restore it, or delete it", name)
	}
	for owner, entries := range file.Files {
		for i, entry := range entries {
			if problem := problemOf(entry, entries[:i]); problem != "" {
				mistakes = append(mistakes, origin.Errorf(yamlfile.Item(yamlfile.Field("files", owner), i), "%s", problem))
			}
		}
	}
	if err := yamlfile.InOrder(mistakes); err != nil {
		return nil, err
	}
	return file, nil
}

func problemOf(entry Entry, earlier []Entry) string {
	isSame := func(other Entry) bool { return compareSources(entry, other) == 0 && entry != other }
	switch {
	case !slices.Contains([]Kind{Chart, Signature, URL, Git, OLM}, entry.Kind):
		return fmt.Sprintf("%q is no kind of source", entry.Kind)
	case entry.Name == "" || entry.From == "" || (entry.Version == "" && entry.Kind != URL && entry.Kind != Signature):
		return "the entry lacks its name, from or version; delete it, and run `kubectl bootstrap lock`"
	case !entry.Missing && godigest.Digest(entry.Digest).Validate() != nil:
		return "the entry has no digest of the form sha256:HEX; delete it, and run `kubectl bootstrap lock`"
	case slices.ContainsFunc(earlier, isSame):
		return entry.String() + " is locked twice, as after a merge; delete one of the two"
	default:
		return ""
	}
}

// EntriesOf returns those of a bootstrap file. One that the lock does not name, as after a rename or on stdin, gets
// those of all. The lock may be nil.
func (f *File) EntriesOf(owner string) (entries []Entry) {
	if f == nil {
		return nil
	}
	if own, named := f.Files[owner]; named {
		return own
	}
	for _, other := range slices.Sorted(maps.Keys(f.Files)) {
		entries = append(entries, f.Files[other]...)
	}
	return entries
}

// Text returns the file's content. The entries are sorted and stand apart, so that changes to two of them merge.
func (f *File) Text() []byte {
	text := fmt.Appendf(
		nil,
		"# The version and the digest of each source. `kubectl bootstrap lock` and `update` write this.\n"+
			"apiVersion: %s\nkind: %s\nformat: %d\nfiles:\n",
		report.APIVersion,
		kind,
		format,
	)
	for _, owner := range slices.Sorted(maps.Keys(f.Files)) {
		entries := slices.Compact(slices.SortedFunc(slices.Values(f.Files[owner]), compareSources))
		// Texts and structs of texts can always be encoded.
		head, _ := yaml.Marshal(map[string][]Entry{owner: nil})
		if len(entries) > 0 {
			head = bytes.Replace(head, []byte(" []\n"), []byte("\n"), 1)
		}
		text = append(append(text, "  "...), head...)
		for _, entry := range entries {
			item, _ := yaml.Marshal([]Entry{entry})
			for line := range bytes.Lines(item) {
				text = append(append(text, "    "...), line...)
			}
			text = append(text, '\n')
		}
	}
	return append(bytes.TrimRight(text, "\n"), '\n')
}

// Store gives a bootstrap file its entries in the lock of a folder, and drops those of files that have gone. It reports
// whether that has changed the lock.
func Store(dir, owner string, entries []Entry) (changed bool, err error) {
	old, err := Read(dir)
	if err != nil {
		return false, err
	}
	next := &File{Files: map[string][]Entry{}}
	for other, theirs := range cmp.Or(old, next).Files {
		if _, err := os.Lstat(filepath.Join(dir, other)); !errors.Is(err, fs.ErrNotExist) {
			next.Files[other] = theirs
		}
	}
	if next.Files[owner] = entries; old != nil && bytes.Equal(old.Text(), next.Text()) {
		return false, nil
	}
	// A run that is killed leaves the old lock or the new one.
	path := filepath.Join(dir, Name)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err = os.WriteFile(path+".new", next.Text(), 0o666); err == nil {
		err = os.Rename(path+".new", path)
	}
	if err != nil {
		return false, fmt.Errorf("writing the lock: %w", err)
	}
	return true, nil
}

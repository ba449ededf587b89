package textfile

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Match returns the files that a pattern with * or ? matches, in order and without hidden ones.
// It returns any other path, or a URL, as it is.
func Match(path string) ([]string, error) {
	if !strings.ContainsAny(path, "*?") || strings.Contains(path, "://") {
		return []string{path}, nil
	}
	files, err := doublestar.FilepathGlob(path, doublestar.WithFilesOnly(), doublestar.WithNoHidden(),
		doublestar.WithFailOnIOErrors())
	slices.Sort(files)
	return files, err
}

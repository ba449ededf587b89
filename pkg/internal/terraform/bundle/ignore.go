package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// ignoreFile is a .terraformignore: like .gitignore, except that a later rule
// can bring back a file from a folder that an earlier one left out.
type ignoreFile struct {
	dir   string
	rules []ignoreRule
}

type ignoreRule struct {
	pattern            string
	keeps, foldersOnly bool
}

func readIgnoreFile(dir string) (ignoreFile, error) {
	path := filepath.Join(dir, ".terraformignore")
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return ignoreFile{}, err
	}
	parsed := ignoreFile{dir: dir}
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		var rule ignoreRule
		line, rule.keeps = strings.CutPrefix(line, "!")
		line, rule.foldersOnly = strings.CutSuffix(line, "/")
		if rule.pattern = strings.TrimPrefix(line, "/"); !strings.HasPrefix(line, "/") {
			rule.pattern = "**/" + line
		}
		// Guessing at a rule could upload what it was meant to keep out.
		if !doublestar.ValidatePattern(rule.pattern) || strings.ContainsRune(line, 0) {
			return ignoreFile{}, fmt.Errorf("%s:%d: not a valid pattern in UTF-8", path, i+1)
		}
		parsed.rules = append(parsed.rules, rule)
	}
	return parsed, nil
}

func (f ignoreFile) skips(path string, isDir bool) bool {
	name, skipped := relative(f.dir, path), false
	for _, rule := range f.rules {
		matches := (isDir || !rule.foldersOnly) && doublestar.MatchUnvalidated(rule.pattern, name) ||
			doublestar.MatchUnvalidated(rule.pattern+"/**/*", name)
		if matches || rule.keeps && isDir {
			skipped = !rule.keeps
		}
	}
	return skipped
}

package load

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// findInFiles reads ahead, since the order of steps must be known before any is loaded. Loading reports what is wrong
// with a file.
func (s *Step) findInFiles(ctx context.Context) (refs []reference.Reference) {
	kind, origin := steps.KindOf(s.Step), yamlfile.OriginOf(s)
	for _, file := range kind.Substituted(s.Step) {
		value, err := s.scope.earlyReader(ctx, s, true).resolveData(s.scope, file.Path, *origin, file.Field)
		data, _ := reference.Reveal(value.Data)
		path, _ := reference.AsText(data)
		if err != nil || path == "" {
			continue
		}
		matches, _ := textfile.Match(settings.Anchored(origin.Dir(s.scope.root, file.Field), path))
		for text := range textsUnder(matches) {
			before := len(refs)
			for _, ref := range reference.InText(text) {
				if ref.Field = file.Field + steps.InFile; s.Defines(ref) {
					refs = append(refs, ref)
				}
			}
			if len(refs) > before {
				s.FileDigests = append(s.FileDigests, fmt.Sprintf("%x", sha256.Sum256(text)))
			}
		}
	}
	return refs
}

// textsUnder yields the regular file at each path, or the YAML and JSON files in and under a folder.
func textsUnder(roots []string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, root := range roots {
			for _, path := range filesUnder(root) {
				if text, err := textfile.ReadFile(path); err == nil && !yield(text) {
					return
				}
			}
		}
	}
}

func filesUnder(root string) (paths []string) {
	if target, err := filepath.EvalSymlinks(root); err == nil {
		root = target
	}
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error {
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && (isManifest || path == root) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

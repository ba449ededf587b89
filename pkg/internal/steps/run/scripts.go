package run

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// Inputs implements engine.Reader.
func (r *Run) Inputs() engine.Inputs { return engine.Inputs{Parts: map[string]any{"scripts": r.files}} }

// digestScripts takes every argument that is the relative path of a file for a script, or for an input of one.
// Programs on PATH and absolute paths are the machine's, and a plan may be applied on another.
func (r *Run) digestScripts() map[string][]byte {
	digests := map[string][]byte{}
	for _, argument := range slices.Concat(r.spec.Command, r.spec.Unless, r.spec.Destroy) {
		path := filepath.Join(r.spec.Dir, argument)
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || filepath.IsAbs(argument) {
			continue
		}
		// A file that cannot be read, or is beyond the limit, counts as empty.
		content, _ := textfile.ReadFileBytes(path, textfile.MaxSize)
		digest := sha256.Sum256(content)
		digests[argument] = digest[:]
	}
	return digests
}

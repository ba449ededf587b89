package manifests

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/sops"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/kustomize"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// read returns the step's objects, those from git first, then those of its paths, and then the inline ones.
func (m *Manifests) read(ctx context.Context, env *engine.Env) ([]*object.Object, error) {
	objects, err := m.readGit(ctx, env)
	if err != nil {
		return nil, err
	}
	for _, path := range m.spec.Paths {
		found, err := reader{m, env.Secrets}.readListed(ctx, path)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	for i, content := range m.spec.Objects {
		found, err := parseInline(i, content)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func parseInline(i int, content any) (found []*object.Object, err error) {
	data, err := json.Marshal(content)
	if err == nil {
		found, err = object.ParseDocument(data)
	}
	if err != nil {
		return nil, fmt.Errorf("objects[%d]: %w", i, err)
	}
	return found, nil
}

// Replaced follows the name of a file in an error that may be about what a reference has put into it.
const Replaced = " (with its references replaced)"

type reader struct {
	*Manifests

	secrets *redact.Redactor
}

// readListed reads one of the step's paths.
func (m reader) readListed(ctx context.Context, path string) ([]*object.Object, error) {
	found, err := m.readPath(ctx, path)
	if err == nil && len(found) == 0 {
		// More likely a failed checkout or render than a wish to prune everything.
		err = fmt.Errorf("%s holds no objects; take it out of paths if that is meant", fetch.Redacted(path))
	}
	return found, err
}

// readPath reads a file, a folder or a URL. within holds the folders that led to it.
func (m reader) readPath(ctx context.Context, path string, within ...os.FileInfo) ([]*object.Object, error) {
	var text []byte
	var err error
	switch info, statErr := os.Stat(path); {
	case fetch.IsURL(path):
		text, err = m.download(ctx, path)
	case statErr != nil:
		err = statErr
	case slices.ContainsFunc(within, func(outer os.FileInfo) bool { return os.SameFile(outer, info) }):
		return nil, nil // A link back to a folder that is being read adds nothing.
	case info.IsDir():
		return m.readFolder(ctx, path, append(slices.Clip(within), info))
	case kustomize.IsKustomization(info.Name()):
		text, err = m.shared.kustomize(filepath.Dir(path), func(name string, content []byte) ([]byte, error) {
			if err := checkRemote(ctx, name, content); err != nil {
				return nil, err
			}
			return sops.Open(ctx, name, content, m.secrets)
		})
	default:
		text, err = textfile.ReadFile(path)
	}
	if err != nil {
		return nil, err
	}
	name := fetch.Redacted(path)
	if kustomize.IsKustomization(filepath.Base(path)) {
		name = "the output of " + name
	}
	hasComment, isEncrypted := bytes.Contains(text, []byte("#")), sops.IsEncrypted(text)
	if text, err = sops.Open(ctx, name, text, m.secrets); err != nil {
		return nil, err
	}
	parsedAs := fetch.Redacted(path)
	if !m.spec.Substitute {
		reference.WarnOfUnreplaced(ctx, name, text)
	} else if replaced, err := reference.Substitute(ctx, name, text, isEncrypted, m.secrets); err != nil {
		return nil, err
	} else if !bytes.Equal(replaced, text) {
		text, parsedAs = replaced, parsedAs+Replaced
	}
	objects, err := object.Parse(parsedAs, text)
	if err == nil && len(objects) == 0 && len(within) > 0 && !hasComment {
		return nil, errEmptied(path)
	}
	return objects, err
}

// readFolder builds a kustomization, or else reads the YAML and JSON files in and under the folder. It follows links.
func (m reader) readFolder(ctx context.Context, folder string, within []os.FileInfo) ([]*object.Object, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(
		entries,
		func(entry os.DirEntry) bool { return kustomize.IsKustomization(entry.Name()) },
	); i >= 0 {
		return m.readPath(ctx, filepath.Join(folder, entries[i].Name()), within...)
	}
	var objects []*object.Object
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() && !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
			continue
		}
		found, err := m.readPath(ctx, path, within...)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// errEmptied is for a file as a command that fails leaves its output. One that is commented out is meant to be empty.
func errEmptied(path string) error {
	return fmt.Errorf("%s holds no objects; delete it, or put a comment in it, if that is meant", path)
}

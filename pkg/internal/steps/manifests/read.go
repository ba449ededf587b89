package manifests

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/download"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/textfile"
)

// read returns the step's objects, in the order of its paths and then the inline ones.
func (m *Manifests) read(ctx context.Context) ([]*object.Object, error) {
	var objects []*object.Object
	for _, path := range m.spec.Paths {
		found, err := m.readPath(ctx, path)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			// More likely a failed checkout or render than a wish to prune everything.
			return nil, fmt.Errorf("%s holds no objects; take it out of paths if that is meant", download.Redacted(path))
		}
		objects = append(objects, found...)
	}
	for i, content := range m.spec.Objects {
		data, err := json.Marshal(content)
		var found []*object.Object
		if err == nil {
			found, err = object.ParseDocument(data)
		}
		if err != nil {
			return nil, fmt.Errorf("objects[%d]: %w", i, err)
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func (m *Manifests) readPath(ctx context.Context, path string) ([]*object.Object, error) {
	var text []byte
	var err error
	switch info, statErr := os.Stat(path); {
	case download.IsURL(path):
		text, err = download.Text(ctx, path)
	case statErr != nil:
		err = statErr
	case info.IsDir():
		return m.readFolder(ctx, path)
	case isKustomization(info.Name()):
		text, err = m.shared.kustomize(filepath.Dir(path))
	default:
		text, err = textfile.ReadFile(path)
	}
	if err != nil {
		return nil, err
	}
	return object.Parse(download.Redacted(path), text)
}

// readFolder builds a kustomization, or else reads the YAML and JSON files in and under the folder.
func (m *Manifests) readFolder(ctx context.Context, folder string) ([]*object.Object, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(entries, func(entry os.DirEntry) bool { return isKustomization(entry.Name()) }); i >= 0 {
		return m.readPath(ctx, filepath.Join(folder, entries[i].Name()))
	}
	var objects []*object.Object
	for _, entry := range entries {
		isManifest := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name())))
		if strings.HasPrefix(entry.Name(), ".") || (!entry.IsDir() && !isManifest) {
			continue
		}
		found, err := m.readPath(ctx, filepath.Join(folder, entry.Name()))
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func isKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

func (s *Shared) kustomize(folder string) ([]byte, error) {
	// Kustomize keeps its schemas in globals.
	s.kustomizing.Lock()
	defer s.kustomizing.Unlock()
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), folder)
	if err != nil {
		return nil, fmt.Errorf("building the kustomization in %s: %w", folder, err)
	}
	return built.AsYaml()
}

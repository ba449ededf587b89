package manifests

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

func isKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

func (s *Shared) kustomize(folder string) ([]byte, error) {
	// Kustomize keeps its schemas in globals.
	s.kustomizing.Lock()
	defer s.kustomizing.Unlock()
	files := &checkedFiles{FileSystem: filesys.MakeFsOnDisk(), resources: map[string]bool{}}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, folder)
	if files.refusal != nil {
		err = files.refusal
	}
	if err != nil {
		return nil, fmt.Errorf("building the kustomization in %s: %s", folder, object.WithoutInput(err))
	}
	return built.AsYaml()
}

// checkedFiles holds the files that Kustomize reads to the same rules as other manifests.
type checkedFiles struct {
	filesys.FileSystem
	budget object.Budget
	// resources holds the paths that the kustomizations so far list as such.
	resources map[string]bool
	// refusal outlasts the reading, after which Kustomize tries the path as a folder and reports that too.
	refusal error
}

func (f *checkedFiles) ReadFile(path string) ([]byte, error) {
	content, err := textfile.ReadFileBytes(path, textfile.MaxSize)
	if err != nil {
		return nil, err
	}
	if err := f.budget.Spend(content); err != nil {
		f.refusal = fmt.Errorf("%s: %w", path, err)
		return nil, f.refusal
	}
	if f.resources[path] && len(bytes.Trim(content, "- \t\r\n")) == 0 {
		f.refusal = errEmptied(path)
		return nil, f.refusal
	}
	var kustomization types.Kustomization
	if isKustomization(filepath.Base(path)) && kustomization.Unmarshal(content) == nil {
		for _, resource := range kustomization.Resources {
			f.resources[filepath.Join(filepath.Dir(path), resource)] = true
		}
	}
	return content, nil
}

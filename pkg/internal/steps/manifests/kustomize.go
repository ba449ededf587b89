package manifests

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/kustomize"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

func (*Shared) kustomize(folder string, decrypt func(name string, content []byte) ([]byte, error)) ([]byte, error) {
	defer kustomize.Lock()()
	files := &checkedFiles{
		FileSystem:    filesys.MakeFsOnDisk(),
		resources:     map[string]bool{},
		forConfigMaps: map[string]bool{},
		decrypt:       decrypt,
	}
	// A kustomization may hold a transformer, which holds a patch, which holds a text that a replacement edits.
	files.budget.InnerLevels = 3
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, folder)
	if files.refusal != nil {
		return nil, fmt.Errorf("building the kustomization in %s: %w", folder, files.refusal)
	}
	if err != nil {
		return nil, fmt.Errorf("building the kustomization in %s: %s", folder, withoutContent(err, files.read))
	}
	return built.AsYaml()
}

// checkedFiles holds the files that Kustomize reads to the same rules as other manifests.
type checkedFiles struct {
	filesys.FileSystem
	budget object.Budget
	// resources holds the paths that the kustomizations so far list as such.
	resources map[string]bool
	// forConfigMaps holds the files that go whole into a ConfigMap, where an encrypted one stays so.
	forConfigMaps map[string]bool
	decrypt       func(name string, content []byte) ([]byte, error)
	// read holds the content of each file, which an error may quote.
	read [][]byte
	// refusal outlasts the reading, after which Kustomize tries the path as a folder and reports that too.
	refusal error
}

// CleanedAbs is where an inline text ends up that Kustomize cannot parse, and so takes for a path. Its error would
// quote that, cut at each slash.
func (f *checkedFiles) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	folder, name, err := f.FileSystem.CleanedAbs(path)
	if err != nil && kustomize.IsInline(path) {
		f.refusal = errors.New("an inline patch, generator or transformer is not the valid YAML of an object")
	}
	return folder, name, err
}

func (f *checkedFiles) ReadFile(path string) ([]byte, error) {
	content, err := textfile.ReadFileBytes(path, textfile.MaxSize)
	if err != nil {
		return nil, err
	}
	if !f.forConfigMaps[path] {
		if content, err = f.decrypt(path, content); err != nil {
			f.refusal = err
			return nil, err
		}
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
	if kustomize.IsKustomization(filepath.Base(path)) && kustomization.Unmarshal(content) == nil {
		for _, resource := range kustomization.Resources {
			f.resources[filepath.Join(filepath.Dir(path), resource)] = true
		}
		for _, generator := range kustomization.ConfigMapGenerator {
			for _, source := range generator.FileSources {
				f.forConfigMaps[filepath.Join(filepath.Dir(path), source[strings.Index(source, "=")+1:])] = true
			}
		}
	}
	f.read = append(f.read, content)
	return content, nil
}

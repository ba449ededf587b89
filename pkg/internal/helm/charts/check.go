package charts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"helm.sh/helm/v3/pkg/provenance"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
)

// Lint returns what "helm lint" calls errors. Its warnings are left out.
func (c *Chart) Lint(version helm.Version, values map[string]any, namespace string, skipSchema bool) error {
	name := c.loaded.Name()
	return onDisk(filesOf(c.loaded, name), func(dir string) error {
		problems := strings.Join(version.Lint(filepath.Join(dir, name), values, namespace, skipSchema), "\n  ")
		if problems == "" {
			return nil
		}
		return fmt.Errorf("chart %q fails lint:\n  %s", name,
			strings.ReplaceAll(problems, dir+string(filepath.Separator), ""))
	})
}

func verify(filename string, archive, signature []byte, keyring string) error {
	signatory, err := provenance.NewFromKeyring(keyring, "")
	if err != nil {
		return fmt.Errorf("read the keyring %s, which must be as \"gpg --export\" writes it: %w", keyring, err)
	}
	files := []*helm.File{{Name: filename, Data: archive}, {Name: filename + ".prov", Data: signature}}
	return onDisk(files, func(dir string) error {
		path := filepath.Join(dir, filename)
		_, err := signatory.Verify(path, path+".prov")
		return err
	})
}

// onDisk writes files to a temporary folder, for the parts of Helm that only take paths.
func onDisk(files []*helm.File, use func(dir string) error) error {
	dir, err := os.MkdirTemp("", "kubectl-bootstrap-chart-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for _, file := range files {
		name := filepath.FromSlash(file.Name)
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.WriteFile(name, file.Data, 0o600)); err != nil {
			return err
		}
	}
	return use(dir)
}

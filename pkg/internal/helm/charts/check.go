package charts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/lint"
	"helm.sh/helm/v3/pkg/lint/support"
	"helm.sh/helm/v3/pkg/provenance"
)

// Lint returns what "helm lint" calls errors. Its warnings are left out.
func (c *Chart) Lint(values map[string]any, namespace string) error {
	name := c.loaded.Name()
	return onDisk(c.files(name+"/"), func(dir string) error {
		var problems []string
		for _, message := range lint.All(filepath.Join(dir, name), values, namespace, false).Messages {
			if message.Severity == support.ErrorSev {
				problem := fmt.Sprintf("%s: %v", message.Path, message.Err)
				problems = append(problems, strings.ReplaceAll(problem, dir+string(filepath.Separator), ""))
			}
		}
		if len(problems) == 0 {
			return nil
		}
		return fmt.Errorf("chart %q fails lint:\n  %s", name, strings.Join(problems, "\n  "))
	})
}

func verify(filename string, archive, signature []byte, keyring string) error {
	signatory, err := provenance.NewFromKeyring(keyring, "")
	if err != nil {
		return fmt.Errorf("read the keyring %s, which must be as \"gpg --export\" writes it: %w", keyring, err)
	}
	files := []*loader.BufferedFile{{Name: filename, Data: archive}, {Name: filename + ".prov", Data: signature}}
	return onDisk(files, func(dir string) error {
		path := filepath.Join(dir, filename)
		_, err := signatory.Verify(path, path+".prov")
		return err
	})
}

// onDisk lends files to the parts of Helm that only take paths.
func onDisk(files []*loader.BufferedFile, use func(dir string) error) error {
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

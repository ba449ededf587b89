package spec

import (
	"io"
	"os"
	"path/filepath"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// ReadFile reads and validates the bootstrap file at path, and sets Dir to its folder.
func ReadFile(path string) (*Bootstrap, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	file, err := Read(path, source)
	if err != nil {
		return nil, err
	}
	file.Dir = filepath.Dir(path)
	return file, nil
}

// Read reads and validates a bootstrap file, in YAML or JSON and in UTF-8 or
// UTF-16. Its error lists every mistake, as name:line: what is wrong.
//
// A reference in a field that is not text, as in enabled: ${var.on}, leaves that
// field unset. Its step remembers it, and it counts unless the program sets the field.
// It is lost if the step is marshalled.
//
// Included files are read, and the steps of a file with includes, defaults or expressions checked against each other,
// when the file is run.
func Read(name string, source io.Reader) (*Bootstrap, error) {
	text, err := textfile.Read(name, source)
	if err != nil {
		return nil, err
	}
	file := &Bootstrap{}
	origin, mistakes, err := yamlfile.Read(name, text, file, reference.Has)
	if err != nil {
		return nil, err
	}
	if file.APIVersion != APIVersion || file.Kind != Kind {
		// Whatever else it is, its other fields are no mistakes.
		if file.Kind != Kind && file.APIVersion != APIVersion && len(file.Steps) == 0 {
			mistakes = nil
		}
		mistakes = append(mistakes,
			origin.Errorf("apiVersion", "a bootstrap file begins with apiVersion: %s and kind: %s", APIVersion, Kind))
		if len(file.Steps) == 0 {
			return nil, yamlfile.InOrder(mistakes)
		}
	}
	*yamlfile.OriginOf(file) = origin
	if err := yamlfile.InOrder(append(mistakes, file.mistakes()...)); err != nil {
		return nil, err
	}
	return file, nil
}

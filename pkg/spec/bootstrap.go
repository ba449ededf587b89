package spec

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/textfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/yamlfile"
)

// The identity of the file format.
const (
	APIVersion = "bootstrap/v1"
	Kind       = "Bootstrap"
)

// Bootstrap is a whole cluster's setup. Any text in it may hold ${var.NAME},
// and any text in a step ${step.STEP.OUTPUT}.
type Bootstrap struct {
	APIVersion      string              `json:"apiVersion" help:"bootstrap/v1"`
	Kind            string              `json:"kind" help:"Bootstrap"`
	Name            string              `json:"name" help:"Names the record of what the file owns; a DNS label"`
	Namespace       string              `json:"namespace,omitempty" default:"default" help:"Namespace of the release, manifests and terraform steps that name none"`
	RecordNamespace string              `json:"recordNamespace,omitempty" default:"kube-system" help:"Namespace that holds the record"`
	Vars            map[string]Variable `json:"vars,omitempty" help:"Variables, by name"`
	RequireCluster  *RequireCluster     `json:"requireCluster,omitempty" help:"Refuse to run on any other cluster"`
	Steps           []Step              `json:"steps" help:"What to install"`

	// Dir is what relative paths are relative to. Empty means the working directory.
	Dir string `json:"-"`
	// Origin is set by Read, for errors that name a line.
	Origin yamlfile.Origin `json:"-"`
}

// Variable is a value that differs between runs. It is read only when a step needs it.
type Variable struct {
	Default     any      `json:"default,omitempty" help:"The value when nothing else gives one. Text from elsewhere is read as the same type"`
	Env         string   `json:"env,omitempty" help:"Take the value from this environment variable"`
	File        string   `json:"file,omitempty" path:"true" help:"Take the value from this file"`
	Command     []string `json:"command,omitempty" help:"Take the value from what this program and its arguments print; no shell is involved"`
	Sensitive   bool     `json:"sensitive,omitempty" help:"Keep the value out of all output"`
	Description string   `json:"description,omitempty" help:"Shown when the value is missing"`
}

// RequireCluster says how to recognise the right cluster. All that is given must match.
type RequireCluster struct {
	Context string `json:"context,omitempty" help:"Name of the kubeconfig context"`
	Server  string `json:"server,omitempty" help:"URL of the API server"`
	UID     string `json:"uid,omitempty" help:"UID of the kube-system namespace"`
}

// ReadFile reads and validates the bootstrap file at path, and sets Dir to its folder.
func ReadFile(path string) (*Bootstrap, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := Read(path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	file.Dir = filepath.Dir(path)
	return file, nil
}

// Read reads and validates a bootstrap file, in YAML or JSON and in UTF-8 or
// UTF-16. Its error lists every mistake, as name:line: what is wrong.
func Read(name string, source io.Reader) (*Bootstrap, error) {
	text, err := textfile.Read(name, source)
	if err != nil {
		return nil, err
	}
	file := &Bootstrap{}
	var mistakes []error
	if file.Origin, mistakes, err = yamlfile.Decode(name, text, file, reference.Is); err != nil {
		return nil, err
	}
	if file.APIVersion != APIVersion || file.Kind != Kind {
		// Whatever else it is, its other fields are no mistakes.
		if file.Kind != Kind && file.APIVersion != APIVersion && len(file.Steps) == 0 {
			mistakes = nil
		}
		mistakes = append(mistakes, file.Origin.Errorf("apiVersion", "a bootstrap file begins with apiVersion: %s and kind: %s", APIVersion, Kind))
		if len(file.Steps) == 0 {
			return nil, inOrder(mistakes)
		}
	}
	for i := range file.Steps {
		file.Steps[i].Origin = file.Origin.Within(yamlfile.Item("steps", i))
	}
	if err := inOrder(append(mistakes, file.mistakes()...)); err != nil {
		return nil, err
	}
	return file, nil
}

// Validate returns every mistake that shows before the variables have their values.
func (b *Bootstrap) Validate() error { return inOrder(b.mistakes()) }

// inOrder joins errors by line, each once: a mistake under an anchor is found at every use.
func inOrder(errs []error) error {
	const most = 50
	lineOf := func(err error) int {
		if located := (*yamlfile.LineError)(nil); errors.As(err, &located) {
			return located.Line
		}
		return 0
	}
	slices.SortStableFunc(errs, func(a, b error) int { return cmp.Compare(lineOf(a), lineOf(b)) })
	errs = slices.CompactFunc(errs, func(a, b error) bool { return a.Error() == b.Error() })
	if len(errs) > most {
		errs = append(errs[:most], fmt.Errorf("and %d more", len(errs)-most))
	}
	return errors.Join(errs...)
}

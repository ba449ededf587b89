package helmfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
)

// fields is a part of a helmfile or of the bootstrap file.
type fields = writer.Fields

// state is one helmfile as helmfile build prints it: rendered, and merged with its bases.
type state struct {
	FilePath     string                 `json:"filepath"`
	HelmBinary   string                 `json:"helmBinary"`
	Context      string                 `json:"kubeContext"`
	Namespace    string                 `json:"namespace"`
	Values       []any                  `json:"values"`
	Environments map[string]environment `json:"environments"`
	Bases        []string               `json:"bases"`
	Helmfiles    []nested               `json:"helmfiles"`
	Defaults     fields                 `json:"helmDefaults"`
	Repositories []fields               `json:"repositories"`
	Releases     []*release             `json:"releases"`
	MissingFile  string                 `json:"missingFileHandler"`
	Hooks        []any                  `json:"hooks"`
	// Rendered holds the values that its templates have seen, with the decrypted ones.
	Rendered fields `json:"renderedvalues"`

	// source is its absolute path, and printed the text that helmfile has printed for it.
	source, printed string
}

type environment struct {
	Values  []any    `json:"values"`
	Secrets []string `json:"secrets"`
	Context string   `json:"kubeContext"`
}

type nested struct {
	Path   string `json:"path"`
	Values []any  `json:"values"`
}

type release struct {
	Name         string            `json:"name"`
	Namespace    string            `json:"namespace"`
	Context      string            `json:"kubeContext"`
	Chart        string            `json:"chart"`
	Directory    string            `json:"directory"`
	Version      string            `json:"version"`
	Installed    *bool             `json:"installed"`
	Condition    string            `json:"condition"`
	Needs        []string          `json:"needs"`
	Labels       map[string]string `json:"labels"`
	Values       []any             `json:"values"`
	Secrets      []any             `json:"secrets"`
	PathPrefix   string            `json:"valuesPathPrefix"`
	Set          []setValue        `json:"set"`
	SetString    []setValue        `json:"setString"`
	Env          []setValue        `json:"env"`
	JSONPatches  []any             `json:"jsonPatches"`
	MergePatches []any             `json:"strategicMergePatches"`

	// all holds every field, those above too.
	all   fields
	state *state
	// embedded is Values with the content of each file that exists in its place.
	embedded []any
	// asOldYAML is embedded as helmfile gives it with the parser that Helm has, if that was needed and has worked.
	asOldYAML []any
}

type setValue struct {
	Name   string   `json:"name"`
	Value  string   `json:"value"`
	File   string   `json:"file"`
	Values []string `json:"values"`
}

func (r *release) UnmarshalJSON(data []byte) error {
	type plain release
	return errors.Join(json.Unmarshal(data, (*plain)(r)), json.Unmarshal(data, &r.all))
}

var sourceComment = regexp.MustCompile(`(?m)^---\n# +Source: (.*)\n`)

// parseStates reads as Helm does, which gets what helmfile prints for inline values.
func parseStates(output string) (states []*state, err error) {
	documents := sourceComment.Split(output, -1)[1:]
	for i, match := range sourceComment.FindAllStringSubmatch(output, -1) {
		s := &state{source: match[1], printed: documents[i]}
		data, err := yaml.YAMLToJSON([]byte(documents[i]))
		if err != nil || json.Unmarshal(data, s) != nil { // The parser's message may quote a secret.
			return nil, fmt.Errorf("what helmfile build prints for %s cannot be read", s.source)
		}
		// For the files of a folder, the comment has the working folder before a path that is absolute already.
		if filepath.IsAbs(s.FilePath) {
			s.source = filepath.Clean(s.FilePath)
		}
		if _, err := os.Stat(s.source); err != nil {
			return nil, fmt.Errorf("helmfile build names a helmfile that cannot be found: %w", err)
		}
		for _, r := range s.Releases {
			r.state, r.Namespace = s, cmp.Or(s.Namespace, r.Namespace)
		}
		states = append(states, s)
	}
	if len(states) == 0 {
		return nil, errors.New("helmfile build has printed no helmfile")
	}
	return states, nil
}

func (s *state) dir() string { return filepath.Dir(s.source) }

// files returns those that a path or a pattern of the state's names.
func (s *state) files(pattern string) []string {
	paths, _ := filepath.Glob(settings.Anchored(s.dir(), pattern))
	return paths
}

func isRemote(path string) bool { return strings.Contains(path, "://") || strings.Contains(path, "::") }

// id is how needs names the release.
func (r *release) id() string {
	return strings.TrimLeft(cmp.Or(r.state.Context, r.Context)+"/"+r.Namespace+"/"+r.Name, "/")
}

func (r *release) context(environment string) string {
	byDefault, _ := r.state.Defaults["kubeContext"].(string)
	return cmp.Or(r.state.Context, r.Context, r.state.Environments[environment].Context, byDefault)
}

func (r *release) isAbsent() bool { return r.Installed != nil && !*r.Installed }

func (r *release) isEnabled() bool {
	holds, _ := reference.Descend(r.state.Rendered, strings.Split(r.Condition, "."))
	return r.Condition == "" || holds == true
}

// setting returns one of the release's fields, or else that of helmDefaults.
func (r *release) setting(name string) any {
	if value, given := r.all[name]; given {
		return value
	}
	return r.state.Defaults[name]
}

// isRendered reports whether only helmfile can tell what a values file holds.
func isRendered(path string) bool {
	return strings.HasSuffix(path, ".gotmpl") || isRemote(path)
}

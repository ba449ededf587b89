// Package savedplan is the file that plan --out writes and apply --plan follows.
//
// The file does not hold the writes. It holds fingerprints of all that they follow from, so that it has no secret,
// and an apply can plan again and refuse a plan that comes out differently.
package savedplan

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

const (
	kind   = "Plan"
	format = 1
)

// Plan is a saved plan. Its JSON is a stored format.
type Plan struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Format     int    `json:"format"`
	// Salt makes the fingerprints of the same content differ from one plan to the next.
	Salt    string  `json:"salt"`
	Cluster Cluster `json:"cluster"`
	Flags   Flags   `json:"flags"`
	// Record is the fingerprint of the file's name and recordNamespace.
	Record Fingerprint `json:"record"`
	Steps  []*Step     `json:"steps"`
}

// Cluster identifies the cluster that a plan was made for.
type Cluster struct {
	Context string `json:"context"`
	Server  string `json:"server"`
	// UID is the fingerprint of kube-system's. It is empty if the planner could not read that, and then Server counts.
	UID Fingerprint `json:"uid,omitempty"`
}

// Flags are those of the plan's flags that an apply takes over. Variables may be secret, and are not among them.
type Flags struct {
	Filename            string   `json:"filename,omitempty"`
	Environment         string   `json:"environment,omitempty"`
	PreviousEnvironment string   `json:"previousEnvironment,omitempty"`
	Only                []string `json:"only,omitempty"`
	Selectors           []string `json:"selectors,omitempty"`
	Skip                []string `json:"skip,omitempty"`
	Forget              []string `json:"forget,omitempty"`
	NoNeeds             bool     `json:"noNeeds,omitempty"`
	Prune               bool     `json:"prune,omitempty"`
	Force               bool     `json:"force,omitempty"`
	AllowDataLoss       bool     `json:"allowDataLoss,omitempty"`
	SkipUnsupported     bool     `json:"skipUnsupported,omitempty"`
}

// Step is what a plan has found for one step.
type Step struct {
	Name string `json:"name"`
	// Removes is, for a removal, the fingerprint of the component. A step may install one and remove another.
	Removes Fingerprint   `json:"removes,omitempty"`
	Action  report.Action `json:"action"`
	// Resolved is the version that was chosen among several.
	Resolved string `json:"resolved,omitempty"`
	// KnownAfter says that some of its changes show only once other steps have run, so that only its inputs bind it.
	KnownAfter bool `json:"knownAfter,omitempty"`
	// Inputs is what it has read from outside the cluster, and Basis what else its changes follow from.
	Inputs  map[string]Fingerprint `json:"inputs,omitempty"`
	Basis   map[string]Fingerprint `json:"basis,omitempty"`
	Changes []Change               `json:"changes,omitempty"`
}

// Change is one write.
type Change struct {
	// Object is for people, and has its secrets masked. ID identifies it.
	Object string            `json:"object"`
	Change report.ChangeKind `json:"change"`
	Hook   string            `json:"hook,omitempty"`
	ID     Fingerprint       `json:"id"`
	// Found is the fingerprint of the object as the plan found it, and empty if there was none.
	Found Fingerprint `json:"found,omitempty"`

	// effect is the fingerprint of what it does to that object. Only two plans of one run compare it.
	effect Fingerprint
}

// Read reads a plan's file.
func Read(path string) (*Plan, error) {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the saved plan: %w", err)
	}
	plan := &Plan{}
	// The decoder's error could quote a file of secrets that was named by mistake.
	switch err := json.Unmarshal(text, plan); {
	case plan.APIVersion == report.APIVersion && plan.Kind == kind && plan.Format > format:
		return nil, fmt.Errorf("%s has the format %d, and this version reads %d; upgrade the plugin", path, plan.Format,
			format)
	case err != nil, plan.APIVersion != report.APIVersion, plan.Kind != kind, plan.Format != format, plan.Salt == "",
		slices.Contains(plan.Steps, nil):
		return nil, fmt.Errorf("%s is not a whole plan as plan --out writes it", path)
	}
	return plan, nil
}

// CheckPath refuses to put a plan in the place of any other file.
func CheckPath(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(path))
		return err
	}
	if err != nil || (!info.IsDir() && info.Size() == 0) {
		return err
	}
	if _, err := Read(path); err != nil {
		return fmt.Errorf("%s exists, and is not a saved plan; name another file", path)
	}
	return nil
}

// Write writes a plan's file.
func (p *Plan) Write(path string) error {
	text, err := json.MarshalIndent(p, "", "  ")
	if err == nil {
		err = os.WriteFile(path, append(text, '\n'), 0o600)
	}
	if err != nil {
		return fmt.Errorf("saving the plan: %w", err)
	}
	return nil
}

// Resolved returns the versions that the plan has chosen, by the steps' names.
func (p *Plan) Resolved() map[string]string {
	versions := map[string]string{}
	for _, step := range p.Steps {
		if step.Resolved != "" {
			versions[step.Name] = step.Resolved
		}
	}
	return versions
}

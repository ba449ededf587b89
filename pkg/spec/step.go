package spec

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/yamlfile"
)

// DefaultTimeout bounds a step that names no timeout. Terraform steps have none.
const DefaultTimeout = Duration(5 * time.Minute)

// Step is one component and how to run it. Exactly one component field is set.
type Step struct {
	Name        string        `json:"name" flag:"-" help:"The step's name, a DNS label"`
	DependsOn   []string      `json:"dependsOn,omitempty" flag:"-" help:"Steps that must be ready first"`
	Enabled     *bool         `json:"enabled,omitempty" flag:"-" default:"true" help:"Run the step. A disabled step is skipped, and its dependents run"`
	Protect     bool          `json:"protect,omitempty" flag:"-" help:"Make destroy and --prune leave the step alone"`
	InstallOnly bool          `json:"installOnly,omitempty" flag:"-" help:"Leave the step alone once it is installed"`
	Wait        *bool         `json:"wait,omitempty" default:"true" group:"Waiting" help:"Wait until everything is ready, or gone"`
	Timeout     *Duration     `json:"timeout,omitempty" group:"Waiting" help:"How long the step may take, as 5m or 300; 0 for no limit"`
	WaitFor     []WaitFor     `json:"waitFor,omitempty" flag:"-" help:"Further conditions to wait for"`
	NoWait      []string      `json:"noWait,omitempty" flag:"-" help:"Objects, as TYPE/NAME, whose readiness does not count"`
	IgnoreDrift []IgnoreDrift `json:"ignoreDrift,omitempty" flag:"-" help:"Fields that others may change"`

	Tiller   *Tiller   `json:"tiller,omitempty" flag:"-" help:"Helm 2's server"`
	Release  *Release  `json:"release,omitempty" flag:"-" help:"A Helm release"`
	OLM      *OLM      `json:"olm,omitempty" flag:"-" help:"Operator Lifecycle Manager"`
	Operator *Operator `json:"operator,omitempty" flag:"-" help:"An operator, installed by OLM"`

	Terraform *Terraform `json:"terraform,omitempty" flag:"-" help:"A Terraform configuration"`
	Manifests *Manifests `json:"manifests,omitempty" flag:"-" help:"Plain objects"`

	// Origin is set by Read, for errors that name a line and for references in fields that are not text.
	Origin yamlfile.Origin `json:"-"`
}

// WaitFor is a condition on an object, which need not be the step's own.
type WaitFor struct {
	Object    string `json:"object" help:"The object, as TYPE/NAME"`
	Namespace string `json:"namespace,omitempty" help:"Its namespace, if not the step's"`
	For       string `json:"for,omitempty" help:"As in kubectl wait: create, delete, condition=NAME[=VALUE] or jsonpath={PATH}[=VALUE]. Without it, until the object is ready"`
	Output    string `json:"output,omitempty" help:"Offer what the JSONPath found as this output of the step"`
}

// IgnoreDrift names fields of an object that keep whatever value they have in the cluster.
type IgnoreDrift struct {
	Object string   `json:"object" help:"The object, as TYPE/NAME"`
	Paths  []string `json:"paths" help:"JSON pointers, such as /spec/replicas"`
}

// component is what the settings of every kind of step implement.
type component interface {
	validate(*checker)
}

// components returns the component fields that are set, by their key.
func (s *Step) components() map[string]component {
	set := map[string]component{}
	for declared, field := range reflect.ValueOf(s).Elem().Fields() {
		if !declared.IsExported() || field.IsZero() {
			continue
		}
		if found, ok := reflect.TypeAssert[component](field); ok {
			set[strings.ToLower(declared.Name)] = found
		}
	}
	return set
}

// Type returns the key of the step's component, such as "release".
func (s *Step) Type() string {
	for key := range s.components() {
		return key
	}
	return ""
}

// SetDefaults fills in every setting that is unset and has a default.
func (s *Step) SetDefaults() {
	settings.SetDefaults(s)
	for _, found := range s.components() {
		settings.SetDefaults(found)
	}
	if s.Timeout == nil {
		s.Timeout = new(DefaultTimeout)
		if s.Type() == "terraform" {
			*s.Timeout = 0
		}
	}
}

// Validate returns a *FieldError for each setting that cannot work, joined. Call SetDefaults first.
func (s *Step) Validate() error {
	var check checker
	for i, condition := range s.WaitFor {
		field := fmt.Sprintf("waitFor[%d].", i)
		check.valid(field+"object", condition.Object, isTypeAndName)
		check.namespace(field+"namespace", condition.Namespace)
		check.require(condition.Output == "" || strings.HasPrefix(condition.For, "jsonpath="), field+"output", "needs a jsonpath= condition to take its value from")
	}
	for i, object := range s.NoWait {
		check.valid(fmt.Sprintf("noWait[%d]", i), object, isTypeAndName)
	}
	for i, rule := range s.IgnoreDrift {
		field := fmt.Sprintf("ignoreDrift[%d].", i)
		check.valid(field+"object", rule.Object, isTypeAndName)
		check.require(len(rule.Paths) > 0, field+"paths", "is required")
		for _, path := range rule.Paths {
			check.require(strings.HasPrefix(path, "/"), field+"paths", "%q is not a JSON pointer such as /spec/replicas", path)
		}
	}
	components := s.components()
	check.require(len(components) == 1, "name", "a step needs exactly one of tiller, release, olm, operator, manifests and terraform, and this has %d", len(components))
	for key, found := range components {
		check.prefix = key + "."
		found.validate(&check)
	}
	return check.err()
}

func isTypeAndName(object string) []string {
	if kind, name, _ := strings.Cut(object, "/"); kind == "" || name == "" {
		return []string{"write TYPE/NAME, as in deployment/web"}
	}
	return nil
}

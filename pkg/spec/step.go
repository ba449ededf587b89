package spec

import (
	"cmp"
	"reflect"
	"time"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
)

// DefaultTimeout bounds a step that names no timeout. Terraform steps have none.
const DefaultTimeout = Duration(5 * time.Minute)

// Step is one component and how to run it. At most one component field is set; a step that has none only waits.
type Step struct {
	Name        string            `json:"name" flag:"-" help:"The step's name, a DNS label"`
	DependsOn   []string          `json:"dependsOn,omitempty" flag:"-" help:"Steps that must be ready first"`
	Enabled     *bool             `json:"enabled,omitempty" flag:"-" default:"true" help:"Run the step. A disabled step is skipped, and its dependents run"`
	When        string            `json:"when,omitempty" flag:"-" expr:"true" help:"An HCL expression. While it is false the step is not in the file, so --prune removes it"`
	ForEach     any               `json:"forEach,omitempty" flag:"-" expr:"true" help:"A map or a list, or an HCL expression that gives one. The step becomes NAME-KEY for each item"`
	Absent      bool              `json:"absent,omitempty" flag:"-" help:"Make apply remove the step's component"`
	Labels      map[string]string `json:"labels,omitempty" flag:"-" help:"Labels by which -l selects the step. They do not go onto its objects"`
	Protect     bool              `json:"protect,omitempty" flag:"-" help:"Make destroy and --prune leave the step alone"`
	InstallOnly bool              `json:"installOnly,omitempty" flag:"-" help:"Leave the step alone once it is installed"`
	Wait        *bool             `json:"wait,omitempty" default:"true" group:"Waiting" help:"Wait until everything is ready, or gone"`
	Timeout     *Duration         `json:"timeout,omitempty" group:"Waiting" help:"How long the step may take, as 5m or 300; 0 for no limit"`
	WaitFor     []WaitFor         `json:"waitFor,omitempty" flag:"-" help:"Further conditions to wait for"`
	NoWait      []string          `json:"noWait,omitempty" flag:"-" help:"Objects, as TYPE/NAME, whose readiness does not count"`
	IgnoreDrift []IgnoreDrift     `json:"ignoreDrift,omitempty" flag:"-" help:"Fields that others may change"`
	Recreate    []string          `json:"recreate,omitempty" help:"Objects, as TYPE/NAME, to delete and create when an immutable field is in the way. A StatefulSet keeps its pods and claims, and the claims grow with their template"`

	Tiller   *Tiller   `json:"tiller,omitempty" flag:"-" help:"Helm 2's server"`
	Release  *Release  `json:"release,omitempty" flag:"-" help:"A Helm release"`
	OLM      *OLM      `json:"olm,omitempty" flag:"-" help:"Operator Lifecycle Manager"`
	Operator *Operator `json:"operator,omitempty" flag:"-" needs:"olm" help:"An operator, installed by OLM"`

	Terraform *Terraform `json:"terraform,omitempty" flag:"-" help:"A Terraform configuration"`
	Manifests *Manifests `json:"manifests,omitempty" flag:"-" help:"Plain objects"`
	Run       *Run       `json:"run,omitempty" flag:"-" help:"A program"`

	located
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

// validator is what the settings of every kind of step implement.
type validator interface {
	validate(*checker)
}

// defaulter is implemented by the settings that have a default which no tag can give.
type defaulter interface {
	setDefaults(*Step)
}

// kindKeys returns the keys of Step's component fields.
func kindKeys() (keys []string) {
	for field := range reflect.TypeFor[Step]().Fields() {
		if field.Type.Implements(reflect.TypeFor[validator]()) {
			keys = append(keys, settings.Key(field))
		}
	}
	return keys
}

// component is a component field that is set.
type component struct {
	key      string
	settings validator
}

func (s *Step) components() (set []component) {
	value := reflect.ValueOf(s).Elem()
	for i := range value.NumField() {
		if field := value.Field(i); field.Kind() == reflect.Pointer && !field.IsNil() {
			if found, ok := reflect.TypeAssert[validator](field); ok {
				set = append(set, component{key: settings.Key(value.Type().Field(i)), settings: found})
			}
		}
	}
	return set
}

// Type returns the key of the step's component, such as "release", or "" if it has none.
func (s *Step) Type() string {
	if components := s.components(); len(components) > 0 {
		return components[0].key
	}
	return ""
}

// SetDefaults fills in every setting that is unset and has a default. A
// namespace that is the file's by default stays empty.
func (s *Step) SetDefaults() {
	settings.SetDefaults(s)
	for _, found := range s.components() {
		settings.SetDefaults(found.settings)
		if kind, hasMore := found.settings.(defaulter); hasMore {
			kind.setDefaults(s)
		}
	}
	s.Timeout = cmp.Or(s.Timeout, new(DefaultTimeout))
}

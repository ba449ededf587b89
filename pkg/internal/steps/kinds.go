package steps

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/manifests"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/olm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/operator"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/release"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/terraform"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/tiller"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Kind is all that the rest of the program knows about one kind of step.
type Kind struct {
	// Name is the key of the kind's settings in a step.
	Name string
	// Find returns a step for each component in a namespace, or in all for "", whoever installed it.
	Find func(ctx context.Context, cluster *kube.Cluster, namespace string) ([]spec.Step, error)

	// SharesObjects says that its objects can move to another step, or come from one. Its component is an engine.Lister.
	SharesObjects bool
	// NamedAfterStep says that the component has no name or namespace of its own. It is an inventory that has its
	// step's name, so a renamed step is a new component.
	NamedAfterStep bool
	// Templated says that any of its settings may decide which objects it has.
	Templated bool
	// KeepsHistory says that it stores revisions, so there is something to remove even when it has no objects.
	KeepsHistory bool
	// OwnsNamespaces says that its namespaces are among its objects, and are removed with them.
	OwnsNamespaces bool
	// StatusNeedsInputs says that only its inputs show whether an object was edited.
	StatusNeedsInputs bool

	// nameKey is the setting that tells the components in one namespace apart. It is empty if there can be only one.
	nameKey string
	// namespace is the namespace of a kind that has no setting for it.
	namespace string
	// storedAs, if set, takes the place of Name in its Owners.
	storedAs string
	// recorded are the further settings that removing a component, or showing its status, needs. None may be secret.
	recorded []string
	// content are the settings whose values are not needed to read the step's files and fetch its chart.
	content []string
	// setFileDefaults, if set, gives a step the defaults that hold in a bootstrap file only.
	setFileDefaults func(*spec.Step, *spec.Bootstrap)
	build           func(*Factory, spec.Step) engine.Component
}

// kinds is the table of kinds. A new kind is its settings in pkg/spec, its package, and a row here.
func kinds() []Kind {
	return []Kind{
		{
			Name: "tiller", Find: tiller.Find,
			build: func(_ *Factory, step spec.Step) engine.Component { return tiller.New(*step.Tiller) },
		},
		{
			Name: "release", Find: release.Find, SharesObjects: true, Templated: true, KeepsHistory: true,
			nameKey: "name", recorded: []string{"disableWebhooks", "waitForJobs"},
			content: []string{"values.", "set"}, setFileDefaults: release.SetFileDefaults,
			build: func(f *Factory, step spec.Step) engine.Component {
				return release.New(*step.Release, release.Inputs{
					Charts: f.charts, Dir: f.DirOf(&step, "release.chart"), Stdin: f.Stdin, Flags: f.ValueFlags,
					WillBeScaled: f.Manifests.Scales, Patches: patchesOf(&step, step.Release.Patches),
				})
			},
		},
		{
			Name: "olm", Find: olm.Find, OwnsNamespaces: true, namespace: olm.Namespace,
			build: func(_ *Factory, step spec.Step) engine.Component { return olm.New(*step.OLM) },
		},
		{
			Name: "operator", Find: operator.Find, nameKey: "package",
			build: func(_ *Factory, step spec.Step) engine.Component { return operator.New(*step.Operator) },
		},
		{
			Name: "manifests", Find: manifests.Find, SharesObjects: true, NamedAfterStep: true, StatusNeedsInputs: true,
			content: []string{"objects["},
			build: func(f *Factory, step spec.Step) engine.Component {
				namespace, name := f.inventoryOf(step)
				return manifests.New(*step.Manifests, namespace, name, &f.Manifests, f.charts).
					WithPatches(patchesOf(&step, step.Manifests.Patches))
			},
		},
		{
			Name: "terraform", Find: terraform.Find, nameKey: "name",
			build: func(_ *Factory, step spec.Step) engine.Component { return terraform.New(*step.Terraform) },
		},
	}
}

// KindNamed returns the kind of a name, or the zero Kind.
func KindNamed(name string) Kind {
	all := kinds()
	if i := slices.IndexFunc(all, func(kind Kind) bool { return kind.Name == name }); i >= 0 {
		return all[i]
	}
	return Kind{}
}

// KindOf returns a step's kind.
func KindOf(step spec.Step) Kind {
	kind := KindNamed(step.Type())
	if step.Release != nil && step.Release.CRDsOnly {
		return kind.onlyCRDs()
	}
	return kind
}

// Find is Kind.Find for all kinds. With an error it still returns what it found.
func Find(ctx context.Context, cluster *kube.Cluster, namespace string) ([]spec.Step, error) {
	found, err := parallel.Map(kinds(), func(kind Kind) ([]spec.Step, error) { return kind.Find(ctx, cluster, namespace) })
	return slices.Concat(found...), err
}

// IdentifiesComponent reports whether a field, such as "release.name", says which component a step is.
func (k Kind) IdentifiesComponent(field string) bool {
	return field == k.Name+".namespace" || field == k.Name+"."+k.nameKey
}

// IsContent reports whether a step's files can be read, and its chart fetched, without the value of a field.
func (k Kind) IsContent(field string) bool {
	return slices.ContainsFunc(k.content, func(prefix string) bool { return strings.HasPrefix(field, k.Name+"."+prefix) })
}

// RecordedFields returns the fields that Identity keeps besides those that identify the component.
func (k Kind) RecordedFields() (fields []string) {
	for _, key := range k.recorded {
		fields = append(fields, k.Name+"."+key)
	}
	return fields
}

// DefaultNamespace returns the namespace of a component that names none, or "" if the file or the context gives it.
func (k Kind) DefaultNamespace() string {
	var step spec.Step
	k.setEmptySettings(&step)
	step.SetDefaults()
	return k.namespaceOf(&step)
}

// Identity returns as much of a step as it takes to find and to remove its component.
func Identity(step spec.Step) spec.Step {
	kept, kind := spec.Step{Name: step.Name, Protect: step.Protect, Timeout: step.Timeout}, KindOf(step)
	kind.setEmptySettings(&kept)
	for _, key := range append([]string{"namespace", kind.nameKey}, kind.recorded...) {
		if from := kind.setting(&step, key); from.IsValid() {
			kind.setting(&kept, key).Set(from)
		}
	}
	return kept
}

func (k Kind) setEmptySettings(step *spec.Step) {
	field := settings.Field(reflect.ValueOf(step), k.Name)
	field.Set(reflect.New(field.Type().Elem()))
}

// setting returns one of the settings of a step of this kind. It is not valid if the kind has no such setting.
func (k Kind) setting(step *spec.Step, key string) reflect.Value {
	return settings.Field(settings.Field(reflect.ValueOf(step), k.Name), key)
}

func (k Kind) namespaceOf(step *spec.Step) string {
	if k.namespace != "" {
		return k.namespace
	}
	return k.setting(step, "namespace").String()
}

func (k Kind) nameOf(step *spec.Step) string {
	if k.nameKey == "" {
		return ""
	}
	return k.setting(step, k.nameKey).String()
}

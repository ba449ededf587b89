package steps

import (
	"cmp"
	"context"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/manifests"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/olm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/operator"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/release"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/run"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/terraform"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/tiller"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/wait"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Kind is all that the rest of the program knows about one kind of step.
type Kind struct {
	// Name is the key of the kind's settings in a step.
	Name string
	// Find returns a step for each component in a namespace, or in all for "", whoever installed it.
	// It is nil for a kind whose components mean nothing without their file.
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

	// OnlyWaits says that it has no settings and nothing in the cluster, so the record does not list it.
	OnlyWaits bool
	// HasNoObjects says that there is never anything to render.
	HasNoObjects bool

	// outputs returns the names of those that a step, as it is written, can have. It is nil for a kind that has none.
	outputs func(spec.Step) (names []string, areAll bool)
	// nameKey is the setting that tells the components in one namespace apart. It is empty if there can be only one.
	nameKey string
	// namespace is the namespace of a kind that has no setting for it.
	namespace string
	// storedAs, if set, takes the place of Name in its Owners.
	storedAs string
	// recorded are the further settings that removing a component, or showing its status, needs. None may be secret.
	recorded []string
	// toRemove are the settings that removing a component needs and the record must not hold, so only the file has them.
	toRemove []string
	// substituted, if set, returns the paths of the files in which references may be replaced.
	substituted func(spec.Step) []File
	// useRepository, if set, gives a step the settings of the named repository that it refers to.
	useRepository func(*spec.Step, func(name string) (*spec.Repository, error)) error
	// content are patterns for the fields whose values are not needed to read the step's files and fetch its chart.
	content []string
	// sources is a pattern for the fields that say what it downloads, and how. Its component is an engine.Downloader.
	sources string
	// setFileDefaults, if set, gives a step the defaults that hold in a bootstrap file only.
	setFileDefaults func(*spec.Step, *spec.Bootstrap)
	build           func(*Factory, spec.Step) engine.Component
}

// waitKind is the kind of a step that has the settings of none.
const waitKind = "wait"

// kinds is the table of kinds. A new kind is its settings in pkg/spec, its package, and a row here.
func kinds() []Kind {
	return []Kind{
		{
			Name: "tiller", Find: tiller.Find, outputs: always(tiller.OutputNames),
			build: func(_ *Factory, step spec.Step) engine.Component { return tiller.New(*step.Tiller) },
		},
		{
			Name: "release", Find: release.Find, SharesObjects: true, Templated: true, KeepsHistory: true,
			nameKey: "name", recorded: []string{"disableWebhooks", "waitForJobs"},
			content: []string{`values\.`, `valuesFrom\[\d+\]\.value`, "set"}, setFileDefaults: release.SetFileDefaults,
			outputs: always(release.OutputNames),
			sources: `chart|git.*|repository\w*|version|devel|dependencyUpdate|verify|keyring|plainHTTP|passCredentials|` +
				`skipSchemaValidation|valuesFiles.*|valuesFrom(\[\d+\](\.(file|when|optional|sensitive))?)?`,
			substituted: substitutedValues, useRepository: release.UseRepository,
			build: func(f *Factory, step spec.Step) engine.Component {
				return release.New(*step.Release, release.Inputs{
					Charts: f.Charts, Stdin: f.Stdin, Flags: f.ValueFlags, Origin: *yamlfile.OriginOf(&step),
					DirOf:        func(field string) string { return f.DirOf(&step, "release."+field) },
					WillBeScaled: f.Manifests.Scales, Patches: patchesOf(&step, step.Release.Patches),
				})
			},
		},
		{
			Name: "olm", Find: olm.Find, OwnsNamespaces: true, namespace: olm.Namespace, outputs: always(olm.OutputNames),
			sources: "version|source|defaultCatalog",
			build:   func(f *Factory, step spec.Step) engine.Component { return olm.New(*step.OLM).WithFiles(f.Charts.Files) },
		},
		{
			Name: "operator", Find: operator.Find, nameKey: "package", outputs: always(operator.OutputNames),
			build: func(f *Factory, step spec.Step) engine.Component {
				component := operator.New(*step.Operator)
				component.IsInFile, component.StepsOfFile = f.File != "", f.stepsOf("operator")
				return component
			},
		},
		{
			Name: "manifests", Find: manifests.Find, SharesObjects: true, NamedAfterStep: true, StatusNeedsInputs: true,
			content: []string{`objects\[`}, substituted: substitutedManifests,
			sources: `git.*|paths(\[\d+\])?|repository\w*|passCredentials`,
			build: func(f *Factory, step spec.Step) engine.Component {
				namespace, name := f.inventoryOf(step)
				return manifests.New(*step.Manifests, namespace, name, &f.Manifests, f.Charts).
					WithPatches(patchesOf(&step, step.Manifests.Patches)).WithGitDir(f.DirOf(&step, "manifests.git.url"))
			},
		},
		{
			Name: "terraform", Find: terraform.Find, nameKey: "name",
			outputs: func(spec.Step) ([]string, bool) { return nil, false },
			build:   func(_ *Factory, step spec.Step) engine.Component { return terraform.New(*step.Terraform) },
		},
		{
			Name:           "run",
			NamedAfterStep: true,
			nameKey:        "name",
			toRemove:       []string{"destroy", "env", "dir"},
			content:        []string{"command", "unless", "destroy", "env"},
			outputs:        outputsOfRun,
			HasNoObjects:   true,
			build: func(f *Factory, step spec.Step) engine.Component {
				settings := *step.Run
				settings.Dir = cmp.Or(settings.Dir, f.DirOf(&step, "run.command"), ".")
				namespace, name := f.inventoryOf(step)
				return run.New(settings, f.Dir, namespace, name)
			},
		},
		{
			Name: waitKind, OnlyWaits: true, HasNoObjects: true,
			build: func(*Factory, spec.Step) engine.Component { return wait.Wait{} },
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
	kind := KindNamed(cmp.Or(step.Type(), waitKind))
	if step.Release != nil && step.Release.CRDsOnly {
		return kind.onlyCRDs()
	}
	return kind
}

// Find is Kind.Find for all kinds. With an error it still returns what it found.
func Find(ctx context.Context, cluster *kube.Cluster, namespace string) ([]spec.Step, error) {
	findable := slices.DeleteFunc(kinds(), func(kind Kind) bool { return kind.Find == nil })
	found, err := parallel.Map(findable, func(kind Kind) ([]spec.Step, error) {
		return kind.Find(ctx, cluster, namespace)
	})
	return slices.Concat(found...), err
}

// IdentifiesComponent reports whether a field, such as "release.name", says which component a step is.
func (k Kind) IdentifiesComponent(field string) bool {
	return field == k.Name+".namespace" || field == k.Name+"."+k.nameKey
}

// IsContent reports whether a step's files can be read, and its chart fetched, without the value of a field.
func (k Kind) IsContent(field string) bool {
	return strings.HasSuffix(field, InFile) ||
		(len(k.content) > 0 && regexp.MustCompile(`^`+k.Name+`\.(`+strings.Join(k.content, "|")+`)`).MatchString(field))
}

// HasSources reports whether a step of this kind may download something that a lock covers.
func (k Kind) HasSources() bool { return k.sources != "" }

// NamesSource reports whether the value of a field is needed to download a step's sources.
func (k Kind) NamesSource(field string) bool {
	return regexp.MustCompile(`^` + k.Name + `\.(` + k.sources + `)$`).MatchString(field)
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
	return k.NamespaceOf(&step)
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

// ForRemoval returns a step's Identity with the settings that only its file has, and the fields that it keeps.
// There are none for a kind that the record is enough to remove.
func ForRemoval(step spec.Step) (kept spec.Step, fields []string) {
	kept, kind := Identity(step), KindOf(step)
	for _, key := range kind.toRemove {
		kind.setting(&kept, key).Set(kind.setting(&step, key))
		fields = append(fields, kind.Name+"."+key)
	}
	return kept, fields
}

func (k Kind) setEmptySettings(step *spec.Step) {
	if !k.OnlyWaits {
		field := settings.Field(reflect.ValueOf(step), k.Name)
		field.Set(reflect.New(field.Type().Elem()))
	}
}

// setting returns one of the settings of a step of this kind. It is not valid if the kind has no such setting.
func (k Kind) setting(step *spec.Step, key string) reflect.Value {
	if k.OnlyWaits {
		return reflect.Value{}
	}
	return settings.Field(settings.Field(reflect.ValueOf(step), k.Name), key)
}

// NamespaceOf returns the namespace that a step of this kind names, or that all of them have.
func (k Kind) NamespaceOf(step *spec.Step) string {
	if k.namespace != "" || k.OnlyWaits {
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

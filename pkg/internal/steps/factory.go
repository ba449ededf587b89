// Package steps turns specs into the components that the engine runs. It is
// the only package that knows every kind of step.
package steps

import (
	"cmp"
	"context"
	"path"
	"strings"
	"sync"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/charts"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/manifests"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Factory makes the steps of one run, which share what it holds.
type Factory struct {
	// Dir is the folder of the file that the user named.
	Dir string
	// Stdin reads the file named "-". ValueFlags are the --set flags of a command on one release.
	Stdin      func() ([]byte, error)
	ValueFlags values.Flags

	// File and RecordNamespace name and place the inventories of manifests steps.
	File, RecordNamespace string
	Manifests             manifests.Shared
	// Charts, if set before the first step is built, takes the place of a new Finder.
	Charts *charts.Finder
	// Run, if set, knows the file's other steps. It must be set before the first step runs.
	Run FileRun

	once sync.Once
}

// ForAnotherRun returns a factory for the same file, which finds the same charts without fetching them again.
func (f *Factory) ForAnotherRun() *Factory {
	f.setUp()
	return &Factory{Dir: f.Dir, File: f.File, RecordNamespace: f.RecordNamespace, Charts: f.Charts}
}

func (f *Factory) setUp() {
	f.once.Do(func() {
		f.Charts = cmp.Or(f.Charts, charts.NewFinder())
		helm.MuteLog()
	})
}

// DirOf returns the folder at which a relative path in one of a step's fields starts: that of the file that has it.
func (f *Factory) DirOf(step *spec.Step, field string) string {
	return yamlfile.OriginOf(step).Dir(f.Dir, field)
}

// Complete gives a step its defaults and what comes from its file, and makes its paths start at its folder.
// repository returns the one of a name, or nil.
func (f *Factory) Complete(
	step *spec.Step,
	file *spec.Bootstrap,
	repository func(name string) (*spec.Repository, error),
) error {
	step.SetDefaults()
	settings.AnchorPaths(step, func(field string) string { return f.DirOf(step, field) })
	kind := KindOf(*step)
	if kind.OnlyWaits {
		for i, condition := range step.WaitFor {
			step.WaitFor[i].Namespace = cmp.Or(condition.Namespace, file.Namespace)
		}
	} else if kind.NamespaceOf(step) == "" {
		kind.setting(step, "namespace").SetString(file.Namespace)
	}
	if kind.setFileDefaults != nil {
		kind.setFileDefaults(step, file)
	}
	if kind.useRepository == nil {
		return nil
	}
	return kind.useRepository(step, repository)
}

// Build returns the step to run. The given one must be valid, and have its defaults and its namespace.
func (f *Factory) Build(given spec.Step) *engine.Step {
	f.setUp()
	kind := KindOf(given)
	step := &engine.Step{
		Spec:      given,
		Type:      kind.Name,
		Component: kind.build(f, given),
		Namespace: kind.NamespaceOf(&given),
	}
	namespace, name := step.Namespace, kind.nameOf(&given)
	if kind.NamedAfterStep || kind.OnlyWaits {
		namespace, name = f.inventoryOf(given)
	}
	step.Owner = path.Join(cmp.Or(kind.storedAs, kind.Name), namespace, name)
	step.Others = f.Others(cmp.Or(f.RecordNamespace, step.Namespace))
	return step
}

// stepsOf returns a function for a running component, which gives it the file's steps of a kind.
func (f *Factory) stepsOf(kind string) func(context.Context) []spec.Step {
	return func(ctx context.Context) []spec.Step {
		if f.Run == nil {
			return nil
		}
		return f.Run.StepsOf(ctx, kind)
	}
}

// inventoryOf returns where the inventory of a step is, for a kind that is NamedAfterStep.
func (f *Factory) inventoryOf(step spec.Step) (namespace, name string) {
	// Without a file, the step comes from Find and has its inventory's name already.
	kind := KindOf(step)
	return cmp.Or(f.RecordNamespace, kind.NamespaceOf(&step)), strings.TrimPrefix(
		f.File+"."+cmp.Or(kind.nameOf(&step), step.Name),
		".",
	)
}

// CreatedByFile reports whether an owner is an inventory of the factory's file, whatever its step was called.
func (f *Factory) CreatedByFile(owner string) bool {
	kind, rest, _ := strings.Cut(owner, "/")
	return KindNamed(kind).NamedAfterStep && strings.HasPrefix(rest, f.RecordNamespace+"/"+f.File+".")
}

// Others returns an engine.Step.Others. A user who may not look at the whole cluster sees the inventories in home.
func (f *Factory) Others(home string) func(*engine.Runner) remove.Others {
	return func(runner *engine.Runner) remove.Others { return others{file: f.Run, runner: runner, home: home} }
}

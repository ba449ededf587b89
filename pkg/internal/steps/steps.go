// Package steps turns specs into the components that the engine runs. It is
// the only package that knows every kind of step.
package steps

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/charts"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/manifests"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/olm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/operator"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/release"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/terraform"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/tiller"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Factory makes the steps of one run, which share what it holds.
type Factory struct {
	// Dir is what the paths of charts and post-renderers are relative to.
	Dir string
	// Stdin reads the file named "-". ValueFlags are the --set flags of a command on one release.
	Stdin      func() ([]byte, error)
	ValueFlags values.Flags

	// File and RecordNamespace name and place the inventories of manifests steps.
	File, RecordNamespace string
	Manifests             manifests.Shared
	// Others, if set, knows the file's other steps. It must be set before the first step runs.
	Others File

	once   sync.Once
	charts *charts.Finder
}

// Build returns the step for settings, whose defaults and namespace are set and which are valid.
func (f *Factory) Build(settings spec.Step) *engine.Step {
	f.once.Do(func() {
		f.charts = charts.NewFinder()
		redact.MuteHelmLog()
	})
	step := &engine.Step{Spec: settings}
	var name string
	switch {
	case settings.Tiller != nil:
		step.Component, step.Namespace = tiller.New(*settings.Tiller), settings.Tiller.Namespace
	case settings.Release != nil:
		inputs := release.Inputs{Charts: f.charts, Dir: f.Dir, Stdin: f.Stdin, Flags: f.ValueFlags, WillBeScaled: f.Manifests.Scales}
		step.Component, step.Namespace, name = release.New(*settings.Release, inputs), settings.Release.Namespace, settings.Release.Name
	case settings.Manifests != nil:
		// A step that Find returned is named after its inventory already.
		home, inventory := cmp.Or(f.RecordNamespace, settings.Manifests.Namespace), strings.TrimPrefix(f.File+"."+settings.Name, ".")
		step.Component, step.Namespace = manifests.New(*settings.Manifests, home, inventory, &f.Manifests, f.charts), settings.Manifests.Namespace
		step.Owner, step.Claims = path.Join(settings.Type(), home, inventory), f.Claims(home)
		return step
	case settings.OLM != nil:
		step.Component, step.Namespace = olm.New(*settings.OLM), olm.Namespace
	case settings.Operator != nil:
		step.Component, step.Namespace, name = operator.New(*settings.Operator), settings.Operator.Namespace, settings.Operator.Package
	case settings.Terraform != nil:
		step.Component, step.Namespace, name = terraform.New(*settings.Terraform), settings.Terraform.Namespace, settings.Terraform.Name
	}
	step.Owner, step.Claims = path.Join(settings.Type(), step.Namespace, name), f.Claims(cmp.Or(f.RecordNamespace, step.Namespace))
	return step
}

// Claims returns an engine.Step.Claims. A user who may not look at the whole cluster sees the inventories in home.
func (f *Factory) Claims(home string) func(*engine.Runner) remove.Claims {
	return func(runner *engine.Runner) remove.Claims { return claims{file: f.Others, runner: runner, home: home} }
}

type finder func(ctx context.Context, cluster *kube.Cluster, namespace string) ([]spec.Step, error)

// Find returns a step for each component in a namespace, or in all for "", whoever installed it.
// With an error it still returns what it found.
func Find(ctx context.Context, cluster *kube.Cluster, namespace string) ([]spec.Step, error) {
	finders := []finder{
		tiller.Find,
		release.Find,
		olm.Find,
		operator.Find,
		manifests.Find,
		terraform.Find,
	}
	found, err := parallel.Map(finders, func(find finder) ([]spec.Step, error) { return find(ctx, cluster, namespace) })
	return slices.Concat(found...), err
}

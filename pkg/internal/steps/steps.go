// Package steps turns specs into the components that the engine runs. It is
// the only package that knows every kind of step.
package steps

import (
	"context"
	"path"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/olm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/operator"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/terraform"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/tiller"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Factory makes the steps of one run, which share what it holds.
type Factory struct{}

// Build returns the step for settings, whose defaults and namespace are set and which are valid.
func (f *Factory) Build(settings spec.Step) *engine.Step {
	step := &engine.Step{Spec: settings}
	var name string
	switch {
	case settings.Tiller != nil:
		step.Component, step.Namespace = tiller.New(*settings.Tiller), settings.Tiller.Namespace
	case settings.OLM != nil:
		step.Component, step.Namespace = olm.New(*settings.OLM), olm.Namespace
	case settings.Operator != nil:
		step.Component, step.Namespace, name = operator.New(*settings.Operator), settings.Operator.Namespace, settings.Operator.Package
	case settings.Terraform != nil:
		step.Component, step.Namespace, name = terraform.New(*settings.Terraform), settings.Terraform.Namespace, settings.Terraform.Name
	}
	step.Owner = path.Join(settings.Type(), step.Namespace, name)
	return step
}

type finder func(ctx context.Context, cluster *kube.Cluster, namespace string) ([]spec.Step, error)

// Find returns a step for each component in a namespace, or in all for "", whoever installed it.
// With an error it still returns what it found.
func Find(ctx context.Context, cluster *kube.Cluster, namespace string) ([]spec.Step, error) {
	finders := []finder{
		tiller.Find,
		olm.Find,
		operator.Find,
		terraform.Find,
	}
	found, err := parallel.Map(finders, func(find finder) ([]spec.Step, error) { return find(ctx, cluster, namespace) })
	return slices.Concat(found...), err
}

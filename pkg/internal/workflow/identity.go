package workflow

import (
	"cmp"
	"context"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// identity returns what it takes to find and to remove a step's component. None of it is secret.
func identity(step spec.Step) spec.Step {
	kept := spec.Step{Name: step.Name, Protect: step.Protect, Timeout: step.Timeout}
	switch {
	case step.Tiller != nil:
		kept.Tiller = &spec.Tiller{Namespace: step.Tiller.Namespace}
	case step.Release != nil:
		from := step.Release
		kept.Release = &spec.Release{Name: from.Name, Namespace: from.Namespace, DisableWebhooks: from.DisableWebhooks, WaitForJobs: from.WaitForJobs}
	case step.OLM != nil:
		kept.OLM = &spec.OLM{}
	case step.Operator != nil:
		kept.Operator = &spec.Operator{Package: step.Operator.Package, Namespace: step.Operator.Namespace}
	case step.Manifests != nil:
		kept.Manifests = &spec.Manifests{Namespace: step.Manifests.Namespace}
	case step.Terraform != nil:
		kept.Terraform = &spec.Terraform{Name: step.Terraform.Name, Namespace: step.Terraform.Namespace}
	}
	return kept
}

// forLooking returns as much of a step as its status needs.
func forLooking(step spec.Step) spec.Step {
	kept := identity(step)
	kept.Enabled, kept.WaitFor, kept.NoWait, kept.IgnoreDrift = step.Enabled, step.WaitFor, step.NoWait, step.IgnoreDrift
	*yamlfile.OriginOf(&kept) = yamlfile.OriginOf(&step).Only("enabled", "waitFor", "noWait", "ignoreDrift", "timeout", "release.waitForJobs")
	return kept
}

// identify finds out which component a step is, and whether it is protected, from just those fields.
// With runCommands, that may run the commands of variables.
func (w *Workflow) identify(ctx context.Context, t *task, runCommands bool) error {
	protectErr := w.readProtection(ctx, t, runCommands)
	bare := identity(t.Step)
	*yamlfile.OriginOf(&bare) = yamlfile.OriginOf(&t.Step).Only("name")
	step, err := w.resolveWith(bare, w.lookupIf(ctx, runCommands))
	if err == nil && step.isIdentified() {
		t.owner = step.Owner
	}
	return cmp.Or(protectErr, err)
}

func (w *Workflow) readProtection(ctx context.Context, t *task, runCommands bool) error {
	bare := spec.Step{Protect: t.Protect}
	*yamlfile.OriginOf(&bare) = yamlfile.OriginOf(&t.Step).Only("protect")
	w.mutex.Lock()
	defer w.mutex.Unlock()
	bare, err := reference.Resolve(bare, w.lookupIf(ctx, runCommands), w.runner.Secrets)
	if err == nil && !yamlfile.OriginOf(&bare).IsUnknown("protect") {
		t.protect = &bare.Protect
	}
	return err
}

func (t *task) isProtected() bool { return t.protect != nil && *t.protect }

// standsFor reports whether an entry is the step's. Where the component is not known, only the name can tell.
func (t *task) standsFor(e entry) bool {
	return e.Owner == t.owner || (t.owner == "" && e.Step.Name == t.Name)
}

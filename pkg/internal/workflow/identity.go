package workflow

import (
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/yamlfile"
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

package workflow

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/suggest"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// resolved is a step with the values that are known so far.
type resolved struct {
	*engine.Step

	// unknown holds the references to outputs that are not known yet.
	unknown []reference.Reference
}

// resolve builds a step from the variables and from the outputs of the steps that have finished.
func (w *Workflow) resolve(ctx context.Context, original spec.Step) (resolved, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	var step resolved
	settings, err := w.file.Resolve(original, func(ref reference.Reference) (reference.Value, error) {
		if ref.Step == "" {
			return w.vars.lookup(ctx, ref)
		}
		value, err := w.output(ref)
		if value.Unknown {
			step.unknown = append(step.unknown, ref)
		}
		return value, err
	}, w.runner.Secrets)
	if err != nil {
		return step, err
	}
	step.Step = w.factory.Build(settings)
	for _, ref := range step.unknown {
		if !slices.Contains(step.After, ref.Step) {
			step.After = append(step.After, ref.Step)
		}
	}
	step.Provisional = w.runner.DryRun && slices.ContainsFunc(graph.Closure(w.needs[original.Name], w.needs), w.hasPendingChanges)
	return step, nil
}

func (w *Workflow) hasPendingChanges(step string) bool {
	action := w.results[step].Action
	return action != report.Unchanged && action != report.Skipped
}

func (w *Workflow) output(ref reference.Reference) (reference.Value, error) {
	result, finished := w.results[ref.Step]
	var value reference.Value
	data, found := w.outputs[ref.Step][ref.Keys[0]]
	switch output := data.(type) {
	case engine.Masked:
		data, value.Sensitive = output.Value, true
	case engine.Lazy:
		data = output()
	}
	if found {
		value.Data, found = reference.Descend(data, ref.Keys[1:])
	}
	switch names := slices.Sorted(maps.Keys(w.outputs[ref.Step])); {
	case found && strings.Contains(fmt.Sprint(value.Data), redact.Mask):
		return reference.Value{}, fmt.Errorf("%s has secrets masked in it, and a masked copy must not reach the cluster; use the variable itself", ref)
	case found:
		return value, nil
	case !finished, w.runner.DryRun && result.Action != report.Skipped && (w.hasPendingChanges(ref.Step) || !result.Ready):
		return reference.Value{Unknown: true}, nil
	case result.Action == report.Skipped:
		return value, fmt.Errorf("%s: the step %s has no such output, and does not run: %s", ref, ref.Step, result.Message)
	case len(names) == 0:
		return value, fmt.Errorf("%s: the step %s has no outputs", ref, ref.Step)
	default:
		return value, fmt.Errorf("%s: the step %s has only the outputs %s%s", ref, ref.Step, strings.Join(names, ", "), suggest.Hint(ref.Keys[0], names))
	}
}

// isEnabled resolves nothing but that field, so that a disabled step needs no variables.
func (w *Workflow) isEnabled(ctx context.Context, step spec.Step) (bool, error) {
	bare := spec.Step{Name: step.Name, Enabled: step.Enabled, Manifests: &spec.Manifests{}, Origin: step.Origin.Only("enabled")}
	found, err := w.resolve(ctx, bare)
	return err == nil && *found.Spec.Enabled, err
}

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
	kept.WaitFor, kept.NoWait, kept.IgnoreDrift = step.WaitFor, step.NoWait, step.IgnoreDrift
	kept.Origin = step.Origin.Only("waitFor", "noWait", "ignoreDrift", "timeout", "release.waitForJobs")
	return kept
}

// isIdentified reports whether it is known which component the step is.
func (r resolved) isIdentified() bool {
	return !slices.ContainsFunc(r.unknown, func(ref reference.Reference) bool {
		_, field, _ := strings.Cut(ref.Field, ".")
		return field == "name" || field == "namespace" || field == "package"
	})
}

// canLoad reports whether what is unknown is only content, which cannot keep the step's files and chart from being read.
func (r resolved) canLoad() bool {
	return !slices.ContainsFunc(r.unknown, func(ref reference.Reference) bool {
		return !slices.ContainsFunc([]string{"release.values.", "release.set", "manifests.objects[", "waitFor", "enabled"}, func(prefix string) bool {
			return strings.HasPrefix(ref.Field, prefix)
		})
	})
}

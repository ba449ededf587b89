package workflow

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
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
	return w.resolveWith(original, w.lookup(ctx))
}

// resolveAsFarAsKnown is resolve for a step that may not run. What has no value counts as unknown, and no command is run for one.
func (w *Workflow) resolveAsFarAsKnown(ctx context.Context, original spec.Step) (resolved, error) {
	return w.resolveWith(original, w.lookupIf(ctx, false))
}

// lookupIf is lookup if all is true, and otherwise the lookup of resolveAsFarAsKnown.
func (w *Workflow) lookupIf(ctx context.Context, all bool) reference.Lookup {
	if all {
		return w.lookup(ctx)
	}
	return func(ref reference.Reference) (reference.Value, error) {
		if ref.Step != "" || !w.vars.needsCommand(ref.Keys[0], map[string]bool{}) {
			if value, err := w.lookup(ctx)(ref); err == nil {
				return value, nil
			}
		}
		return reference.Value{Unknown: true}, nil
	}
}

func (w *Workflow) resolveWith(original spec.Step, lookup reference.Lookup) (resolved, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	var step resolved
	known, err := reference.Resolve(original, func(ref reference.Reference) (reference.Value, error) {
		value, err := lookup(ref)
		if value.Unknown {
			step.unknown = append(step.unknown, ref)
		}
		return value, err
	}, w.runner.Secrets)
	if err != nil {
		return step, err
	}
	w.complete(&known)
	if err := known.Validate(); err != nil {
		return step, err
	}
	step.Step = w.factory.Build(known)
	for _, ref := range step.unknown {
		if !slices.Contains(step.After, ref.Step) {
			step.After = append(step.After, ref.Step)
		}
	}
	step.FollowsChanges = w.runner.DryRun() && !w.needsAreSettled(original.Name)
	return step, nil
}

// complete gives a step what comes from its file: the namespace, and the folder at which its paths start.
func (w *Workflow) complete(step *spec.Step) {
	step.SetDefaults()
	settings.AnchorPaths(step, w.file.Dir)
	switch {
	case step.Release != nil:
		step.Release.Namespace = cmp.Or(step.Release.Namespace, w.file.Namespace)
		// What the file says is all the values.
		step.Release.ResetValues = step.Release.ResetValues || !step.Release.ReuseValues
	case step.Terraform != nil:
		step.Terraform.Namespace = cmp.Or(step.Terraform.Namespace, w.file.Namespace)
	case step.Manifests != nil:
		step.Manifests.Namespace = cmp.Or(step.Manifests.Namespace, w.file.Namespace)
	}
}

// refine returns a step as it is to run, now that those that it needs have ended.
func (w *Workflow) refine(ctx context.Context, t *task) (resolved, error) {
	if len(t.early.unknown) > 0 {
		return w.resolve(ctx, t.Step)
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	t.early.FollowsChanges = w.runner.DryRun() && !w.needsAreSettled(t.Name)
	return t.early, nil
}

// isEnabled resolves nothing but that field, so that a disabled step needs no variables.
// A step counts as enabled while that depends on an output.
func (w *Workflow) isEnabled(ctx context.Context, step spec.Step) (bool, error) {
	bare := spec.Step{Enabled: step.Enabled}
	*yamlfile.OriginOf(&bare) = yamlfile.OriginOf(&step).Only("enabled")
	w.mutex.Lock()
	defer w.mutex.Unlock()
	bare, err := reference.Resolve(bare, w.lookup(ctx), w.runner.Secrets)
	return err == nil && (bare.Enabled == nil || *bare.Enabled), err
}

// lookup returns what must be called under the mutex.
func (w *Workflow) lookup(ctx context.Context) reference.Lookup {
	return func(ref reference.Reference) (reference.Value, error) {
		if ref.Step == "" {
			return w.vars.lookup(ctx, ref)
		}
		return w.output(ref)
	}
}

// isIdentified reports whether it is known which component the step is.
func (r resolved) isIdentified() bool {
	return !slices.ContainsFunc(r.unknown, func(ref reference.Reference) bool {
		field, inComponent := strings.CutPrefix(ref.Field, r.Spec.Type()+".")
		return inComponent && (field == "name" || field == "namespace" || field == "package")
	})
}

// canClaim reports whether it is known that the step runs, and on which component.
// To record one that turns out disabled would let destroy remove what the file never installed.
func (r resolved) canClaim() bool {
	return r.isIdentified() && !slices.ContainsFunc(r.unknown, func(ref reference.Reference) bool { return ref.Field == "enabled" })
}

// canLoad reports whether what is unknown is only content, which cannot keep the step's files and chart from being read.
func (r resolved) canLoad() bool {
	return !slices.ContainsFunc(r.unknown, func(ref reference.Reference) bool {
		return !slices.ContainsFunc([]string{"release.values.", "release.set", "manifests.objects[", "waitFor", "enabled"}, func(prefix string) bool {
			return strings.HasPrefix(ref.Field, prefix)
		})
	})
}

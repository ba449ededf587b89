package workflow

import (
	"context"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// lookup gives the variables, and the outputs of the steps that have ended. It must be called under the mutex.
func (w *Workflow) lookup(ctx context.Context) reference.Lookup {
	return func(ref reference.Reference) (reference.Value, error) {
		if ref.Step == "" {
			return w.vars.Lookup(ctx, ref)
		}
		return w.output(ref)
	}
}

// lenientLookup is lookup for a step that may not run. What has no value counts as unknown, and no command is run.
func (w *Workflow) lenientLookup(ctx context.Context) reference.Lookup {
	return func(ref reference.Reference) (reference.Value, error) {
		if ref.Step != "" || !w.vars.NeedsCommand(ref.Keys[0]) {
			if value, err := w.lookup(ctx)(ref); err == nil {
				return value, nil
			}
		}
		return reference.Value{Unknown: true}, nil
	}
}

// resolve builds a step of the file with the values that are known so far.
func (w *Workflow) resolve(written spec.Step, lookup reference.Lookup) (*engine.Step, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	var unknown []reference.Reference
	known, err := reference.Resolve(written, func(ref reference.Reference) (reference.Value, error) {
		value, err := lookup(ref)
		if value.Unknown {
			unknown = append(unknown, ref)
		}
		return value, err
	}, w.runner.Secrets)
	if err != nil {
		return nil, err
	}
	w.factory.Complete(&known, w.file)
	if err := known.Validate(); err != nil {
		return nil, err
	}
	resolved := w.factory.Build(known)
	resolved.Unknown, resolved.FollowsChanges = unknown, w.followsChanges(w.byKey[written.Name])
	return resolved, nil
}

// followsChanges must be called under the mutex.
func (w *Workflow) followsChanges(s *step) bool { return w.runner.DryRun() && !w.needsAreSettled(s) }

// resolveToRun returns a step as it is to run, now that those that it needs have ended.
func (w *Workflow) resolveToRun(ctx context.Context, s *step) (*engine.Step, error) {
	if len(s.prepared.Unknown) > 0 {
		return w.resolve(s.Step, w.lookup(ctx))
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	s.prepared.FollowsChanges = w.followsChanges(s)
	return s.prepared, nil
}

// resolveField resolves a step of which only one field is set, so that no other variable is needed.
func (w *Workflow) resolveField(bare, whole spec.Step, field string, lookup reference.Lookup) (spec.Step, error) {
	*yamlfile.OriginOf(&bare) = yamlfile.OriginOf(&whole).Only(field)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return reference.Resolve(bare, lookup, w.runner.Secrets)
}

// isEnabled counts a step as enabled while that depends on an output.
func (w *Workflow) isEnabled(ctx context.Context, written spec.Step) (bool, error) {
	bare, err := w.resolveField(spec.Step{Enabled: written.Enabled}, written, "enabled", w.lookup(ctx))
	return err == nil && (bare.Enabled == nil || *bare.Enabled), err
}

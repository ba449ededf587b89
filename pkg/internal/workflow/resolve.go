package workflow

import (
	"context"
	"fmt"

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
	var size int
	known, err := reference.Resolve(written, func(ref reference.Reference) (reference.Value, error) {
		value, err := lookup(ref)
		if value.Unknown {
			unknown = append(unknown, ref)
		}
		if size += reference.Size(value.Data); err != nil || size > reference.MaxSize {
			return value, err // One step has a limit of its own.
		}
		if err := w.inserted.grow(written.Name, size); err != nil {
			return reference.Value{}, err
		}
		return value, nil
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

// maxInserted bounds what references put into all steps. Each step keeps several copies of its share until the end.
const maxInserted = 2 * reference.MaxSize

var errTooMuchInserted = fmt.Errorf("what references put into all steps passes the limit of %d MiB", maxInserted>>20)

// inserted counts each step once, however often it is resolved.
type inserted struct {
	byStep map[string]int
	total  int
}

func (i *inserted) grow(step string, size int) error {
	more := max(size-i.byStep[step], 0)
	if i.total+more > maxInserted {
		return errTooMuchInserted
	}
	if i.byStep == nil {
		i.byStep = map[string]int{}
	}
	i.byStep[step] += more
	i.total += more
	return nil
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

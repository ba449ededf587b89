package workflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/charts"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/program"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// strict gives a step the variables, and the outputs of the steps that have ended.
func (w *Workflow) strict() load.Access { return load.Access{Outputs: w.output} }

// lenient is strict for a step that may not run.
func (w *Workflow) lenient() load.Access { return load.Access{Outputs: w.output, Lenient: true} }

// resolveWhole builds a step of the file with the values that are known so far, in its fields and in its files.
func (w *Workflow) resolveWhole(ctx context.Context, s *step, access load.Access) (*engine.Step, error) {
	resolved, err := w.resolve(ctx, s, s.written(), access)
	if err != nil {
		return nil, err
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, ref := range s.InFiles {
		// Loading the file reports an error with its line, unless the reference turns out to be in a comment.
		if s.UsesOutputs(ref) || access.Lenient || localonly.Is(ctx) {
			value, _ := s.Lookup(ctx, access)(ref)
			resolved.Unknown = append(resolved.Unknown, waitingFor(ref, value)...)
		}
	}
	resolved.LoadContext = func(ctx context.Context) context.Context {
		ctx = reference.WithStep(ctx,
			reference.InStep{IsDefined: s.Defines, Lookup: w.lookupInFiles(ctx, s, access, resolved.Unknown)})
		withRepositories := charts.WithRepositories(ctx, func(nameOrURL string) (*spec.Repository, error) {
			w.mutex.Lock()
			defer w.mutex.Unlock()
			return s.Repository(ctx, access, nameOrURL)
		})
		return program.WithTarget(withRepositories,
			program.Target{Kubeconfig: w.Target.Kubeconfig, Context: cmp.Or(w.loaded.Context, w.Target.Context)})
	}
	return resolved, nil
}

// lookupInFiles refuses an output that the step is not known to need, since it might run before that exists.
func (w *Workflow) lookupInFiles(
	ctx context.Context,
	s *step,
	access load.Access,
	unknown []reference.Reference,
) reference.Lookup {
	return func(ref reference.Reference) (reference.Value, error) {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		same := func(other reference.Reference) bool { return other.String() == ref.String() }
		if s.Defines(ref) && s.UsesOutputs(ref) && !slices.ContainsFunc(s.InFiles, same) {
			return reference.Value{}, fmt.Errorf("%s: an output can stand only in a local file that the step names, or that "+
				"is in a folder which it names, and not in an encrypted value", ref)
		}
		value, err := s.Lookup(ctx, access)(ref)
		if value.Unknown && len(unknown) == 0 {
			return reference.Value{}, cmp.Or(localonly.Refuse(ctx, ref.String()), fmt.Errorf("%s is not known yet", ref))
		}
		return value, err
	}
}

// waitingFor returns a reference for each step that a value waits for, or just one if it lacks for another reason.
func waitingFor(ref reference.Reference, value reference.Value) (refs []reference.Reference) {
	if value.Unknown && len(value.After) == 0 {
		return []reference.Reference{ref}
	}
	for _, ref.Step = range value.After {
		refs = append(refs, ref)
	}
	return refs
}

// resolve builds a step from some of its fields, or all.
func (w *Workflow) resolve(ctx context.Context, s *step, written spec.Step, access load.Access) (*engine.Step, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	var unknown []reference.Reference
	var size int
	lookup := s.Lookup(ctx, access)
	known, err := reference.Resolve(written, func(ref reference.Reference) (reference.Value, error) {
		value, err := lookup(ref)
		unknown = append(unknown, waitingFor(ref, value)...)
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
	err = w.factory.Complete(&known, s.File, func(name string) (*spec.Repository, error) {
		return s.Repository(ctx, access, name)
	})
	if err == nil {
		err = known.Validate()
	}
	if err != nil {
		return nil, err
	}
	resolved := w.factory.Build(known)
	resolved.Unknown, resolved.FollowsChanges = unknown, w.followsChanges(s)
	if !w.listsImages {
		resolved.Mirrors = s.File.ImageMirrors
	}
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
		return w.resolveWhole(ctx, s, w.strict())
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	s.prepared.FollowsChanges = w.followsChanges(s)
	return s.prepared, nil
}

// resolveField resolves a step of which only one field is set, so that no other variable is needed.
func (w *Workflow) resolveField(
	ctx context.Context,
	s *step,
	bare spec.Step,
	field string,
	access load.Access,
) (spec.Step, error) {
	*yamlfile.OriginOf(&bare) = yamlfile.OriginOf(s).Only(field)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return reference.Resolve(bare, s.Lookup(ctx, access), w.runner.Secrets)
}

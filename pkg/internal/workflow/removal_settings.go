package workflow

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// prepareRemoval reads from the file, before any write, the settings that removing some of the entries needs.
// A step whose when is false still has them.
func (w *Workflow) prepareRemoval(ctx context.Context, toRemove []entry) error {
	stays := reasonsToKeep(toRemove)
	var errs []error
	for _, e := range toRemove {
		if _, fields := steps.ForRemoval(e.Step); fields == nil || stays[e.Owner] != "" {
			continue
		}
		preview := func() report.Step { return w.runner.Silent().Remove(ctx, w.build(e, false)) }
		// What is gone already needs no variables and no outputs.
		if _, prepared := w.removals[e.Owner]; prepared || preview().State == report.Absent {
			continue
		}
		if written := w.loaded.Definition(e.Step.Name, e.Step.Type()); written != nil {
			resolved, err := w.resolveForRemoval(ctx, &step{Step: written})
			if err != nil {
				errs = append(errs, err)
				continue
			}
			// The step may stand for another component by now.
			if resolved.Owner == e.Owner {
				w.removals[e.Owner] = resolved.Spec
			}
		}
		if result := preview(); failed(result) {
			errs = append(errs, fmt.Errorf("cannot remove the step %s: %s", e.Step.Name, result.Message))
		}
	}
	return errors.Join(errs...)
}

// resolveForRemoval takes the outputs that a step uses from the cluster.
func (w *Workflow) resolveForRemoval(ctx context.Context, s *step) (*engine.Step, error) {
	bare, fields := steps.ForRemoval(s.written())
	*yamlfile.OriginOf(&bare) = yamlfile.OriginOf(s).Only(fields...)
	installed := map[string]report.Outputs{}
	for _, ref := range s.Uses {
		if _, asked := installed[ref.Step]; !asked {
			installed[ref.Step] = w.installedOutputs(ctx, w.byKey[ref.Step])
		}
	}
	return w.resolve(ctx, s, bare, load.Access{Outputs: func(ref reference.Reference) (reference.Value, error) {
		value, found, err := outputOf(installed[ref.Step], ref)
		if !found && err == nil {
			err = reference.NoValue("%s: removing the step %s needs this output, and the cluster does not have it", ref, s.Name)
		}
		return value, err
	}})
}

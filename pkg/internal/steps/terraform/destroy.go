package terraform

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Lock implements engine.Locker.
func (c *Component) Lock() *lease.Key { return c.names.launcherLock() }

// PlanRemoval plans a destroy with the stored configuration and variables. Its preview lists the state's resources.
func (c *Component) PlanRemoval(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	before, err := c.observe(ctx, env)
	if err != nil {
		return nil, err
	}
	own, err := env.Cluster.Existing(ctx, c.belongings(before))
	if err != nil || len(own) == 0 {
		return engine.Nothing(), err
	}
	plan := &engine.Plan{
		State:     report.Current,
		Action:    report.Removed,
		Elsewhere: before.changesTo(nil),
		Basis:     before.basis(),
		Lock:      c.names.launcherLock(),
	}
	for _, obj := range own {
		plan.Elsewhere = append(plan.Elsewhere, object.RefOf(obj).Change(report.Deleted))
	}

	// An empty state needs no Terraform, unless a run is about to fill it.
	var r *run
	if len(before.file.Resources) > 0 || before.running() || before.job != nil {
		if r, err = c.runOf(runner.Destroy, before, env.Force); err == nil {
			err = r.preflight(ctx, env, before, len(before.file.Resources) > 0)
		}
		if err != nil {
			return nil, err
		}
	}
	plan.Execute = func(ctx context.Context) (report.Outputs, error) {
		if r != nil {
			_, runErr := r.execute(ctx, env)
			if errors.Is(runErr, errDetached) {
				return nil, nil
			}
			if _, err := c.reportChanges(ctx, env, before); runErr != nil {
				return nil, runErr
			} else if err != nil {
				return nil, err
			}
		}
		return nil, c.forget(ctx, env)
	}
	return plan, nil
}

// belongings lists the configuration's objects, but for the state's chunks and lock.
func (c *Component) belongings(s stored) []object.Ref {
	n := c.names
	return []object.Ref{n.head(s.store.Storage()), n.config(), n.variables(), n.binding(), n.role(), n.account()}
}

// forget removes the configuration, once its state is seen to be empty under the lock.
func (c *Component) forget(ctx context.Context, env *engine.Env) error {
	n := c.names
	err := withStateLock(ctx, env, n, func(ctx context.Context, unsaved string) error {
		if unsaved != "" && !env.Unlock {
			return runner.Unsaved(unsaved)
		}
		s, err := c.observe(ctx, env)
		if err != nil {
			return err
		}
		if left := len(s.file.Resources); left > 0 {
			return fmt.Errorf("%s still holds %d resources, so it is kept", s.store, left)
		}
		if err := s.store.Erase(ctx); err != nil {
			return err
		}
		return remove(ctx, env, false, c.belongings(s)...)
	})
	if err != nil {
		return err
	}
	return discard(ctx, env, false, n.stateLock(), n.pod(), previewCopy(n.config()), previewCopy(n.variables()))
}

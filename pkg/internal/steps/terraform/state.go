package terraform

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/lock"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Pull returns the stored state, or its backup.
func (c *Component) Pull(ctx context.Context, cluster *kube.Cluster, backup bool) ([]byte, error) {
	store, err := c.openState(ctx, cluster)
	if err != nil {
		return nil, err
	}
	load := store.Load
	if backup && store.Exists() {
		load = store.LoadBackup
	}
	text, err := load(ctx)
	if err == nil && state.IsEmpty(text) {
		err = fmt.Errorf("%q has no state in the namespace %s", c.names.name, c.names.namespace)
	}
	return text, err
}

// Push returns the engine.Planner that replaces the stored state with text.
func (c *Component) Push(text []byte) engine.Planner { return push{c, text}.plan }

type push struct {
	*Component
	text []byte
}

func (p push) plan(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	if state.IsEmpty(p.text) {
		return nil, errors.New("the state to push is empty")
	}
	if _, err := state.Parse(p.text); err != nil {
		return nil, fmt.Errorf("the file to push is %w", err)
	}
	namespace, err := p.missingNamespace(ctx, env)
	if err != nil {
		return nil, err
	}
	store, err := p.open(ctx, env)
	if err != nil {
		return nil, err
	}
	change := p.names.head(store.Storage()).Change(report.Configured)
	plan := &engine.Plan{
		State:     report.Outdated,
		Action:    report.Upgraded,
		Namespace: namespace,
		Lock:      p.names.launcherLock(),
	}
	if !store.Exists() {
		plan.State, plan.Action, change.Change = report.Absent, report.Installed, report.Created
	}
	plan.Elsewhere = []report.Change{change}
	plan.Execute = func(ctx context.Context) (report.Outputs, error) {
		return nil, withStateLock(ctx, env, p.names, func(ctx context.Context, _ string) error {
			store, err := p.open(ctx, env) // a run may have saved meanwhile
			if err != nil {
				return err
			}
			if err := store.Save(ctx, p.text); err != nil {
				return fmt.Errorf("saving %s: %w", store, err)
			}
			if warning := store.SizeWarning(p.text); warning != "" {
				progress.Warn(ctx, "%s", warning)
			}
			progress.Changed(ctx, change)
			return nil
		})
	}
	return plan, nil
}

// open returns the store if the text may replace what it holds.
func (p push) open(ctx context.Context, env *engine.Env) (*state.Store, error) {
	store, err := p.openState(ctx, env.Cluster)
	if err != nil || env.Force {
		return store, err
	}
	current, err := store.Load(ctx)
	if err == nil {
		err = state.CheckSuccessor(current, p.text)
	}
	if err != nil {
		return nil, fmt.Errorf("refusing to push this state: %w; pass --force to replace %s anyway", err, store)
	}
	return store, nil
}

// withStateLock calls work while no runner runs. If work succeeds, the stored
// state counts as complete from then on, whichever run had left it unsaved.
func withStateLock(
	ctx context.Context,
	env *engine.Env,
	n names,
	work func(ctx context.Context, unsaved string) error,
) error {
	ctx, held, err := lock.Acquire(ctx,
		lock.Request{Client: env.Cluster.Typed, Namespace: n.namespace, State: n.state(), Force: env.Unlock})
	if err != nil {
		return err
	}
	defer held.Release(ctx)
	if err := work(kube.WithFence(ctx, held.Check), held.Unsaved); err != nil || held.Unsaved == "" {
		return err
	}
	return held.MarkSaved(ctx)
}

package terraform

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/state"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// PlanInstall plans an apply. Only Terraform knows what that would change, so
// a preview runs its plan, and a real run learns its action as it goes.
func (c *Component) PlanInstall(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	namespace, err := c.missingNamespace(ctx, env)
	if err != nil {
		return nil, err
	}
	before, err := c.observe(ctx, env)
	if err != nil {
		return nil, err
	}
	r, err := c.runOf(runner.Apply, before, env.Force)
	if err != nil {
		return nil, err
	}
	if err := c.refuseLocalState(before.text); err != nil && !c.validating {
		return nil, err
	}
	if err := r.preflight(ctx, env, before, !c.validating); err != nil {
		return nil, err
	}

	plan := &engine.Plan{State: report.Outdated, Action: report.Upgraded, Lock: c.names.launcherLock()}
	if plan.Basis = before.basis(); state.IsEmpty(before.text) {
		plan.State, plan.Action = report.Absent, report.Installed
	} else if before.failed() || before.unsaved() {
		plan.State, plan.Action = report.Broken, report.Repaired
	}
	if c.spec.CreateNamespace {
		plan.Namespace = namespace
	}
	if env.DryRun() {
		return plan, c.preview(ctx, env, r, before, plan, namespace == nil)
	}
	plan.Execute = func(ctx context.Context) (report.Outputs, error) { return c.apply(ctx, env, r, before, plan) }
	return plan, nil
}

// missingNamespace does not create one unasked: after a typo, everything would be made twice.
func (c *Component) missingNamespace(ctx context.Context, env *engine.Env) (*object.Object, error) {
	namespace, err := env.MissingNamespace(ctx, c.names.namespace)
	if namespace != nil && !c.spec.CreateNamespace && env.Mode != engine.PreviewLater {
		return nil, fmt.Errorf("the namespace %s does not exist: use %s if this is a new configuration", c.names.namespace,
			settings.Enabled(ctx, "createNamespace"))
	}
	return namespace, err
}

func (c *Component) runOf(command runner.Command, s stored, force bool) (*run, error) {
	var config *object.Object
	if c.bundle == nil || command == runner.Destroy {
		if config = s.config; config == nil {
			return nil, fmt.Errorf("no configuration is stored as %s in the namespace %s: apply a folder first",
				c.names.config(), c.names.namespace)
		}
	}
	if c.spec.Local && !force && !c.validating {
		if err := launchOf(config).checkRunsLocally(); err != nil {
			return nil, err
		}
	}
	how, err := c.launch(config)
	r := c.newRun(command, how, s.store.Storage())
	r.toMask, r.lastLaunch = c.sensitiveList(s), launchOf(s.config)
	return r, err
}

func (c *Component) apply(
	ctx context.Context,
	env *engine.Env,
	r *run,
	before stored,
	plan *engine.Plan,
) (report.Outputs, error) {
	_, runErr := r.execute(ctx, env)
	if errors.Is(runErr, errDetached) {
		return nil, nil
	}
	after, err := c.reportChanges(ctx, env, before)
	if runErr != nil {
		return nil, runErr
	} else if err != nil {
		return nil, err
	}
	if bytes.Equal(before.text, after.text) {
		plan.State, plan.Action, plan.Ready = report.Current, report.Unchanged, true
	}
	return after.outputs(env), markApplied(ctx, env.Cluster, after.config)
}

// reportChanges tells what a run has done, from the state that it left.
func (c *Component) reportChanges(ctx context.Context, env *engine.Env, before stored) (stored, error) {
	if ctx.Err() != nil {
		return stored{}, context.Cause(ctx)
	}
	after, err := c.observe(ctx, env)
	if err == nil {
		for _, change := range before.changesTo(after.file.Resources) {
			progress.Changed(ctx, change)
		}
	}
	return after, err
}

// refuseLocalState keeps a folder that was applied by hand from being applied a second time.
func (c *Component) refuseLocalState(stored []byte) error {
	if c.spec.Dir == "" || !state.IsEmpty(stored) {
		return nil
	}
	workspaces, _ := fs.Glob(os.DirFS(c.spec.Dir), state.Key+".d/*/"+state.Key) // the pattern is valid
	for _, name := range append([]string{state.Key}, workspaces...) {
		path := filepath.Join(c.spec.Dir, name)
		text, _ := os.ReadFile(path)
		if local, err := state.Parse(text); err != nil || len(local.Resources) > 0 {
			return fmt.Errorf(
				"%s holds a state and the cluster has none, so everything would be made twice: run \"kubectl bootstrap "+
					"terraform state push -n %s %s %[1]s\" first",
				path,
				c.names.namespace,
				c.names.name,
			)
		}
	}
	return nil
}

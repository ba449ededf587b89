package terraform

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraformer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraformer/state"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// PlanInstall plans an apply. Only Terraform knows what that would change, so
// a preview runs its plan, and a real run learns its action as it goes.
func (c *Component) PlanInstall(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	namespace, err := c.missingNamespace(ctx, env)
	if err != nil {
		return nil, err
	}
	before, err := c.observe(ctx, env.Cluster)
	if err != nil {
		return nil, err
	}
	r, err := c.runOf(terraformer.Apply, before)
	if err != nil {
		return nil, err
	}
	if err := c.refuseLocalState(before.text); err != nil && !c.OnlyValidate {
		return nil, err
	}

	plan := &engine.Plan{State: report.Outdated, Action: report.Upgraded, Lock: c.names.launcherLock()}
	if state.IsEmpty(before.text) {
		plan.State, plan.Action = report.Absent, report.Installed
	} else if before.failed() || before.unsaved() {
		plan.State, plan.Action = report.Broken, report.Repaired
	}
	if c.spec.CreateNamespace {
		plan.Namespace = namespace
	}
	if env.DryRun {
		return plan, c.preview(ctx, env, r, before, plan, namespace == nil)
	}
	plan.Execute = func(ctx context.Context) (report.Outputs, error) { return c.apply(ctx, env, r, before, plan) }
	return plan, nil
}

// missingNamespace does not create one unasked: after a typo, everything would be made twice.
func (c *Component) missingNamespace(ctx context.Context, env *engine.Env) (*object.Object, error) {
	namespace, err := env.MissingNamespace(ctx, c.names.namespace)
	if namespace != nil && !c.spec.CreateNamespace && !env.Provisional {
		return nil, fmt.Errorf("the namespace %s does not exist: pass --create-namespace if this is a new configuration", c.names.namespace)
	}
	return namespace, err
}

func (c *Component) runOf(command terraformer.Command, s stored) (*run, error) {
	var config *object.Object
	if c.bundle == nil || command == terraformer.Destroy {
		if config = s.config; config == nil {
			return nil, fmt.Errorf("no configuration is stored as %s in the namespace %s: apply a folder first", c.names.config(), c.names.namespace)
		}
	}
	how, err := c.launch(config)
	return c.newRun(command, how, s.store.Storage()), err
}

func (c *Component) apply(ctx context.Context, env *engine.Env, r *run, before stored, plan *engine.Plan) (report.Outputs, error) {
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
	if after.config != nil && after.config.GetAnnotations()[pendingAnnotation] != "" {
		annotations := after.config.GetAnnotations()
		delete(annotations, pendingAnnotation)
		after.config.SetAnnotations(annotations)
		err = update(ctx, env.Cluster, after.config)
	}
	return after.outputs(env), err
}

// reportChanges tells what a run has done, from the state that it left.
func (c *Component) reportChanges(ctx context.Context, env *engine.Env, before stored) (stored, error) {
	if ctx.Err() != nil {
		return stored{}, context.Cause(ctx)
	}
	after, err := c.observe(ctx, env.Cluster)
	if err == nil {
		for _, change := range before.changesTo(after.file.Resources) {
			progress.Changed(ctx, change)
		}
	}
	return after, err
}

// preview runs a plan or a validation, and completes plan with what it finds.
func (c *Component) preview(ctx context.Context, env *engine.Env, r *run, before stored, plan *engine.Plan, namespaceExists bool) error {
	if r.command = terraformer.Plan; c.OnlyValidate {
		r.command = terraformer.Validate
	}
	switch {
	case c.OnlyValidate && !namespaceExists && !r.launch.Local:
		return fmt.Errorf("the namespace %s does not exist yet, so no pod can run in it: pass --local", c.names.namespace)
	case !c.OnlyValidate && !namespaceExists:
		progress.Warn(ctx, "Terraform's plan is not known until the namespace %s exists", c.names.namespace)
		return nil
	case env.Provisional && !c.canStart(ctx, env, r.launch):
		progress.Warn(ctx, "Terraform's plan is not known until the Secrets and ServiceAccount of its pod exist")
		return nil
	case before.unsaved():
		progress.Warn(ctx, "%v", terraformer.Unsaved(before.lock.Unsaved))
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	release, err := lease.Acquire(ctx, env.Cluster, *plan.Lock, stop)
	if err != nil {
		return err
	}
	defer release()
	changes, err := r.execute(ctx, env)
	if ctx.Err() != nil {
		return cmp.Or(err, context.Cause(ctx)) // the pod still needs its copies
	}
	after, cleanErr := c.cleanUpPreview(ctx, env)
	if err := errors.Join(err, cleanErr); err != nil {
		return err
	}
	switch plan.Elsewhere = r.planned; {
	case c.OnlyValidate:
		progress.Note(ctx, "the configuration is valid")
		plan.State, plan.Action = report.Unknown, report.Unchanged
	case !changes:
		plan.State, plan.Action, plan.Ready, plan.Outputs = report.Current, report.Unchanged, !after.unsaved(), after.outputs(env)
	}
	return nil
}

// canStart tells whether what the pod refers to exists.
func (c *Component) canStart(ctx context.Context, env *engine.Env, how launch) bool {
	var refs []object.Ref
	for _, name := range how.EnvFromSecret {
		refs = append(refs, c.names.ref("", "Secret", name))
	}
	if how.ServiceAccount != "" {
		refs = append(refs, c.names.ref("", "ServiceAccount", how.ServiceAccount))
	}
	found, err := env.Cluster.Existing(ctx, refs)
	return err != nil || len(found) == len(refs)
}

// cleanUpPreview leaves no trace of a configuration that has never been applied.
func (c *Component) cleanUpPreview(ctx context.Context, env *engine.Env) (stored, error) {
	s, err := c.observe(ctx, env.Cluster)
	if err != nil {
		return s, err
	}
	n := c.names
	refs := []object.Ref{preview(n.config()), preview(n.variables())}
	if s.absent() {
		refs = append(refs, n.binding(), n.role(), n.account(), n.stateLock())
	}
	return s, removeObjects(ctx, env, false, refs...)
}

package terraform

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/runner"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

const unlisted = "the runner has not listed Terraform's changes: its image is older than the plugin, or its log is lost"

// preview runs a plan or a validation, and completes plan with what it finds.
func (c *Component) preview(
	ctx context.Context,
	env *engine.Env,
	r *run,
	before stored,
	plan *engine.Plan,
	namespaceExists bool,
) error {
	if r.command = runner.Plan; c.validating {
		r.command = runner.Validate
	}
	var missing *object.Ref
	if env.Mode == engine.PreviewLater {
		var err error
		if missing, err = r.missingReference(ctx, env.Cluster); err != nil {
			return err
		}
	}
	switch {
	case c.validating && !namespaceExists && !r.launch.Local:
		return fmt.Errorf("the namespace %s does not exist yet, so no pod can run in it: use %s", c.names.namespace,
			settings.Enabled(ctx, "local"))
	case !c.validating && !namespaceExists:
		progress.Warn(ctx, "Terraform's plan is not known until the namespace %s exists", c.names.namespace)
		plan.IsEstimate = true
		return c.listNewObjects(ctx, env, r, plan)
	case missing != nil:
		progress.Warn(ctx, "Terraform's plan is not known until %s exists, which its pod needs", missing)
		plan.IsEstimate = true
		return c.listNewObjects(ctx, env, r, plan)
	case before.unsaved():
		progress.Warn(ctx, "%v", runner.Unsaved(before.lock.Unsaved))
	}

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	held, err := plan.Lock.Acquire(ctx, env.Cluster, stop)
	if err != nil {
		return err
	}
	defer held.Release(ctx)
	ctx = kube.WithFence(ctx, held.Check)
	changes, err := r.execute(ctx, env)
	if ctx.Err() != nil {
		return cmp.Or(err, context.Cause(ctx)) // the pod still needs its copies
	}
	after, cleanErr := c.cleanUpPreview(ctx, env)
	if err := errors.Join(err, cleanErr); err != nil {
		return err
	}
	switch plan.Elsewhere = r.planned; {
	case c.validating:
		progress.Note(ctx, "the configuration is valid")
		plan.State, plan.Action = report.Unknown, report.Unchanged
	case !changes:
		plan.State, plan.Action = report.Current, report.Unchanged
		plan.Ready, plan.Outputs = !after.unsaved(), after.outputs(env)
	case r.planned == nil && env.IsReviewed:
		return errors.New(unlisted + ", so the plan cannot be saved or followed")
	default:
		if r.planned == nil {
			progress.Warn(ctx, "%s, so only Terraform's log shows them", unlisted)
		}
		return c.listNewObjects(ctx, env, r, plan)
	}
	return nil
}

// listNewObjects adds to a plan the objects that an apply creates to run Terraform, and to keep its state.
func (c *Component) listNewObjects(ctx context.Context, env *engine.Env, r *run, plan *engine.Plan) error {
	applying := *r
	applying.command = runner.Apply
	refs := append(object.RefsOf(applying.objects()), c.names.head(r.storage))
	live, err := env.Cluster.Existing(ctx, refs)
	for _, ref := range refs {
		if !slices.Contains(object.RefsOf(live), ref) {
			plan.Elsewhere = append(plan.Elsewhere, ref.Change(report.Created))
		}
	}
	return err
}

// cleanUpPreview leaves no trace of a configuration that has never been applied.
func (c *Component) cleanUpPreview(ctx context.Context, env *engine.Env) (stored, error) {
	s, err := c.observe(ctx, env)
	if err != nil {
		return s, err
	}
	n := c.names
	refs := []object.Ref{previewCopy(n.config()), previewCopy(n.variables())}
	if s.absent() {
		refs = append(refs, n.binding(), n.role(), n.account(), n.stateLock())
	}
	return s, discard(ctx, env, false, refs...)
}

package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	helm "helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"
	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
)

// hooksFor returns a record's hooks for an event, in the order in which they run.
func (r *Release) hooksFor(record *helm.Release, event helm.HookEvent) []*helm.Hook {
	hooks := slices.DeleteFunc(slices.Clone(record.Hooks), func(hook *helm.Hook) bool {
		return r.spec.DisableWebhooks || !slices.Contains(hook.Events, event)
	})
	slices.SortStableFunc(hooks, func(a, b *helm.Hook) int { return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name)) })
	return hooks
}

func (r *Release) hasHooks(record *helm.Release, event helm.HookEvent) bool {
	return len(r.hooksFor(record, event)) > 0
}

// runHooks runs an event's hooks one by one, and then deletes those whose policy says so.
func (r *Release) runHooks(ctx context.Context, env *engine.Env, record *helm.Release, event helm.HookEvent) (failure error) {
	var spent []*object.Object
	for _, hook := range r.hooksFor(record, event) {
		hook.LastRun = helm.HookExecution{StartedAt: helmtime.Now(), Phase: helm.HookPhaseSucceeded}
		made, err := r.runHook(ctx, env, hook)
		hook.LastRun.CompletedAt = helmtime.Now()
		policy := helm.HookSucceeded
		if err != nil {
			hook.LastRun.Phase, policy = helm.HookPhaseFailed, helm.HookFailed
			failure = fmt.Errorf("%s hook: %w", event, withValidationHint(err))
		}
		if slices.Contains(hook.DeletePolicies, policy) {
			spent = append(spent, made...)
		}
		if failure != nil {
			break
		}
	}
	if failure == nil {
		_, err := r.deleteHookObjects(ctx, env, spent)
		return err
	}
	// The step's time may be up.
	ctx, cancel := env.FreshTimeout()
	defer cancel()
	if _, err := r.deleteHookObjects(ctx, env, spent); err != nil && ctx.Err() == nil {
		return errors.Join(failure, err)
	}
	return failure
}

// runHook creates a hook's objects, and waits for those that run to their end.
func (r *Release) runHook(ctx context.Context, env *engine.Env, hook *helm.Hook) (made []*object.Object, err error) {
	objects, err := r.hookObjects(ctx, env, hook)
	if err != nil {
		return nil, err
	}
	writer := r.writer(env)
	// What was once accepted in a delete hook must not block the removal.
	writer.DropUnknownFields = writer.DropUnknownFields || isDeleteHook(hook)
	edits, err := writer.Edits(ctx, objects, apply.Merge)
	if err != nil {
		return nil, err
	}
	replaces := len(hook.DeletePolicies) == 0 || slices.Contains(hook.DeletePolicies, helm.HookBeforeHookCreation)
	for _, edit := range edits {
		if edit.Live == nil {
			continue
		}
		// Helm stops at whatever a killed run has left of a hook. Here only a stranger's object does.
		if !replaces && edit.Live.GetAnnotations()[helm.HookAnnotation] == "" {
			return nil, fmt.Errorf("%s exists already, %s", object.RefOf(edit.Live), describeOwner(edit.Live))
		}
		if replaces || object.RunsOnce(edit.Live) {
			deleted, err := r.deleteHookObjects(ctx, env, []*object.Object{edit.Live})
			if err != nil {
				return nil, err
			}
			if deleted {
				edit.Live = nil
			}
		}
	}
	if err := writer.Apply(ctx, edits); err != nil {
		return nil, err
	}
	made = apply.Results(edits)
	var goals []await.Goal
	for _, obj := range made {
		if object.RunsOnce(obj) {
			goals = append(goals, await.Goal{Object: obj, Rule: ready.Completed})
		}
	}
	return made, env.Waiter.Until(ctx, goals...)
}

func isDeleteHook(hook *helm.Hook) bool {
	return slices.Contains(hook.Events, helm.HookPreDelete) || slices.Contains(hook.Events, helm.HookPostDelete)
}

func (r *Release) hookObjects(ctx context.Context, env *engine.Env, hook *helm.Hook) ([]*object.Object, error) {
	objects, err := object.Parse(hook.Path, []byte(hook.Manifest))
	if err != nil {
		return nil, err
	}
	apis, err := env.Cluster.APIs(ctx)
	if err != nil {
		return nil, err
	}
	var usable []*object.Object
	for _, obj := range objects {
		// The delete hooks of an old revision must not block its removal.
		if isDeleteHook(hook) && !moveToServedAPI(obj, apis) {
			progress.Warn(ctx, "leaving out the hook %s, whose kind the cluster no longer serves", object.RefOf(obj))
			continue
		}
		apis.Place(obj, r.spec.Namespace)
		if obj.GetName() == "" {
			// Named here, its creation can be retried without making two.
			obj.SetName(obj.GetGenerateName() + rand.String(5))
		}
		usable = append(usable, obj)
	}
	return usable, nil
}

// deleteHookObjects reports whether it deleted any. Like Helm, it never deletes a CRD.
func (r *Release) deleteHookObjects(ctx context.Context, env *engine.Env, objects []*object.Object) (bool, error) {
	guard := env.Guard()
	guard.Pruning = true
	removal, err := guard.Plan(ctx, slices.DeleteFunc(objects, func(obj *object.Object) bool { return object.KindOf(obj) == object.CRD }))
	if err != nil {
		return false, err
	}
	return len(removal.Objects) > 0, removal.Execute(ctx, true)
}

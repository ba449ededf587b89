package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/ptr"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
)

// hooksFor returns a revision's hooks for an event, in the order in which they run. As with Helm, tests can be run for
// a release that is installed without its hooks.
func (r *Release) hooksFor(release *helm.Release, event helm.HookEvent) []*helm.Hook {
	hooks := slices.DeleteFunc(slices.Clone(release.Hooks), func(hook *helm.Hook) bool {
		return (r.spec.DisableWebhooks && event != helm.HookTest) || !slices.Contains(hook.Events, event)
	})
	slices.SortStableFunc(hooks, func(a, b *helm.Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name))
	})
	return hooks
}

func (r *Release) hasHooks(release *helm.Release, event helm.HookEvent) bool {
	return len(r.hooksFor(release, event)) > 0
}

// isNeverRun reports whether a hook is only a test, which no operation of Helm's runs, or holds CRDs that are applied
// beside the manifest.
func isNeverRun(hook *helm.Hook) bool {
	return isCRDHook(hook) ||
		!slices.ContainsFunc(hook.Events, func(event helm.HookEvent) bool { return event != helm.HookTest })
}

// checkHooks finds a hook that cannot be read before the first one runs.
func (r *Release) checkHooks(of *revision) error {
	for _, hook := range of.release.Hooks {
		if (!r.spec.DisableWebhooks && !isNeverRun(hook)) || of.runsTest(hook) {
			if _, err := object.Parse(object.Manifest,
				fmt.Appendf(nil, "# Source: %s\n%s", hook.Path, hook.Manifest)); err != nil {
				return err
			}
		}
	}
	return nil
}

// runHooks runs an event's hooks one by one, and then deletes those whose policy says so.
func (r *Release) runHooks(
	ctx context.Context,
	env *engine.Env,
	h *history,
	release *helm.Release,
	event helm.HookEvent,
) (failure error) {
	var spent []*object.Object
	for _, hook := range r.hooksFor(release, event) {
		hook.LastRun = helm.HookExecution{StartedAt: helm.Now(), Phase: helm.HookPhaseSucceeded}
		made, err := r.runHook(ctx, env, h, hook)
		includeInRun(hook, time.Now())
		policy, logPolicy := helm.HookSucceeded, helm.HookOutputOnSucceeded
		if err != nil {
			hook.LastRun.Phase, policy, logPolicy = helm.HookPhaseFailed, helm.HookFailed, helm.HookOutputOnFailed
			failure = fmt.Errorf("%s hook: %w", event, withValidationHint(ctx, err))
		}
		if slices.Contains(hook.OutputLogPolicies, logPolicy) || (err != nil && event == helm.HookTest) {
			showLogs(env, made)
		}
		if slices.Contains(hook.DeletePolicies, policy) {
			spent = append(spent, made...)
		}
		if failure != nil {
			break
		}
	}
	if failure == nil {
		if _, err := r.deleteHookObjects(ctx, env, h, spent, false); err != nil {
			return err
		}
		return awaitNextSecond(ctx, r.hooksFor(release, event))
	}
	// The step's time may be up.
	ctx, cancel := env.FreshTimeout()
	defer cancel()
	if _, err := r.deleteHookObjects(ctx, env, h, spent, false); err != nil && ctx.Err() == nil {
		return errors.Join(failure, err)
	}
	return failure
}

// includeInRun widens a hook's last run to a time. The server's times go in too, since
// drift is compared with them, and this machine's clock may be wrong.
func includeInRun(hook *helm.Hook, at time.Time) {
	if run := &hook.LastRun; at.Before(run.StartedAt.Time) && !at.IsZero() {
		run.StartedAt.Time = at
	} else if at.After(run.CompletedAt.Time) {
		run.CompletedAt.Time = at
	}
}

// awaitNextSecond keeps an edit that follows the run from having the same time as the changes of its hooks.
func awaitNextSecond(ctx context.Context, hooks []*helm.Hook) error {
	if !slices.ContainsFunc(hooks, canChangeObjects) {
		return nil
	}
	end := hooks[len(hooks)-1].LastRun.CompletedAt.Time
	return retry.Pause(ctx, min(time.Second, time.Until(end.Truncate(time.Second).Add(time.Second))))
}

// runHook creates a hook's objects, and waits for those that run to their end.
func (r *Release) runHook(
	ctx context.Context,
	env *engine.Env,
	h *history,
	hook *helm.Hook,
) (made []*object.Object, err error) {
	objects, err := r.hookObjects(ctx, env, hook)
	if err != nil {
		return nil, err
	}
	writer := r.writer(env)
	// What was once accepted in a delete hook must not block the removal.
	writer.DropUnknownFields = writer.DropUnknownFields || isDeleteHook(hook)
	edits, err := writer.Edits(ctx, objects)
	if err != nil {
		return nil, err
	}
	for _, edit := range edits {
		if edit.Live == nil {
			continue
		}
		// Helm stops at whatever a killed run has left of a hook, or deletes whatever has the hook's name.
		wasHook, ours := edit.Live.GetAnnotations()[helm.HookAnnotation] != "", r.owns(env, h, edit.Live)
		if !wasHook && !ours && !r.spec.TakeOwnership && h.origins[object.RefOf(edit.Live)] == "" {
			return nil, fmt.Errorf("%s exists already, %s; use %s to write the hook over it", object.RefOf(edit.Live),
				describeOwner(edit.Live), settings.Enabled(ctx, "takeOwnership"))
		}
		edit.Changed, edit.Previous = true, inputsOf(h.lineage, nil)[object.RefOf(edit.Live)]
		if isReplaced(hook, edit.Live) {
			deleted, err := r.deleteHookObjects(ctx, env, h, []*object.Object{edit.Live}, object.RunsOnce(edit.Live))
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
		if !object.RunsOnce(obj) {
			continue
		}
		includeInRun(hook, obj.GetCreationTimestamp().Time)
		finishes := ready.Finishes(obj)
		goals = append(goals, await.Goal{Object: obj, Rule: func(live *object.Object) ready.Verdict {
			if live != nil {
				for _, entry := range live.GetManagedFields() {
					includeInRun(hook, ptr.Deref(entry.Time, metav1.Time{}).Time)
				}
			}
			return finishes(live)
		}})
	}
	return made, env.Waiter.Until(ctx, goals...)
}

// isReplaced reports whether a live object is to be deleted before a hook of its name is written.
// An ordinary object that becomes a hook has not left the chart, and keeps its UID.
func isReplaced(hook *helm.Hook, live *object.Object) bool {
	replaces := len(hook.DeletePolicies) == 0 || slices.Contains(hook.DeletePolicies, helm.HookBeforeHookCreation)
	return (replaces && live.GetAnnotations()[helm.HookAnnotation] != "") || object.RunsOnce(live)
}

func isDeleteEvent(event helm.HookEvent) bool {
	return event == helm.HookPreDelete || event == helm.HookPostDelete
}

func isDeleteHook(hook *helm.Hook) bool { return slices.ContainsFunc(hook.Events, isDeleteEvent) }

// hookObjects returns a hook's objects as they are to be written now.
func (r *Release) hookObjects(ctx context.Context, env *engine.Env, hook *helm.Hook) ([]*object.Object, error) {
	apis, err := env.Cluster.APIs(ctx)
	if err != nil {
		return nil, err
	}
	objects, err := r.placedHookObjects(ctx, hook, apis)
	for _, obj := range objects {
		if obj.GetName() == "" {
			// Named here, its creation can be retried without making two.
			obj.SetName(obj.GetGenerateName() + rand.String(5))
		}
	}
	return objects, err
}

func (r *Release) placedHookObjects(ctx context.Context, hook *helm.Hook, apis *kube.APIs) ([]*object.Object, error) {
	objects, err := object.ParseStored(hook.Path, []byte(hook.Manifest))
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
		usable = append(usable, obj)
	}
	return usable, nil
}

// deleteHookObjects reports whether it deleted any. Like Helm, it never deletes a CRD.
// toRunAgain is for a Job or Pod, which cannot be run in any other way.
func (r *Release) deleteHookObjects(
	ctx context.Context,
	env *engine.Env,
	h *history,
	objects []*object.Object,
	toRunAgain bool,
) (bool, error) {
	removal, err := r.planHookDeletion(ctx, env, h, objects, toRunAgain)
	if err != nil {
		return false, err
	}
	return len(removal.Objects) > 0, removal.Execute(ctx, true)
}

func (r *Release) planHookDeletion(
	ctx context.Context,
	env *engine.Env,
	h *history,
	objects []*object.Object,
	toRunAgain bool,
) (*remove.Removal, error) {
	guard := env.Guard()
	guard.Pruning, guard.Temporary, guard.Recreating = true, true, toRunAgain
	if !toRunAgain {
		guard.History = func(live *object.Object) remove.History { return remove.History{Origin: h.originOf(live)} }
	}
	return guard.Plan(ctx,
		slices.DeleteFunc(objects, func(obj *object.Object) bool { return object.KindOf(obj) == object.CRD }))
}

package release

import (
	"context"
	"reflect"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// planHooks lists the hooks that run before and after a revision's objects are written or deleted.
// An apply that nobody reviews is spared the work.
func (r *Release) planHooks(
	ctx context.Context,
	env *engine.Env,
	h *history,
	of *revision,
	before helm.HookEvent,
	after ...helm.HookEvent,
) ([]engine.Hook, error) {
	if !env.DryRun() && !env.IsReviewed {
		return nil, nil
	}
	var planned []engine.Hook
	lastRun := h.hooksAsLastRun()
	for _, event := range append([]helm.HookEvent{before}, after...) {
		for _, hook := range r.hooksFor(of.release, event) {
			objects, err := r.placedHookObjects(ctx, hook, of.apis)
			if err != nil {
				return nil, err
			}
			for _, obj := range objects {
				one := engine.Hook{
					Event: string(event), IsFirst: event == before, Object: obj, Previous: lastRun.find(hook, obj, of.release),
					Temporary: slices.Contains(hook.DeletePolicies, helm.HookSucceeded) && object.KindOf(obj) != object.CRD,
				}
				if writes, err := r.compareHook(ctx, env, h, hook, &one, planned); err != nil {
					return nil, err
				} else if writes {
					planned = append(planned, one)
				}
			}
		}
	}
	return planned, nil
}

// compareHook finds out what becomes of an object that has the hook's name, which may be an earlier hook.
// There is nothing to write if that stays, and is as the hook says.
func (r *Release) compareHook(
	ctx context.Context,
	env *engine.Env,
	h *history,
	hook *helm.Hook,
	planned *engine.Hook,
	earlier []engine.Hook,
) (writes bool, err error) {
	ref := object.RefOf(planned.Object)
	if ref.Name == "" {
		return true, nil
	}
	if i := slices.IndexFunc(earlier, func(one engine.Hook) bool { return object.RefOf(one.Object) == ref }); i >= 0 {
		planned.Previous, planned.Exists = earlier[i].Object, !earlier[i].Temporary
		planned.Replaces = planned.Exists && isReplaced(hook, planned.Previous) && object.KindOf(planned.Object) != object.CRD
		return !planned.Exists || planned.Replaces || !reflect.DeepEqual(planned.Previous, planned.Object), nil
	}
	live, err := env.Cluster.Existing(ctx, []object.Ref{ref})
	if err != nil || len(live) == 0 {
		return true, err
	}
	planned.Exists, planned.Live = true, live[0]
	if isReplaced(hook, live[0]) {
		removal, err := r.planHookDeletion(ctx, env, h, slices.Clone(live), object.RunsOnce(live[0]))
		if err != nil {
			return true, err
		}
		planned.Replaces = len(removal.Objects) > 0
	}
	if live[0].GetAnnotations()[helm.HookAnnotation] == "" {
		planned.Previous, planned.Adopts = live[0], slices.Contains(h.adoptedHooks, ref)
	}
	if planned.Replaces {
		return true, nil
	}
	// It is changed in place, so the server can tell how. A refusal is no error yet, since earlier hooks may end it.
	edit := &apply.Edit{Desired: planned.Object, Live: live[0], Changed: true, Previous: inputsOf(h.lineage, nil)[ref]}
	if r.writer(env).Preview(ctx, []*apply.Edit{edit}) == nil {
		planned.Previous, planned.Object = edit.Live, edit.Result
	}
	return !edit.Unchanged || planned.Temporary, nil
}

// ranHook is an object of a hook that has run, and that hook.
type ranHook struct {
	hook   *helm.Hook
	object *object.Object
}

type ranHooks []ranHook

// hooksAsLastRun returns those of the newest revision first.
func (h *history) hooksAsLastRun() (ran ranHooks) {
	for _, found := range slices.Backward(h.lineage) {
		for _, hook := range found.release.Hooks {
			if hook.LastRun.Phase == "" {
				continue
			}
			objects, _ := object.ParseStored(hook.Path, []byte(hook.Manifest)) // It was parsed when it ran.
			for _, obj := range objects {
				found.apis.Place(obj, found.release.Namespace)
				ran = append(ran, ranHook{hook, obj})
			}
		}
	}
	return ran
}

// find goes by the template where it cannot by the name, which often holds the revision or is random.
func (ran ranHooks) find(hook *helm.Hook, obj *object.Object, among *helm.Release) *object.Object {
	isRenamed := func(one ranHook) bool {
		return one.hook.Path == hook.Path && one.hook.Kind == hook.Kind && slices.Equal(one.hook.Events, hook.Events) &&
			(one.hook.Name == hook.Name || !slices.ContainsFunc(among.Hooks, func(other *helm.Hook) bool {
				return other.Name == one.hook.Name && other.Kind == one.hook.Kind
			}))
	}
	for _, same := range []func(ranHook) bool{
		func(one ranHook) bool { return obj.GetName() != "" && object.RefOf(one.object) == object.RefOf(obj) },
		isRenamed,
	} {
		if i := slices.IndexFunc(ran, same); i >= 0 {
			return ran[i].object
		}
	}
	return nil
}

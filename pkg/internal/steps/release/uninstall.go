package release

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// PlanRemoval implements engine.Component. The revisions go last, so that a run that fails or is killed can be
// repeated.
func (r *Release) PlanRemoval(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	h, err := r.readHistory(ctx, env)
	if err != nil {
		return nil, err
	}
	return leaveToFlux(ctx, env, h, func() (*engine.Plan, error) { return r.planRemoval(ctx, env, h) })
}

func (r *Release) planRemoval(ctx context.Context, env *engine.Env, h *history) (*engine.Plan, error) {
	if len(h.entries) == 0 {
		return engine.Nothing(), nil
	}
	if env.MayNotHaveStarted && !h.stamped {
		kept := report.Kept{
			Object:    "release/" + r.spec.Name,
			Namespace: r.spec.Namespace,
			Reason:    "its step may never have run, and all its revisions are Helm's",
		}
		return &engine.Plan{
			State:  stateOf(h),
			Action: report.Unchanged,
			Kept:   []report.Kept{kept},
			Execute: func(ctx context.Context) (report.Outputs, error) {
				progress.Kept(ctx, kept)
				return nil, nil
			},
		}, nil
	}
	if wait := h.awaitHelm(env); wait != nil && !env.DryRun() {
		return &engine.Plan{Blocked: wait}, nil
	}
	removal, err := r.planUninstall(ctx, env, h)
	if err != nil {
		return nil, err
	}
	if reason := removal.Blocked(); reason != "" {
		return engine.Skip(reason), nil
	}
	hooks, err := r.planDeleteHooks(ctx, env, h)
	if err != nil {
		return nil, err
	}
	return &engine.Plan{
		State:           stateOf(h),
		Action:          report.Removed,
		PreviousVersion: h.chartVersion(),
		Basis:           h.basis(),
		Hooks:           hooks,
		Changes:         removal.Changes(),
		Kept:            removal.Kept,
		Lock:            r.Lock(),
		StillValid:      h.stillValid,
		Execute: func(ctx context.Context) (report.Outputs, error) {
			if err := r.uninstall(ctx, env, h, removal); err != nil {
				return nil, err
			}
			entries, err := h.all(ctx)
			if err != nil {
				return nil, err
			}
			if (&history{entries: entries}).last().Number > h.last().Number {
				return nil, errNewerRevision
			}
			return nil, h.store.Delete(ctx, entries)
		},
	}, nil
}

func (r *Release) planDeleteHooks(ctx context.Context, env *engine.Env, h *history) ([]engine.Hook, error) {
	if h.latest() == nil {
		return nil, nil
	}
	hooks, err := r.planHooks(ctx, env, h, h.latest(), helm.HookPreDelete, helm.HookPostDelete)
	if err != nil {
		return nil, r.withNoHooksHint(err)
	}
	return slices.DeleteFunc(hooks, func(hook engine.Hook) bool {
		return hook.IsFirst && r.isPastPreDelete(h.latest())
	}), nil
}

// isPastPreDelete reports whether an earlier run got beyond those hooks. Once objects have gone, they may lack what
// they need.
func (r *Release) isPastPreDelete(latest *revision) bool {
	return latest.status() == helm.StatusUninstalling &&
		!slices.ContainsFunc(r.hooksFor(latest.release, helm.HookPreDelete), func(hook *helm.Hook) bool {
			return hook.LastRun.Phase != helm.HookPhaseSucceeded
		})
}

func (r *Release) uninstall(ctx context.Context, env *engine.Env, h *history, removal *remove.Removal) error {
	latest := h.latest()
	if latest == nil {
		return nil
	}
	release := latest.release
	if !r.isPastPreDelete(latest) {
		if err := r.runHooks(ctx, env, h, release, helm.HookPreDelete); err != nil {
			return r.withNoHooksHint(err)
		}
		release.Info.Deleted = helm.Now()
		if err := h.store.SetStatus(ctx, release, helm.StatusUninstalling, "Deletion in progress"); err != nil {
			return err
		}
	}
	if err := removal.Execute(ctx, env.Wait); err != nil {
		return err
	}
	if err := r.runHooks(ctx, env, h, release, helm.HookPostDelete); err != nil {
		return r.withNoHooksHint(err)
	}
	return nil
}

// withNoHooksHint names the command, since a step that has left its file has no field left to set.
func (r *Release) withNoHooksHint(err error) error {
	return fmt.Errorf("%w\n`kubectl bootstrap release uninstall %s -n %s --no-hooks` uninstalls without the hook", err,
		r.spec.Name, r.spec.Namespace)
}

// planUninstall also reports what the release brought and no uninstall removes: crds/, and its StatefulSets' volume
// claims.
func (r *Release) planUninstall(ctx context.Context, env *engine.Env, h *history) (*remove.Removal, error) {
	guard := r.removalGuard(env)
	guard.History = h.storedForUninstall()
	removal, err := r.planDeletion(ctx, guard, env, h, h.objects(h.lineage))
	if err == nil {
		guard.Besides, err = outlivingClaims(ctx, env, removal.Objects)
	}
	if err == nil && len(guard.Besides) > 0 {
		removal, err = r.planDeletion(ctx, guard, env, h, h.objects(h.lineage))
	}
	if err != nil {
		return nil, err
	}
	if latest := h.latest(); latest != nil && latest.stamp != nil {
		for _, ref := range latest.stamp.CRDs {
			removal.Kept = append(removal.Kept, ref.Kept("Helm never deletes what is in crds/"))
		}
	}
	for _, ref := range guard.Besides {
		removal.Kept = append(removal.Kept, ref.Kept("deleting a StatefulSet leaves its PersistentVolumeClaims"))
	}
	return removal, nil
}

func outlivingClaims(ctx context.Context, env *engine.Env, going []*object.Object) ([]object.Ref, error) {
	var refs []object.Ref
	for _, obj := range going {
		if len(object.Maps(obj.Object, "spec", "volumeClaimTemplates")) == 0 || object.IsCustom(obj) ||
			object.String(obj, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete" {
			continue
		}
		claims, err := selectedBy(ctx, env, obj, object.PersistentVolumeClaim)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		// A claim that the chart has itself goes with it.
		refs = append(refs, object.RefsOf(slices.DeleteFunc(claims, func(claim *object.Object) bool {
			return slices.Contains(object.RefsOf(going), object.RefOf(claim))
		}))...)
	}
	return refs, nil
}

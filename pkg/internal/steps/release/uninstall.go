package release

import (
	"context"
	"fmt"
	"slices"

	helm "helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// PlanRemoval implements engine.Component. The records go last, so that a run that fails or is killed can be repeated.
func (r *Release) PlanRemoval(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	h, err := r.readHistory(ctx, env)
	if err != nil {
		return nil, err
	}
	if len(h.entries) == 0 {
		return engine.Nothing(), nil
	}
	if wait := h.awaitHelm(env); wait != nil && !env.DryRun {
		return &engine.Plan{Blocked: wait}, nil
	}
	removal, err := r.planDeletion(ctx, r.removalGuard(env), env, h, h.objects(h.lineage))
	if err != nil {
		return nil, err
	}
	if reason := removal.Blocked(); reason != "" {
		return engine.Skip(reason), nil
	}
	outliving, err := outliving(ctx, env, h, removal.Objects)
	if err != nil {
		return nil, err
	}
	removal.Kept = append(removal.Kept, outliving...)
	return &engine.Plan{
		State:      stateOf(h),
		Action:     report.Removed,
		Changes:    removal.Changes(),
		Kept:       removal.Kept,
		Lock:       r.Lock(),
		StillValid: h.stillValid,
		Execute: func(ctx context.Context) (report.Outputs, error) {
			if err := r.uninstall(ctx, env, h, removal); err != nil {
				return nil, err
			}
			entries, err := h.all(ctx)
			if err != nil {
				return nil, err
			}
			if (&history{entries: entries}).last().number > h.last().number {
				return nil, errOvertaken
			}
			return nil, h.store.purge(ctx, entries)
		},
	}, nil
}

func (r *Release) uninstall(ctx context.Context, env *engine.Env, h *history, removal *remove.Removal) error {
	latest := h.latest()
	if latest == nil {
		return nil
	}
	record := latest.record
	// Once objects have gone, these hooks may lack what they need.
	resumed := latest.status() == helm.StatusUninstalling && !slices.ContainsFunc(r.hooksFor(record, helm.HookPreDelete), func(hook *helm.Hook) bool {
		return hook.LastRun.Phase != helm.HookPhaseSucceeded
	})
	if !resumed {
		if err := r.runHooks(ctx, env, h, record, helm.HookPreDelete); err != nil {
			return fmt.Errorf("%w\n--no-hooks uninstalls without it", err)
		}
		record.Info.Deleted = helmtime.Now()
		if err := h.store.mark(ctx, record, helm.StatusUninstalling, "Deletion in progress"); err != nil {
			return err
		}
	}
	if err := removal.Execute(ctx, env.Wait); err != nil {
		return err
	}
	if err := r.runHooks(ctx, env, h, record, helm.HookPostDelete); err != nil {
		return fmt.Errorf("%w\n--no-hooks uninstalls without it", err)
	}
	return nil
}

// outliving lists what the release brought and no uninstall removes: crds/, and its StatefulSets' claims.
func outliving(ctx context.Context, env *engine.Env, h *history, going []*object.Object) ([]report.Kept, error) {
	var kept []report.Kept
	if latest := h.latest(); latest != nil && latest.stamp != nil {
		for _, ref := range latest.stamp.CRDs {
			kept = append(kept, ref.Kept("Helm never deletes what is in crds/"))
		}
	}
	for _, obj := range going {
		if len(object.Maps(obj.Object, "spec", "volumeClaimTemplates")) == 0 || object.IsCustom(obj) ||
			object.String(obj, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete" {
			continue
		}
		claims, err := selectedBy(ctx, env, obj, object.Claim)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		for _, claim := range claims {
			kept = append(kept, object.RefOf(claim).Kept("a StatefulSet's claims outlive it"))
		}
	}
	return kept, nil
}

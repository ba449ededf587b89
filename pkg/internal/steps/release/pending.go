package release

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// awaitHelm returns nil, or a function that waits while plain helm may still be working on a pending revision.
// One of the plugin's own needs none: its Lease tells.
func (h *history) awaitHelm(env *engine.Env) func(context.Context) error {
	pending := h.last()
	if !pending.Status.IsPending() || h.lastOwn() == pending.Number || env.Unlock {
		return nil
	}
	limit := cmp.Or(env.Timeout, time.Duration(spec.DefaultTimeout))
	deadline := h.latest().release.Info.LastDeployed.Add(limit).Time
	if time.Now().After(deadline) {
		return nil
	}
	return func(ctx context.Context) error {
		progress.Waiting(ctx,
			"helm, which may still be working on revision %d (%s); in %s it counts as abandoned, or at once with --unlock",
			pending.Number, pending.Status, time.Until(deadline).Round(time.Second))
		untilAbandoned, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		err := env.Cluster.WatchOne(
			untilAbandoned,
			corev1.SchemeGroupVersion.WithKind(h.store.Kind),
			pending.Ref.Namespace,
			pending.Ref.Name,
			func(live *object.Object) bool {
				return live == nil || live.GetLabels()["status"] != string(pending.Status)
			},
		)
		if err != nil && (ctx.Err() != nil || untilAbandoned.Err() == nil) {
			return fmt.Errorf("%w waiting for the pending revision %d", err, pending.Number)
		}
		return nil
	}
}

// closePending records the revisions that a dead run left pending as failed.
func (h *history) closePending(ctx context.Context) error {
	for _, found := range h.lineage {
		if found.status().IsPending() {
			progress.Note(ctx, "revision %d was left %s; marking it as failed", found.release.Version, found.status())
			if err := h.store.SetStatus(ctx, found.release, helm.StatusFailed,
				"Abandoned by a run that did not finish"); err != nil {
				return err
			}
		}
	}
	return nil
}

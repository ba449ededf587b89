package await

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/diagnose"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// settling is how long a hopeless state must last to be believed: the status of
// a workload that has just been changed still describes the old template.
const settling = 2 * time.Second

// suspect is an object with a fault, or one particular fault of it.
type suspect struct {
	namespace, object, container, reason string
}

// watchRelated starts following what surrounds the pending objects.
func (w *wait) watchRelated(ctx context.Context) {
	w.related = map[string]diagnose.Related{}
	for _, goal := range w.pending {
		namespace := goal.Object.GetNamespace()
		if namespace == "" || w.related[namespace] != nil {
			continue
		}
		w.related[namespace] = diagnose.Related{}
		for _, kind := range diagnose.RelatedKinds() {
			go w.Cluster.Follow(ctx, kind, namespace, func(objects []*object.Object) {
				w.send(ctx, func() { w.related[namespace][kind.GroupKind().String()] = objects })
			})
		}
	}
}

// review announces new faults, and returns an error once one has lasted longer
// than it may. Until then the channel says when to look again.
func (w *wait) review(ctx context.Context) (<-chan time.Time, error) {
	var next time.Duration
	since := map[suspect]time.Time{}
	for _, goal := range w.pending {
		if w.related == nil && !goal.verdict.Failed {
			continue
		}
		for _, finding := range diagnose.Explain(goal.Object, goal.verdict, w.related[goal.Object.GetNamespace()]) {
			if fault := (suspect{finding.Namespace, finding.Object, finding.Container, finding.Reason}); !w.announced[fault] {
				w.announced[fault] = true
				progress.Problem(ctx, finding.Problem)
			}
			allowed, verdict, limited := w.allowance(goal, finding)
			if !limited {
				continue
			}
			// Keyed by the verdict and not the reason, which alternates while a pod backs off.
			clock := suspect{namespace: finding.Namespace, object: finding.Object, reason: verdict}
			since[clock] = cmp.Or(w.failingSince[clock], time.Now())
			left := allowed - time.Since(since[clock])
			if left <= 0 {
				return nil, fmt.Errorf("%s %s: %s", finding.Object, verdict, finding.Reason)
			}
			if next == 0 || left < next {
				next = left
			}
		}
	}
	w.failingSince = since
	if next == 0 {
		return nil, nil
	}
	return time.After(next), nil
}

// allowance returns how long a fault may last, and what to say when that is over.
func (w *wait) allowance(
	goal *pendingGoal,
	finding diagnose.Finding,
) (allowed time.Duration, verdict string, limited bool) {
	switch {
	case finding.Failed && object.RunsOnce(goal.Object):
		return 0, "failed", true
	case finding.Failed:
		return settling, "cannot become ready", true
	case finding.PodFails && w.FailFast > 0:
		return w.FailFast, fmt.Sprintf("has been failing for %s", w.FailFast), true
	default:
		return 0, "", false
	}
}

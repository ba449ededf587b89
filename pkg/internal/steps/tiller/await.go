package tiller

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/util/podutils"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// awaitRollout also waits until the old pods are gone, which a Deployment's status does not count.
// Helm 2 connects to the first pod that is ready, even if that one is terminating.
func (t *Tiller) awaitRollout(ctx context.Context, env *engine.Env, applied []*object.Object) error {
	if err := env.Waiter.Ready(ctx, applied); err != nil {
		return err
	}
	pods, err := env.Cluster.List(ctx, corev1.SchemeGroupVersion.WithKind(object.Pod), t.spec.Namespace,
		metav1.ListOptions{LabelSelector: podSelector})
	if apierrors.IsForbidden(err) {
		return nil // nor could this user's helm find Tiller
	} else if err != nil {
		return fmt.Errorf("looking for Tiller's old pods: %w", err)
	}
	return env.Waiter.Gone(ctx, slices.DeleteFunc(pods, func(pod *object.Object) bool { return !isLeaving(pod) }))
}

// isLeaving leaves out a pod that is overdue and not ready, as on a lost node: it may never go, and Helm skips it.
func isLeaving(pod *object.Object) bool {
	deadline := pod.GetDeletionTimestamp()
	if deadline == nil {
		return false
	}
	const overdue = time.Minute
	return time.Since(deadline.Time) < overdue || podutils.IsPodReady(object.As[corev1.Pod](pod))
}

package lock

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	applyv1 "k8s.io/client-go/applyconfigurations/coordination/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
)

// A waiting run looks again and again, since a runner may not watch pods. It
// measures silence in looks and not by the clock, so that neither an outage nor
// a wrong clock makes a live run seem dead.
const (
	lookInterval = time.Second
	silentLooks  = 10
	podPrefix    = "pod/"
)

func identity(pod string) string {
	if pod != "" {
		return podPrefix + pod
	}
	host, _ := os.Hostname()
	return fmt.Sprintf("process %d on %s (%s)", os.Getpid(), host, rand.String(5))
}

// Status is what a Lease says.
type Status struct {
	Holder string
	// Unsaved names the run whose changes the stored state may lack. That is in order while it is the Holder.
	Unsaved string
	// Silent means that the holder has not renewed lately, by this machine's clock.
	Silent bool
}

func statusOf(lease *coordinationv1.Lease) Status {
	renewed := lease.Spec.RenewTime
	return Status{
		Holder:  ptr.Deref(lease.Spec.HolderIdentity, ""),
		Unsaved: lease.Annotations[unsavedAnnotation],
		Silent:  renewed == nil || time.Since(renewed.Time) > silentLooks*lookInterval,
	}
}

// Peek returns a lock's status without taking it. A holder whose pod has ended counts as none.
func Peek(ctx context.Context, client kubernetes.Interface, namespace, state string) (Status, error) {
	lease, err := client.CoordinationV1().Leases(namespace).Get(ctx, Name(state), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Status{}, nil
	} else if err != nil {
		return Status{}, fmt.Errorf("reading the state's lock: %w", err)
	}
	status := statusOf(lease)
	if hasEnded(ctx, Request{Client: client, Namespace: namespace}, status.Holder, status.Silent) {
		status.Holder = ""
	}
	return status, nil
}

func (l *Lock) take(ctx context.Context, r Request) error {
	for version, looks := "", 0; ; looks++ {
		lease, err := l.leases.Get(ctx, l.name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			// Applied, since a Role that lists names allows no plain create.
			blank := applyv1.Lease(l.name, r.Namespace).WithAnnotations(map[string]string{object.FormatKey: "1"})
			lease, err = l.leases.Apply(ctx, blank, metav1.ApplyOptions{FieldManager: kube.FieldManager, Force: true})
		}
		if err != nil {
			return err
		}
		if lease.ResourceVersion != version {
			version, looks = lease.ResourceVersion, 0
		}

		status := statusOf(lease)
		silent := looks >= silentLooks || r.Force && status.Silent
		if status.Holder == "" || status.Holder == l.holder || hasEnded(ctx, r, status.Holder, silent) {
			now := metav1.NowMicro()
			lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: &l.holder, AcquireTime: &now, RenewTime: &now}
			l.Unsaved = status.Unsaved
			if _, err := l.leases.Update(ctx, lease, metav1.UpdateOptions{}); !apierrors.IsConflict(err) {
				return err
			}
			continue
		}

		switch looks {
		case 0:
			progress.Waiting(ctx, "%s to release the state", status.Holder)
		case silentLooks:
			progress.Warn(ctx, "%s holds the state but has fallen silent; if it is gone for good, pass --unlock", status.Holder)
		}
		if err := retry.Pause(ctx, lookInterval); err != nil {
			return fmt.Errorf("%w while %s held it", err, status.Holder)
		}
	}
}

// hasEnded asks a pod's status, since a pod that is cut off may still be at
// work. Of any other holder there is only its silence to go by, which is safe:
// it cannot start on changes without the lock, and those under way are marked.
func hasEnded(ctx context.Context, r Request, holder string, silent bool) bool {
	name, inPod := strings.CutPrefix(holder, podPrefix)
	if !inPod || r.Force && silent {
		return silent
	}
	pod, err := r.Client.CoreV1().Pods(r.Namespace).Get(ctx, name, metav1.GetOptions{})
	return apierrors.IsNotFound(err) || err == nil && (pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed)
}

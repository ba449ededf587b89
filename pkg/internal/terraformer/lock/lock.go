// Package lock admits one run per Terraform state, and remembers a run that
// may have changed more than it saved.
package lock

import (
	"context"
	"errors"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	clientv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	clientretry "k8s.io/client-go/util/retry"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
)

const (
	// unsavedAnnotation names a run from before its first change until after its last save.
	unsavedAnnotation = object.Prefix + "unsaved-changes"

	renewInterval  = 2 * time.Second
	releaseTimeout = 5 * time.Second
)

// ErrLost means that someone else has taken the lock.
var ErrLost = errors.New("the state's lock was taken from this run")

// Name returns the name of a state's Lease.
func Name(state string) string { return state + "-lock" }

// Lock is a Lease that this process holds.
type Lock struct {
	// Unsaved names the earlier run, if any, that ended before it had saved all its changes.
	Unsaved string

	leases       clientv1.LeaseInterface
	name, holder string
	stop         context.CancelCauseFunc
}

// Request says who wants which lock.
type Request struct {
	Client           kubernetes.Interface
	Namespace, State string
	// Pod is the name of the pod that asks, if one does.
	Pod string
	// Force takes the lock from a pod that has fallen silent, though it has not been seen to end.
	Force bool
}

// Acquire waits for the lock. The returned context ends if the lock is lost.
// The lock outlives ctx, since an interrupted run still has to save.
func Acquire(ctx context.Context, r Request) (context.Context, *Lock, error) {
	l := &Lock{leases: r.Client.CoordinationV1().Leases(r.Namespace), name: Name(r.State), holder: identity(r.Pod)}
	if err := l.take(ctx, r); err != nil {
		return nil, nil, fmt.Errorf("taking the state's lock, lease/%s: %w", l.name, err)
	}
	held, lose := context.WithCancelCause(ctx)
	renewing, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	l.stop = func(cause error) { stop(cause); lose(cause) }
	go func() {
		for retry.Pause(renewing, renewInterval) == nil {
			// An API server that is away takes the lock from nobody.
			if err := l.update(renewing, func(*coordinationv1.Lease) {}); errors.Is(err, ErrLost) {
				l.stop(err)
			}
		}
	}()
	return held, l, nil
}

// Holder returns the name under which the lock is held.
func (l *Lock) Holder() string { return l.holder }

// MarkUnsaved must succeed before Terraform may change anything.
func (l *Lock) MarkUnsaved(ctx context.Context) error {
	return l.update(ctx, func(lease *coordinationv1.Lease) {
		metav1.SetMetaDataAnnotation(&lease.ObjectMeta, unsavedAnnotation, l.holder)
	})
}

// MarkSaved records that the stored state is complete.
func (l *Lock) MarkSaved(ctx context.Context) error {
	return l.update(ctx, func(lease *coordinationv1.Lease) { delete(lease.Annotations, unsavedAnnotation) })
}

// Release frees the lock, also after ctx has ended. If it cannot, the next run
// takes the lock over once it sees that this one is gone.
func (l *Lock) Release(ctx context.Context) {
	l.stop(context.Canceled)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	_ = l.update(ctx, func(lease *coordinationv1.Lease) { lease.Spec.HolderIdentity = nil })
}

func (l *Lock) update(ctx context.Context, change func(*coordinationv1.Lease)) error {
	return clientretry.RetryOnConflict(clientretry.DefaultBackoff, func() error {
		lease, err := l.leases.Get(ctx, l.name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && statusOf(lease).Holder != l.holder {
			return ErrLost
		} else if err != nil {
			return err
		}
		lease.Spec.RenewTime = new(metav1.NowMicro())
		change(lease)
		_, err = l.leases.Update(ctx, lease, metav1.UpdateOptions{})
		return err
	})
}

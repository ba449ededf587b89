package lease

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
)

// leastWait is long enough to see a live holder renew, however wrong either clock is.
const leastWait = 5 * time.Second

func (h *holder) acquire(ctx context.Context) error {
	var current *coordinationv1.Lease
	for {
		err := h.take(ctx, current)
		outrun := apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) || (current != nil && apierrors.IsNotFound(err))
		if !outrun {
			return err
		}
		if current, err = h.awaitVacancy(ctx); err != nil {
			return err
		}
	}
}

// awaitVacancy returns the Lease once it may be taken: nil if it has been deleted.
func (h *holder) awaitVacancy(ctx context.Context) (*coordinationv1.Lease, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	seen, failed := make(chan *object.Object), make(chan error, 1)
	go func() {
		failed <- h.cluster.WatchOne(ctx, coordinationv1.SchemeGroupVersion.WithKind("Lease"), h.key.Namespace, h.key.objectName(), func(obj *object.Object) bool {
			select {
			case seen <- obj:
			case <-ctx.Done():
			}
			return false
		})
	}()

	current := &coordinationv1.Lease{}
	var expired <-chan time.Time
	for {
		select {
		case obj := <-seen:
			if obj == nil {
				return nil, nil
			}
			previous := current
			if current = object.As[coordinationv1.Lease](obj); holderOf(current) == "" || h.owns(current) {
				return current, nil
			}
			if holderOf(current) != holderOf(previous) {
				progress.Waiting(ctx, "the lock held by %s", holderOf(current))
			}
			if current.ResourceVersion != previous.ResourceVersion {
				expired = time.After(timeLeft(current, previous.ResourceVersion != ""))
			}
		case <-expired:
			progress.Note(ctx, "taking over the lock of %s, which has stopped renewing it", holderOf(current))
			return current, nil
		case err := <-failed:
			return nil, fmt.Errorf("%w waiting for the lock held by %s", err, holderOf(current))
		}
	}
}

// timeLeft returns how long a Lease must stay as it is to count as abandoned.
// Its own timestamp can shorten that only if it has not just been seen to change.
func timeLeft(lease *coordinationv1.Lease, justRenewed bool) time.Duration {
	if justRenewed || lease.Spec.RenewTime == nil {
		return duration
	}
	return min(duration, max(leastWait, duration-time.Since(lease.Spec.RenewTime.Time)))
}

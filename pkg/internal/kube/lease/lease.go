// Package lease lets one run at a time write to a component, frees the
// component when that run dies, and stops a run that only seemed dead.
package lease

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

const (
	// duration is how long a Lease outlives its holder.
	duration      = 12 * time.Second
	renewInterval = 2 * time.Second
	// leastWait is how long a rival watches a Lease before it takes it over, however wrong either clock is.
	leastWait = 5 * time.Second
	// trusted is how long after a renewal the holder knows that nobody has done so.
	trusted = leastWait - time.Second
	// releaseTimeout keeps an interrupt prompt. A Lease that is left behind is cleared by the next run.
	releaseTimeout = 3 * time.Second
)

// ErrLost means that the run no longer holds its Lease.
var ErrLost = errors.New("stopped, because this run has lost its lock")

// Lease is one that this process holds. It is safe for concurrent use.
type Lease struct {
	client         coordination.LeaseInterface
	name, identity string
	onLost         func(error)
	stopRenewing   context.CancelFunc

	// turn is a mutex for the fields below, for which a caller waits no longer than its context lasts.
	turn chan struct{}
	// held is the Lease as last written, at renewed. It is nil once its namespace has taken it along.
	held    *coordinationv1.Lease
	renewed time.Time
	lost    error
}

// Identity returns the name under which the Lease is held.
func (l *Lease) Identity() string { return l.identity }

// Check is the kube.Fence for a run's writes. After a stall or an outage it asks the server.
// There is nothing to check for a nil Lease.
func (l *Lease) Check(ctx context.Context) error {
	if l == nil {
		return nil
	}
	return l.locked(ctx, func(ctx context.Context) error {
		if l.isFresh() {
			return nil
		}
		return l.renew(ctx, func(*coordinationv1.Lease) {})
	})
}

// Annotate leaves a note for later holders, or with "" removes it. A Lease that has one outlives its release.
func (l *Lease) Annotate(ctx context.Context, key, value string) error {
	return l.locked(ctx, func(ctx context.Context) error {
		return l.renew(ctx, func(lease *coordinationv1.Lease) {
			if delete(lease.Annotations, key); value != "" {
				metav1.SetMetaDataAnnotation(&lease.ObjectMeta, key, value)
			}
		})
	})
}

// Release frees the Lease, also after ctx has ended.
func (l *Lease) Release(ctx context.Context) {
	if l == nil {
		return
	}
	l.stopRenewing()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	_ = l.locked(ctx, func(ctx context.Context) error {
		if err := l.free(ctx, l.held); !apierrors.IsConflict(err) {
			return err
		}
		return l.freeIfHeld(ctx)
	})
}

// locked calls work unless the Lease is lost or gone.
func (l *Lease) locked(ctx context.Context, work func(context.Context) error) error {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if l.lost != nil || l.held == nil {
		return l.lost
	}
	return work(kube.WithoutFences(ctx))
}

// isFresh reads both clocks: the monotonic one stands still while the machine sleeps.
func (l *Lease) isFresh() bool {
	return time.Since(l.renewed) < trusted && time.Since(l.renewed.Round(0)) < trusted
}

func (l *Lease) keepRenewing(ctx context.Context) {
	for retry.Pause(ctx, renewInterval) == nil {
		// An API server that is away takes the Lease from nobody.
		_ = l.locked(ctx, func(ctx context.Context) error { return l.renew(ctx, func(*coordinationv1.Lease) {}) })
	}
}

func (l *Lease) renew(ctx context.Context, change func(*coordinationv1.Lease)) error {
	for current := l.held; ; {
		next := current.DeepCopy()
		change(next)
		err := l.write(ctx, next)
		if !apierrors.IsConflict(err) && !isNamespaceGone(err) {
			return err
		}
		switch current, err = l.client.Get(ctx, l.name, metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			return l.vanished(ctx)
		case err != nil:
			return err
		case HolderOf(current) == "":
			return l.lose(fmt.Errorf("%w: another run has had it meanwhile", ErrLost))
		case HolderOf(current) != l.identity:
			return l.lose(fmt.Errorf("%w: %s has taken over the lock", ErrLost, HolderOf(current)))
		}
	}
}

// vanished tells a Lease that went with its namespace, which the run may be deleting, from one that a rival has taken
// and released.
func (l *Lease) vanished(ctx context.Context) error {
	if l.isFresh() {
		probe := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: l.name}}
		if _, err := l.client.Update(ctx, probe, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}}); isNamespaceGone(
			err,
		) {
			l.held = nil
			return nil
		}
	}
	return l.lose(fmt.Errorf("%w: lease/%s is gone, so another run may have had it meanwhile", ErrLost, l.name))
}

func (l *Lease) lose(cause error) error {
	l.lost = cause
	l.onLost(cause)
	return cause
}

// write renews a Lease on the condition of its resource version. One that has none is created, which an
// update does for this kind. Unlike a create, that is open to a Role that lists the Lease by name.
func (l *Lease) write(ctx context.Context, lease *coordinationv1.Lease) error {
	sent := time.Now()
	lease.Spec.RenewTime = new(metav1.NewMicroTime(sent))
	written, err := l.client.Update(ctx, lease, metav1.UpdateOptions{})
	if err == nil {
		l.held, l.renewed = written, sent
	}
	return err
}

// free deletes a Lease, or empties one that has a note.
func (l *Lease) free(ctx context.Context, lease *coordinationv1.Lease) error {
	if !hasNote(lease) {
		err := l.client.Delete(ctx, l.name, *metav1.NewRVDeletionPrecondition(lease.ResourceVersion))
		if !apierrors.IsForbidden(err) {
			return err
		}
	}
	lease = lease.DeepCopy()
	lease.Spec.HolderIdentity = nil
	_, err := l.client.Update(ctx, lease, metav1.UpdateOptions{})
	return err
}

// freeIfHeld is for after a write whose reply was not seen.
func (l *Lease) freeIfHeld(ctx context.Context) error {
	current, err := l.client.Get(ctx, l.name, metav1.GetOptions{})
	if err != nil || HolderOf(current) != l.identity {
		return err
	}
	return l.free(ctx, current)
}

func hasNote(lease *coordinationv1.Lease) bool {
	for key := range lease.Annotations {
		if strings.HasPrefix(key, object.Prefix) && key != object.FormatKey {
			return true
		}
	}
	return false
}

// HolderOf returns who holds a Lease, or "".
func HolderOf(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

func isNamespaceGone(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, "NamespaceTerminating")
}

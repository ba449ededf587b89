package lease

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// A waiting run reads the Lease again and again, since Terraform's pod may not watch it. It measures
// silence in those readings and not by the clock, so that an outage does not make a live run seem dead.
const lookInterval = 250 * time.Millisecond

// Request says who wants which Lease.
type Request struct {
	Client coordination.LeaseInterface
	Name   string
	// Identity, if set, takes the place of this process's.
	Identity string
	// HasEnded, if set, decides whether the Lease may be taken from its holder. Otherwise it may once that is silent.
	HasEnded func(ctx context.Context, held *coordinationv1.Lease, silent bool) bool
	// OnLost is called once if the Lease is lost.
	OnLost func(error)
}

// Acquire waits for a Lease, and renews it until Release. It also returns the notes that the Lease had.
func Acquire(ctx context.Context, r Request) (*Lease, map[string]string, error) {
	host, _ := os.Hostname()
	l := &Lease{
		client: r.Client, name: r.Name, onLost: r.OnLost, turn: make(chan struct{}, 1),
		identity: cmp.Or(r.Identity, fmt.Sprintf("%s, process %d (%s)", host, os.Getpid(), rand.Text()[:6])),
	}
	detached := progress.Muted(kube.WithoutFences(context.WithoutCancel(ctx)))
	if err := l.take(ctx, r); err != nil {
		if ctx.Err() != nil {
			ctx, cancel := context.WithTimeout(detached, releaseTimeout)
			defer cancel()
			_ = l.freeIfHeld(ctx)
		}
		return nil, nil, err
	}
	notes := l.held.Annotations
	detached, l.stopRenewing = context.WithCancel(detached)
	go l.keepRenewing(detached)
	return l, notes, nil
}

func (l *Lease) take(ctx context.Context, r Request) error {
	for current := (*coordinationv1.Lease)(nil); ; {
		next := cmp.Or(current, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: l.name}})
		metav1.SetMetaDataLabel(&next.ObjectMeta, object.FormatKey, "1")
		next.Spec = coordinationv1.LeaseSpec{
			HolderIdentity:       &l.identity,
			LeaseDurationSeconds: new(int32(duration.Seconds())),
			AcquireTime:          new(metav1.NowMicro()),
		}
		// The server calls an update without a resource version invalid if the Lease exists.
		err := l.write(ctx, next)
		exists := apierrors.IsAlreadyExists(err) ||
			(apierrors.IsInvalid(err) && strings.Contains(err.Error(), "resourceVersion"))
		if !exists && !apierrors.IsConflict(err) {
			return err
		}
		if current, err = l.awaitVacancy(ctx, r); err != nil {
			return err
		}
	}
}

// awaitVacancy returns the Lease once it may be taken: nil if it has been deleted.
func (l *Lease) awaitVacancy(ctx context.Context, r Request) (vacant *coordinationv1.Lease, err error) {
	var holder string
	err = observe(ctx, l.client, l.name, func(current *coordinationv1.Lease, silent, _ bool) bool {
		if vacant = current; current == nil || HolderOf(current) == "" || HolderOf(current) == l.identity {
			return true
		}
		if holder != HolderOf(current) {
			holder = HolderOf(current)
			progress.Waiting(ctx, "the lock held by %s", holder)
		}
		if r.HasEnded != nil {
			return r.HasEnded(ctx, current, silent)
		}
		if silent {
			progress.Note(ctx, "taking over the lock of %s, which has stopped renewing it", holder)
		}
		return silent
	})
	if err != nil && holder != "" {
		err = fmt.Errorf("%w waiting for the lock held by %s", err, holder)
	}
	return vacant, err
}

// observe calls see with a Lease, or nil, until it returns true. renewed says that it has changed since the first call.
func observe(
	ctx context.Context,
	client coordination.LeaseInterface,
	name string,
	see func(current *coordinationv1.Lease, silent, renewed bool) bool,
) error {
	var version string
	var silence time.Duration
	var renewed bool
	for ; ; silence += lookInterval {
		current, err := client.Get(ctx, name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			current = nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return err
		case current.ResourceVersion != version:
			version, silence, renewed = current.ResourceVersion, 0, version != ""
		}
		// The Lease's own time can shorten the wait only if it has not been seen to change.
		silent := current != nil && (silence >= duration || (silence >= leastWait && !renewed && HasExpired(current)))
		if see(current, silent, renewed) {
			return nil
		}
		if err := retry.Pause(ctx, lookInterval); err != nil {
			return err
		}
	}
}

// HasExpired reports whether a Lease has not been renewed lately, by this machine's clock.
func HasExpired(lease *coordinationv1.Lease) bool {
	return lease.Spec.RenewTime == nil || time.Since(lease.Spec.RenewTime.Time) > duration
}

// Package lease lets one run at a time write to a component, and frees the component when that run dies.
package lease

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
)

const (
	// duration is how long a Lease outlives its holder.
	duration      = 12 * time.Second
	renewInterval = 2 * time.Second
	// releaseTimeout keeps an interrupt prompt. A Lease that is left behind expires.
	releaseTimeout = 3 * time.Second
)

// Key names the Lease of a component.
type Key struct {
	Namespace string
	// Name is the component, such as "release.web".
	Name string
}

func (k Key) objectName() string { return kube.FieldManager + "." + k.Name }

// holder is one run's claim on a Lease.
type holder struct {
	cluster  *kube.Cluster
	client   coordination.LeaseInterface
	key      Key
	identity string
	// held is the Lease as last written.
	held *coordinationv1.Lease
}

// Acquire waits for the Lease and renews it until release is called. It calls
// lost if it sees another holder, but not merely because the API server is
// away. Without the permission, it warns and holds nothing.
func Acquire(ctx context.Context, cluster *kube.Cluster, key Key, lost func(error)) (release func(), err error) {
	host, _ := os.Hostname()
	h := &holder{
		cluster:  cluster,
		client:   cluster.Typed.CoordinationV1().Leases(key.Namespace),
		key:      key,
		identity: fmt.Sprintf("%s, process %d (%s)", host, os.Getpid(), rand.Text()[:6]),
	}
	detached := context.WithoutCancel(ctx)
	switch err := h.acquire(ctx); {
	case apierrors.IsNotFound(err), apierrors.HasStatusCause(err, "NamespaceTerminating"):
		return func() {}, nil // The namespace is gone, and the component with it.
	case apierrors.IsForbidden(err):
		progress.Warn(ctx, "going on without a lock against other runs, for lack of permission for Leases in namespace %s", key.Namespace)
		return func() {}, nil
	case err != nil:
		h.release(detached) // A write may have landed although its reply was not awaited.
		return nil, err
	}

	renewing, stop := context.WithCancel(progress.Muted(detached))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		h.keepRenewing(renewing, lost)
	}()
	return func() {
		stop()
		<-stopped
		h.release(detached)
	}, nil
}

// take writes our claim over current, or creates the Lease if current is nil.
func (h *holder) take(ctx context.Context, current *coordinationv1.Lease) error {
	now := metav1.NowMicro()
	claim := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: h.key.objectName(), Labels: map[string]string{object.FormatKey: "1"}},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &h.identity, LeaseDurationSeconds: new(int32(duration.Seconds())), AcquireTime: &now, RenewTime: &now},
	}
	var err error
	if current == nil {
		claim, err = h.client.Create(ctx, claim, metav1.CreateOptions{})
	} else {
		claim.ResourceVersion = current.ResourceVersion
		if h.owns(current) {
			claim.Spec.AcquireTime = current.Spec.AcquireTime
		}
		claim, err = h.client.Update(ctx, claim, metav1.UpdateOptions{})
	}
	if err != nil {
		return err
	}
	// After a lost reply, the answer to a create can be a rival's Lease of the same second.
	if !h.owns(claim) {
		return apierrors.NewAlreadyExists(coordinationv1.Resource("leases"), claim.Name)
	}
	h.held = claim
	return nil
}

func (h *holder) owns(lease *coordinationv1.Lease) bool { return holderOf(lease) == h.identity }

func holderOf(lease *coordinationv1.Lease) string { return ptr.Deref(lease.Spec.HolderIdentity, "") }

func (h *holder) keepRenewing(ctx context.Context, lost func(error)) {
	for ticks := time.Tick(renewInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if h.take(ctx, h.held) == nil {
			continue
		}
		// A renewal that fails is tried again at the next tick.
		switch current, err := h.client.Get(ctx, h.key.objectName(), metav1.GetOptions{}); {
		case apierrors.IsNotFound(err):
			_ = h.take(ctx, nil)
		case err != nil:
		case h.owns(current) || holderOf(current) == "":
			_ = h.take(ctx, current)
		default:
			lost(fmt.Errorf("stopped, because %s has taken over the lock", holderOf(current)))
			return
		}
	}
}

func (h *holder) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	remove := func(lease *coordinationv1.Lease) error {
		return h.client.Delete(ctx, lease.Name, *metav1.NewRVDeletionPrecondition(lease.ResourceVersion))
	}
	if h.held != nil && !apierrors.IsConflict(remove(h.held)) {
		return
	}
	if current, err := h.client.Get(ctx, h.key.objectName(), metav1.GetOptions{}); err == nil && h.owns(current) {
		_ = remove(current)
	}
}

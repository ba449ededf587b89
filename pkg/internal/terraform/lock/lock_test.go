package lock

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
)

func heldBy(holder string) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			ResourceVersion: "1",
			Namespace:       "infra",
			Name:            Name("net"),
			Annotations:     map[string]string{unsavedAnnotation: holder},
		},
		Spec: coordinationv1.LeaseSpec{HolderIdentity: &holder, RenewTime: new(metav1.NowMicro())},
	}
}

// newClient returns a stand-in that treats Leases as the API server does: an update is conditional, and can create one.
func newClient(objects ...runtime.Object) *fake.Clientset {
	client := fake.NewClientset(objects...)
	client.PrependReactor("update", "leases", func(action clienttesting.Action) (bool, runtime.Object, error) {
		next := action.(clienttesting.UpdateAction).GetObject().(*coordinationv1.Lease).DeepCopy()
		next.Namespace = action.GetNamespace()
		asked := next.ResourceVersion
		next.ResourceVersion += "+"
		stored, err := client.Tracker().Get(action.GetResource(), next.Namespace, next.Name)
		switch {
		case err != nil:
			return true, next, client.Tracker().Create(action.GetResource(), next, next.Namespace)
		case stored.(*coordinationv1.Lease).ResourceVersion != asked:
			return true, nil, apierrors.NewConflict(action.GetResource().GroupResource(), next.Name,
				errors.New("it has been modified"))
		default:
			return true, next, client.Tracker().Update(action.GetResource(), next, next.Namespace)
		}
	})
	return client
}

func TestWhoseLockIsTakenOver(t *testing.T) {
	for name, test := range map[string]struct {
		holder       string
		phase        corev1.PodPhase
		force, taken bool
	}{
		"a running pod, however silent": {holder: "pod/a", phase: corev1.PodRunning},
		"a silent pod, by force":        {holder: "pod/a", phase: corev1.PodRunning, force: true, taken: true},
		"a failed pod":                  {holder: "pod/a", phase: corev1.PodFailed, taken: true},
		"a deleted pod":                 {holder: "pod/gone", taken: true},
		"a silent process":              {holder: "process 1", taken: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pod := &corev1.Pod{
					ObjectMeta: metav1.ObjectMeta{Namespace: "infra", Name: "a"},
					Status:     corev1.PodStatus{Phase: test.phase},
				}
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				_, lock, err := Acquire(ctx,
					Request{Client: newClient(pod, heldBy(test.holder)), Namespace: "infra", State: "net", Force: test.force})
				if !test.taken {
					require.ErrorContains(t, err, "the lock held by "+test.holder)
					return
				}
				require.NoError(t, err)
				assert.Equal(t, test.holder, lock.Unsaved)
				lock.Release(ctx)
			})
		})
	}
}

func TestARunThatLosesItsLockStopsAndCannotStartOnChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := newClient()
		held, lock, err := Acquire(t.Context(), Request{Client: client, Namespace: "infra", State: "net"})
		require.NoError(t, err)
		require.NoError(t,
			client.Tracker().Update(coordinationv1.SchemeGroupVersion.WithResource("leases"), heldBy("other"), "infra"))

		require.ErrorIs(t, lock.MarkUnsaved(t.Context()), lease.ErrLost)
		<-held.Done()
		require.ErrorIs(t, context.Cause(held), lease.ErrLost)
		lock.Release(t.Context())
		status, err := Peek(t.Context(), client, "infra", "net")
		require.NoError(t, err)
		assert.Equal(t, "other", status.Holder)
	})
}

package lock

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
)

func heldBy(holder string) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: "infra", Name: Name("net"), Annotations: map[string]string{unsavedAnnotation: holder}},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &holder, RenewTime: new(metav1.NowMicro())},
	}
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
				pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "infra", Name: "a"}, Status: corev1.PodStatus{Phase: test.phase}}
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				_, lock, err := Acquire(ctx, Request{Client: fake.NewClientset(pod, heldBy(test.holder)), Namespace: "infra", State: "net", Force: test.force})
				if !test.taken {
					require.ErrorContains(t, err, "while "+test.holder+" held it")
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
		client := fake.NewClientset()
		held, lock, err := Acquire(t.Context(), Request{Client: client, Namespace: "infra", State: "net"})
		require.NoError(t, err)
		_, err = client.CoordinationV1().Leases("infra").Update(t.Context(), heldBy("other"), metav1.UpdateOptions{})
		require.NoError(t, err)

		require.ErrorIs(t, lock.MarkUnsaved(t.Context()), ErrLost)
		<-held.Done()
		require.ErrorIs(t, context.Cause(held), ErrLost)
		lock.Release(t.Context())
		status, err := Peek(t.Context(), client, "infra", "net")
		require.NoError(t, err)
		assert.Equal(t, "other", status.Holder)
	})
}

// Package lock admits one run per Terraform state, and remembers a run that
// may have changed more than it saved.
package lock

import (
	"context"
	"fmt"
	"strings"
	"sync"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

const (
	// unsavedAnnotation names a run from before its first change until after its last save.
	unsavedAnnotation = object.Prefix + "unsaved-changes"
	podPrefix         = "pod/"
)

// Name returns the name of a state's Lease.
func Name(state string) string { return state + "-lock" }

// Lock is a state's Lease, which this process holds.
type Lock struct {
	*lease.Lease
	// Unsaved names the earlier run, if any, that ended before it had saved all its changes.
	Unsaved string
}

// Request says who wants which lock.
type Request struct {
	Client           kubernetes.Interface
	Namespace, State string
	// Pod is the name of the pod that asks, if one does.
	Pod string
	// Force takes the lock from a pod that has stopped renewing the Lease, though it has not been seen to end.
	Force bool
}

// Acquire waits for the lock. The returned context ends if the lock is lost.
// The lock outlives ctx, since an interrupted run still has to save.
func Acquire(ctx context.Context, r Request) (context.Context, *Lock, error) {
	held, lose := context.WithCancelCause(ctx)
	request := lease.Request{Client: r.Client.CoordinationV1().Leases(r.Namespace), Name: Name(r.State), OnLost: lose}
	if r.Pod != "" {
		request.Identity = podPrefix + r.Pod
	}
	var warning sync.Once
	request.HasEnded = func(ctx context.Context, current *coordinationv1.Lease, silent bool) bool {
		holder := lease.HolderOf(current)
		ended := hasEnded(ctx, r, holder, silent || (r.Force && lease.HasExpired(current)))
		if silent && !ended {
			warning.Do(func() {
				progress.Warn(ctx, "%s holds the state but has stopped renewing the Lease; if it is gone for good, pass --unlock",
					holder)
			})
		}
		return ended
	}
	taken, notes, err := lease.Acquire(ctx, request)
	if err != nil {
		lose(err)
		return nil, nil, fmt.Errorf("taking the state's lock, lease/%s: %w", request.Name, err)
	}
	return held, &Lock{Lease: taken, Unsaved: notes[unsavedAnnotation]}, nil
}

// MarkUnsaved must succeed before Terraform may change anything.
func (l *Lock) MarkUnsaved(ctx context.Context) error {
	return l.Annotate(ctx, unsavedAnnotation, l.Identity())
}

// MarkSaved records that the stored state is complete.
func (l *Lock) MarkSaved(ctx context.Context) error { return l.Annotate(ctx, unsavedAnnotation, "") }

// Status is what a Lease says.
type Status struct {
	Holder string
	// Unsaved names the run whose changes the stored state may lack. That is in order while it is the Holder.
	Unsaved string
	// Silent means that the holder has not renewed lately, by this machine's clock.
	Silent bool
}

// Peek returns a lock's status without taking it. A holder whose pod has ended counts as none.
func Peek(ctx context.Context, client kubernetes.Interface, namespace, state string) (Status, error) {
	current, err := client.CoordinationV1().Leases(namespace).Get(ctx, Name(state), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return Status{}, nil
	} else if err != nil {
		return Status{}, fmt.Errorf("reading the state's lock: %w", err)
	}
	status := Status{
		Holder:  lease.HolderOf(current),
		Unsaved: current.Annotations[unsavedAnnotation],
		Silent:  lease.HasExpired(current),
	}
	if hasEnded(ctx, Request{Client: client, Namespace: namespace}, status.Holder, status.Silent) {
		status.Holder = ""
	}
	return status, nil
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
	return apierrors.IsNotFound(err) ||
		err == nil && (pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed)
}

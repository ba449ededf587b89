package workflow

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// fileLock is the Lease that a run of a file holds from its first write to its end. One that writes nothing takes none.
type fileLock struct {
	mutex sync.Mutex
	// ctx is the whole run's, since the Lease outlasts the step that first needs it.
	ctx   context.Context
	stop  context.CancelCauseFunc
	taken bool
	err   error
	held  atomic.Pointer[lease.Lease]
}

func (w *Workflow) lockKey() lease.Key {
	return lease.Key{Namespace: w.file.RecordNamespace, Name: "file." + w.file.Name}
}

// fence returns the context for a run, which ends if the run loses its Lease, and the function that releases that.
func (w *Workflow) fence(ctx context.Context) (context.Context, func()) {
	l := &w.lock
	ctx, l.stop = context.WithCancelCause(ctx)
	l.ctx = kube.WithFence(ctx, func(ctx context.Context) error { return l.held.Load().Check(ctx) })
	return l.ctx, func() {
		if !l.taken && w.keepsRecord() && ctx.Err() == nil {
			w.lockKey().ClearIfDead(ctx, w.runner.Cluster)
		}
		l.held.Load().Release(ctx)
		l.stop(nil)
	}
}

func (w *Workflow) keepsRecord() bool { return !w.NoRecord && !w.runner.DryRun() }

// acquire takes the file's Lease unless the run has it, and reads the record again. That has no timeout:
// the holder has its own.
func (w *Workflow) acquire(owned *record) error {
	l := &w.lock
	if !w.keepsRecord() {
		return nil
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !l.taken {
		l.taken, l.err = true, w.takeLease(l.ctx, owned)
	}
	return l.err
}

func (w *Workflow) takeLease(ctx context.Context, owned *record) error {
	if owned.stored == nil {
		if err := w.createRecordNamespace(ctx); err != nil {
			return err
		}
	}
	held, err := w.lockKey().Acquire(ctx, w.runner.Cluster, w.lock.stop)
	if err != nil {
		return err
	}
	w.lock.held.Store(held)
	owned.mutex.Lock()
	defer owned.mutex.Unlock()
	before := owned.Steps
	if err := w.refresh(ctx, owned); err != nil {
		return err
	}
	now := owned.places()
	for _, e := range before {
		if _, recorded := now[e.Owner]; !recorded && w.hasFound(e) {
			return fmt.Errorf("another run has removed the step %s since this one found it in place; run this again",
				e.Step.Name)
		}
	}
	return nil
}

// hasFound reports whether an entry's step has ended in this run, which has so far written nothing.
func (w *Workflow) hasFound(e entry) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	s := w.byKey[e.Step.Name]
	return w.owners[e.Owner] == e.Step.Name && s.result != nil && s.result.Action == report.Unchanged
}

// lacksRecordNamespace is false for a user who may not read it, and may still have rights in it.
func (w *Workflow) lacksRecordNamespace(ctx context.Context) bool {
	_, err := w.runner.Cluster.Typed.CoreV1().Namespaces().Get(ctx, w.file.RecordNamespace, metav1.GetOptions{})
	return apierrors.IsNotFound(err)
}

// announceRecordNamespace has a preview list the one write of an apply that belongs to no step.
func (w *Workflow) announceRecordNamespace(ctx context.Context, owned *record) {
	if w.runner.DryRun() && !w.NoRecord && owned.stored == nil && len(w.running()) > 0 && w.lacksRecordNamespace(ctx) {
		namespace := object.Ref{Kind: object.Namespace, Name: w.file.RecordNamespace}
		w.session.Report.Changes = []report.Change{namespace.Change(report.Created)}
	}
}

func (w *Workflow) createRecordNamespace(ctx context.Context) error {
	if !w.lacksRecordNamespace(ctx) {
		return nil
	}
	namespaces := w.runner.Cluster.Typed.CoreV1().Namespaces()
	namespace := &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{
			Name:        w.file.RecordNamespace,
			Annotations: map[string]string{engine.CreatedBy: recordOwner},
		},
	}
	if _, err := namespaces.Create(ctx, namespace, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("creating the namespace of the file's record: %w", err)
	}
	return nil
}

package engine

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// CreatedBy is the annotation on a namespace that a step created. Its value is that step's Owner.
const CreatedBy = object.Prefix + "created-by"

// Options are the choices that hold for a whole run.
type Options struct {
	Mode

	// Force overrides a component's refusals.
	Force bool
	// Unlock overrides what another tool, or a killed run, has left in the way.
	Unlock        bool
	AllowDataLoss bool
	// FailFast, unless 0, ends a wait once a pod has been failing for that long.
	FailFast time.Duration
	// Atomic has each step remember what it takes to undo its writes.
	Atomic bool
	// StrictValues makes it an error that one of a release's values has no effect.
	StrictValues bool
	// HideNotes leaves a chart's notes out of the progress. They stay in its outputs.
	HideNotes bool
	// FullDiffs gives a new CRD a diff too.
	FullDiffs bool
	// Offline is what Render assumes of the cluster.
	Offline kube.Offline
	// ForAllSteps wins over the steps' own settings.
	ForAllSteps Waiting
}

// Waiting holds a step's wait and timeout. Either may be nil.
type Waiting struct {
	Wait    *bool
	Timeout *spec.Duration
}

// Env is what a Component works with.
type Env struct {
	Options

	Cluster *kube.Cluster
	Waiter  await.Waiter
	// Secrets masks what it is told in everything that the run prints.
	Secrets *redact.Redactor
	// Owner identifies the component among all in the cluster: "release/shop/web".
	Owner string
	// Others knows what other components have and want. It may be nil.
	Others remove.Others
	// Wait says whether Execute waits for readiness.
	Wait bool
	// Timeout is the step's, or 0 for none.
	Timeout time.Duration
	// MayNotHaveStarted says that a removal must leave a component alone which only others have written.
	MayNotHaveStarted bool
	// IsReviewed says that the run saves its plan, or follows a saved one.
	IsReviewed bool
	// Resolved, if set, is the version to load in place of the newest that fits.
	Resolved string
	// Mirrors says where the step's images are to be pulled from.
	Mirrors images.Mirrors

	pruning, protected, changesPending bool
	ignore                             func(object.Ref) []string
	recreates                          func(object.Ref) bool
	mayDelete                          func([]object.Ref) error
	placeholder                        string
	// untimed ends with an interrupt or the loss of the Lease, but not with the timeout.
	untimed context.Context
}

// Writer returns the writer for the step's objects.
func (e *Env) Writer() apply.Writer {
	return apply.Writer{
		Waiter:         e.Waiter,
		Manager:        kube.FieldManager,
		Ignore:         e.ignore,
		ReadOnly:       e.DryRun(),
		Placeholder:    e.placeholder,
		ChangesPending: e.changesPending || e.Mode == PreviewLater,
	}
}

// WithChangesPending returns the Env for previewing objects that come after other writes of the same step.
func (e *Env) WithChangesPending() *Env {
	later := *e
	later.changesPending = true
	return &later
}

// Guard returns the guard for the step's deletions.
func (e *Env) Guard() remove.Guard {
	return remove.Guard{
		Writer:        e.Writer(),
		Owner:         e.Owner,
		Others:        e.Others,
		AllowDataLoss: e.AllowDataLoss,
		Pruning:       e.pruning,
		MayDelete:     e.mayDelete,
	}
}

// PruningGuard returns the guard for the objects that leave a component which stays.
func (e *Env) PruningGuard() remove.Guard {
	guard := e.Guard()
	guard.Pruning, guard.Protected = true, e.protected
	return guard
}

// Recreation returns the step's apply.Writer.Recreation. history is remove.Guard.History.
func (e *Env) Recreation(history func(*object.Object) remove.History) *apply.Recreation {
	if e.recreates == nil {
		return nil
	}
	guard := e.PruningGuard()
	guard.History = history
	return &apply.Recreation{Allows: e.recreates, Guard: guard, MayGoFirst: e.Mode == PreviewLater}
}

// Sources returns where each of the live objects, which the step wants and does not have, comes from.
func (e *Env) Sources(ctx context.Context, live []*object.Object) ([]remove.Source, error) {
	if e.Others == nil || len(live) == 0 {
		return make([]remove.Source, len(live)), nil
	}
	return e.Others.Sources(ctx, e.Owner, live)
}

// FreshTimeout returns a context with the step's whole timeout ahead of it, as a rollback needs.
func (e *Env) FreshTimeout() (context.Context, context.CancelFunc) {
	if e.Timeout == 0 {
		return context.WithCancel(e.untimed)
	}
	return context.WithTimeoutCause(e.untimed, e.Timeout, fmt.Errorf("timed out after %s", e.Timeout))
}

// MissingNamespace returns the namespace for Plan.Namespace, or nil if it exists.
// It waits for one that is being deleted, so call it before looking at anything in it.
func (e *Env) MissingNamespace(ctx context.Context, name string) (*object.Object, error) {
	live, err := e.Cluster.Get(ctx, object.Ref{Kind: object.Namespace, Name: name})
	switch {
	case apierrors.IsForbidden(err):
		return nil, nil // Whoever may not read it may still have rights in it.
	case err != nil:
		return nil, err
	case live != nil && live.GetDeletionTimestamp() == nil:
		return nil, nil
	case live != nil && !e.DryRun():
		if err := e.Waiter.Gone(ctx, []*object.Object{live}); err != nil {
			return nil, err
		}
	}
	return e.NewNamespace(name), nil
}

// NewNamespace returns a namespace that is marked as created by this step.
func (e *Env) NewNamespace(name string) *object.Object {
	namespace := object.From(&corev1.Namespace{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: object.Namespace},
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{CreatedBy: e.Owner}},
	})
	delete(namespace.Object, "spec")
	return namespace
}

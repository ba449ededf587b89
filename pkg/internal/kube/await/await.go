// Package await waits for objects by watching them, and says why they take so long.
package await

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/diagnose"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Waiter waits on behalf of one step, until its context ends. A wait that fails returns a *diagnose.Error.
type Waiter struct {
	Cluster *kube.Cluster
	// FailFast, unless 0, ends a wait once a pod has been failing for that long.
	FailFast time.Duration
	// Exempt, if set, names the objects whose readiness does not count.
	Exempt func(object.Ref) bool
}

// Goal is an object and the rule that it must come to meet.
type Goal struct {
	// Object is the last known state. One without a UID merely names the object.
	Object *object.Object
	Rule   ready.Rule
}

// Ready waits until the objects, as last read or written, are in working order.
func (w Waiter) Ready(ctx context.Context, objects []*object.Object) error {
	return w.Until(ctx, w.readiness(ctx, objects)...)
}

// Gone waits until the deleted objects have disappeared.
func (w Waiter) Gone(ctx context.Context, objects []*object.Object) error {
	// Most objects go at once, and each that is watched takes two requests.
	if len(objects) >= kube.ManyObjects {
		left, err := w.Cluster.Existing(ctx, object.RefsOf(objects))
		if err != nil {
			return err
		}
		byRef := object.ByRef(left)
		objects = slices.DeleteFunc(slices.Clone(objects), func(obj *object.Object) bool {
			return byRef[object.RefOf(obj)] == nil
		})
	}
	goals := make([]Goal, len(objects))
	for i, obj := range objects {
		goals[i] = Goal{Object: object.Named(object.RefOf(obj), obj.GroupVersionKind().Version), Rule: ready.Gone(obj)}
	}
	return w.Until(ctx, goals...)
}

// AllReady reports whether Ready would return at once.
func (w Waiter) AllReady(ctx context.Context, objects []*object.Object) bool {
	return len(unmet(ctx, w.readiness(ctx, objects))) == 0
}

// Problems returns the diagnosis that Ready would give if it timed out now: none if all is ready.
func (w Waiter) Problems(ctx context.Context, objects []*object.Object) []report.Problem {
	return w.diagnose(ctx, unmet(ctx, w.readiness(ctx, objects)))
}

func (w Waiter) readiness(ctx context.Context, objects []*object.Object) []Goal {
	var goals []Goal
	for _, obj := range objects {
		switch ref := object.RefOf(obj); {
		case w.Exempt != nil && w.Exempt(ref):
		case object.KindOf(obj) == object.Job:
			goals = append(goals, Goal{Object: obj, Rule: ready.Finishes(obj)})
		case w.awaitsConsumer(ctx, obj):
			progress.Warn(ctx, "%s: its StorageClass binds it only once a pod uses it", ref)
		default:
			goals = append(goals, Goal{Object: obj, Rule: ready.Judge})
		}
	}
	return goals
}

// awaitsConsumer reports whether obj is a claim that its class binds only once a pod needs it.
func (w Waiter) awaitsConsumer(ctx context.Context, obj *object.Object) bool {
	name := object.String(obj, "spec", "storageClassName")
	if object.KindOf(obj) != object.PersistentVolumeClaim || name == "" ||
		object.String(obj, "status", "phase") == string(corev1.ClaimBound) {
		return false
	}
	class, err := w.Cluster.Typed.StorageV1().StorageClasses().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		// A user who may not read the class still learns of an unbound claim from the pod that needs it.
		return !kube.IsAbsent(err)
	}
	return class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
}

// diagnose reads the surroundings of the unmet goals afresh, and explains each.
func (w Waiter) diagnose(ctx context.Context, pending []*pendingGoal) []report.Problem {
	related := map[string]diagnose.Related{"": nil}
	var findings []diagnose.Finding
	for _, goal := range pending {
		namespace := goal.Object.GetNamespace()
		if _, read := related[namespace]; !read {
			related[namespace] = diagnose.ListRelated(ctx, w.Cluster, namespace)
		}
		found := diagnose.Explain(goal.Object, goal.verdict, related[namespace])
		if len(found) == 0 {
			found = append(found, diagnose.Describe(goal.Object, goal.verdict, related[namespace]))
		}
		findings = append(findings, found...)
	}
	return diagnose.Conclude(ctx, w.Cluster, findings)
}

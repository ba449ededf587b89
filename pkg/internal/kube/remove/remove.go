// Package remove is the one way in which objects are deleted, whether by a
// prune, an upgrade, a rollback or an uninstall. It spares what holds others' data.
package remove

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Guard decides what may be deleted.
type Guard struct {
	Waiter        await.Waiter
	AllowDataLoss bool
	// Pruning says that the component stays, so that its claims must too.
	Pruning bool
	// Recreating says that the objects are made again at once, so that a policy to keep them is no obstacle.
	Recreating bool
	// Spare, if set, returns a further reason to keep an object, or "".
	Spare func(*object.Object) string
	// Disposable, if set, names further objects that are no reason to keep their namespace or CRD.
	Disposable func(kind string, obj metav1.Object) bool
}

// Removal is a set of objects that have passed the Guard, and those that have not.
type Removal struct {
	Objects []*object.Object
	Kept    []report.Kept

	waiter await.Waiter
}

// Plan sorts live objects into those to delete and those to keep.
func (g Guard) Plan(ctx context.Context, doomed []*object.Object) (*Removal, error) {
	removal := &Removal{waiter: g.Waiter}
	doomed = slices.Clone(doomed)
	// Aggregated ClusterRoles go before the roles that they draw on.
	doomed = append(slices.DeleteFunc(slices.Clone(doomed), isAggregated), slices.DeleteFunc(doomed, isNotAggregated)...)
	object.SortForInstall(doomed)
	// Containers come last, so that they are judged knowing what in them is kept.
	for _, obj := range slices.Backward(doomed) {
		reason, err := g.reasonToKeep(ctx, obj, removal.Objects)
		switch {
		case err != nil:
			return nil, err
		case reason != "":
			removal.Kept = append(removal.Kept, object.RefOf(obj).Kept(reason))
		default:
			removal.Objects = append(removal.Objects, obj)
		}
	}
	return removal, nil
}

// Take moves the objects of a kind into a Removal of their own, for a component that needs an order of its own.
func (r *Removal) Take(kind string) *Removal {
	taken := &Removal{waiter: r.waiter}
	var rest []*object.Object
	for _, obj := range r.Objects {
		if object.KindOf(obj) == kind {
			taken.Objects = append(taken.Objects, obj)
		} else {
			rest = append(rest, obj)
		}
	}
	r.Objects = rest
	return taken
}

// Changes returns the deletions, for a preview.
func (r *Removal) Changes() []apply.Change {
	changes := make([]apply.Change, len(r.Objects))
	for i, obj := range r.Objects {
		changes[i] = apply.Change{Before: obj}
	}
	return changes
}

// Execute deletes the objects and reports the kept ones. With wait, custom
// resources are gone before their controllers go, and those before CRDs and namespaces.
func (r *Removal) Execute(ctx context.Context, wait bool) error {
	for _, kept := range r.Kept {
		progress.Kept(ctx, kept)
	}
	aggregated := slices.DeleteFunc(slices.Clone(r.Objects), isNotAggregated)
	for _, stage := range object.Runs(r.Objects, stageOf) {
		deleted, err := parallel.Map(stage, func(obj *object.Object) (bool, error) { return r.delete(ctx, obj) })
		for i, obj := range stage {
			if deleted[i] {
				progress.Changed(ctx, object.RefOf(obj).Change(report.Deleted))
			}
		}
		if err == nil && wait {
			err = r.waiter.Gone(ctx, stage)
		}
		if err != nil {
			return err
		}
	}
	if slices.ContainsFunc(r.Objects, func(obj *object.Object) bool { return object.KindOf(obj) == object.CRD }) {
		r.waiter.Cluster.ForgetAPIs()
	}
	return r.deleteRecreatedRoles(ctx, aggregated)
}

func stageOf(obj *object.Object) string {
	switch kind := object.KindOf(obj); {
	case object.IsCustom(obj):
		return "custom"
	case isAggregated(obj):
		return "aggregated"
	case kind == object.CRD, kind == object.Namespace:
		return kind
	default:
		return "built-in"
	}
}

func (r *Removal) delete(ctx context.Context, obj *object.Object) (deleted bool, err error) {
	client, err := r.waiter.Cluster.Client(ctx, obj.GroupVersionKind(), obj.GetNamespace())
	if err == nil {
		// The precondition spares an object that has been made anew since it was judged.
		options := metav1.NewPreconditionDeleteOptions(string(obj.GetUID()))
		options.PropagationPolicy = new(metav1.DeletePropagationBackground)
		err = client.Delete(ctx, obj.GetName(), *options)
	}
	if err != nil && !kube.IsAbsent(err) && !apierrors.IsConflict(err) {
		return false, fmt.Errorf("deleting %s: %w", object.RefOf(obj), err)
	}
	return true, nil
}

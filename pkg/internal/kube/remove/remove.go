// Package remove is the one way in which objects are deleted, whether by a
// prune, an upgrade, a rollback or an uninstall. Its Guard holds the rule that
// a run deletes only what it made and nothing still wants, directly or by cascade.
package remove

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Removal is what the Guard has decided.
type Removal struct {
	// Objects are to be deleted.
	Objects []*object.Object
	Kept    []report.Kept
	// Postponed holds the objects that stay the component's for now, so that a later run decides again.
	Postponed []Postponed

	// lost holds others' objects that go with the Objects, as --allow-data-loss lets them.
	lost []*object.Object
	// staying names all objects that are not deleted, and edits are the writes to some of them.
	staying   sets.Set[object.Ref]
	edits     []*apply.Edit
	writer    apply.Writer
	mayDelete func([]object.Ref) error
	// blocked is why the first object was postponed.
	blocked string
}

// Postponed is an object whose deletion waits. If Unconfirmed, it waits for the user's consent too.
type Postponed struct {
	object.Ref
	Unconfirmed bool
}

// keep notes an object that stays. An empty reason is not worth a line.
func (r *Removal) keep(obj *object.Object, reason string) {
	if r.staying == nil {
		r.staying = sets.New[object.Ref]()
	}
	if r.staying.Insert(object.RefOf(obj)); reason != "" {
		r.Kept = append(r.Kept, object.RefOf(obj).Kept(reason))
	}
}

func (r *Removal) postpone(obj *object.Object, unconfirmed bool, reason string, worthALine bool) {
	r.Postponed = append(r.Postponed, Postponed{object.RefOf(obj), unconfirmed})
	r.blocked = cmp.Or(r.blocked, fmt.Sprintf("%s stays, since %s", object.RefOf(obj), reason))
	if !worthALine {
		reason = ""
	}
	r.keep(obj, reason)
}

// Blocked returns why the component cannot be removed as a whole yet, or "".
func (r *Removal) Blocked() string { return r.blocked }

// Take moves the objects of a kind into a Removal of their own, for a component that needs an order of its own.
func (r *Removal) Take(kind string) *Removal {
	taken := &Removal{writer: r.writer, mayDelete: r.mayDelete}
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

// Changes returns the deletions, what of others' goes with them, and the other writes, for a preview.
func (r *Removal) Changes() []apply.Change {
	changes, listed := apply.Changes(r.edits), sets.New[object.Ref]()
	for _, obj := range slices.Concat(r.Objects, r.lost) {
		if ref := object.RefOf(obj); !listed.Has(ref) {
			changes, listed = append(changes, apply.Change{Before: obj}), listed.Insert(ref)
		}
	}
	return changes
}

// Execute deletes the objects and reports the kept ones. With wait, custom
// resources are gone before their controllers go, and those before CRDs and namespaces.
func (r *Removal) Execute(ctx context.Context, wait bool) error {
	if r.mayDelete != nil {
		if err := r.mayDelete(object.RefsOf(slices.Concat(r.Objects, r.lost))); err != nil {
			return err
		}
	}
	for _, kept := range r.Kept {
		progress.Kept(ctx, kept)
	}
	if err := r.writer.Apply(ctx, r.edits); err != nil {
		return err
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
			err = r.writer.Waiter.Gone(ctx, stage)
		}
		if err != nil {
			return err
		}
	}
	if slices.ContainsFunc(r.Objects, func(obj *object.Object) bool { return object.KindOf(obj) == object.CRD }) {
		r.writer.Waiter.Cluster.ForgetAPIs()
	}
	return r.deleteRecreatedRoles(ctx, aggregated)
}

// WarnOfFinalizers is for a Removal that has been executed without waiting. It names the objects that are still held.
func (r *Removal) WarnOfFinalizers(ctx context.Context) error {
	held := slices.DeleteFunc(
		slices.Clone(r.Objects),
		func(obj *object.Object) bool { return len(obj.GetFinalizers()) == 0 },
	)
	left, err := r.writer.Waiter.Cluster.Existing(ctx, object.RefsOf(held))
	for _, obj := range left {
		if obj.GetDeletionTimestamp() != nil {
			progress.Warn(ctx, "%s has been deleted, but stays until its finalizers are done: %s", object.RefOf(obj),
				strings.Join(obj.GetFinalizers(), ", "))
		}
	}
	return err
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
	err = deleteOne(ctx, r.writer.Waiter.Cluster, obj, metav1.DeletePropagationBackground)
	return err == nil, err
}

func deleteOne(
	ctx context.Context,
	cluster *kube.Cluster,
	obj *object.Object,
	propagation metav1.DeletionPropagation,
) error {
	client, err := cluster.Client(ctx, obj.GroupVersionKind(), obj.GetNamespace())
	if err == nil {
		// The precondition spares an object that has been made anew since it was judged.
		options := metav1.NewPreconditionDeleteOptions(string(obj.GetUID()))
		options.PropagationPolicy = &propagation
		err = client.Delete(ctx, obj.GetName(), *options)
	}
	if err != nil && !kube.IsAbsent(err) && !apierrors.IsConflict(err) {
		return fmt.Errorf("deleting %s: %w", object.RefOf(obj), err)
	}
	return nil
}

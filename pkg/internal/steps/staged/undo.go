package staged

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// reversal is what it takes to put a Set's objects back as a run has found them.
type reversal struct {
	edits []*apply.Edit
	// created holds the live objects that the run has made.
	created []*object.Object
	// left names the objects that stay as the run has written them.
	left sets.Set[object.Ref]
}

// undo is the plan's engine.Plan.Undo. The inventory lists the old objects and the new ones until it has ended, so that
// any apply can go on from wherever it stops.
func (in *installation) undo(ctx context.Context, env *engine.Env) error {
	if !in.hasBegun {
		return nil
	}
	if err := in.store(ctx, in.widened()); err != nil {
		return err
	}
	back, err := in.planReversal(ctx)
	if err != nil {
		return err
	}
	writer := env.Writer()
	if writer.Recreation = env.Recreation(in.historyOfWanted()); writer.Recreation != nil {
		writer.Recreation.Undoing = true
	}
	// One object that cannot be put back is no reason to leave the others.
	writer = writer.SparingClaims(ctx, back.edits)
	for _, run := range object.Runs(back.edits, func(edit *apply.Edit) string { return object.KindOf(edit.Desired) }) {
		err = errors.Join(err, writer.Apply(ctx, run))
	}
	if err != nil {
		for _, obj := range back.created {
			progress.Kept(ctx, object.RefOf(obj).Kept("what could not be put back may need it"))
		}
		return err
	}
	guard := env.Guard()
	guard.Besides = slices.Concat(in.Inventory.Refs(), back.left.UnsortedList())
	removal, err := guard.Plan(ctx, back.created)
	if err == nil {
		err = removal.Execute(ctx, env.Wait)
	}
	if err != nil {
		return err
	}
	back.left.Insert(object.RefsOf(back.created)...).Delete(object.RefsOf(removal.Objects)...)
	if err := in.restoreInventory(ctx, back.left); err != nil || !env.Wait {
		return err
	}
	return env.Waiter.Ready(ctx, apply.Results(back.edits))
}

func (in *installation) planReversal(ctx context.Context) (*reversal, error) {
	changes := append(apply.Changes(in.edits), in.pruning.Changes()...)
	var objects []*object.Object
	byObject := map[*object.Object]apply.Change{}
	for _, change := range changes {
		obj := cmp.Or(change.Before, change.After)
		objects, byObject[obj] = append(objects, obj), change
	}
	object.SortForInstall(objects)
	live, err := in.env.Cluster.Existing(ctx, object.RefsOf(objects))
	if err != nil {
		return nil, err
	}
	back, liveByRef := &reversal{left: sets.New[object.Ref]()}, object.ByRef(live)
	for _, obj := range objects {
		if err := in.reverse(ctx, back, byObject[obj], liveByRef[object.RefOf(obj)]); err != nil {
			return nil, fmt.Errorf("%s: %w", object.RefOf(obj), err)
		}
	}
	return back, nil
}

// reverse adds one change, which may never have been made, to a reversal. live is nil for an object that is gone.
func (in *installation) reverse(ctx context.Context, back *reversal, change apply.Change, live *object.Object) error {
	obj := cmp.Or(change.Before, change.After)
	ref := object.RefOf(obj)
	manager := cmp.Or(in.wanted.entry(ref).Manager, in.Inventory.ManagerOf(ref))
	var edit *apply.Edit
	if change.Before != nil {
		var err error
		if edit, err = apply.Revert(change, live); edit == nil || err != nil {
			return err
		}
		edit.Manager = manager
	} else if live == nil || (live.GetUID() != obj.GetUID() && !remove.IsManagedBy(live, manager)) {
		return nil
	}

	var reason string
	switch isGone := live == nil || live.GetDeletionTimestamp() != nil; {
	case object.KindOf(obj) == object.CRD && !isGone:
		reason = engine.CRDsStay
	case edit == nil && object.RunsOnce(obj):
		progress.Kept(ctx, ref.Kept(engine.HasRun+"; the object itself is deleted"))
	case edit == nil:
	case object.RunsOnce(obj) && (isGone || change.Recreates):
		reason = "putting the earlier one back would run it again"
	case remove.HoldsData(obj) && (isGone || !reflect.DeepEqual(edit.Desired.Object["spec"], live.Object["spec"])):
		reason = "a volume that has grown or has been deleted cannot be put back"
	case !in.wanted.Owns(ref) && !in.Inventory.Owns(ref):
		reason = "it was deleted with another object, and is not the step's"
	}
	switch {
	case reason != "":
		progress.Kept(ctx, ref.Kept(reason))
		back.left.Insert(ref)
	case edit == nil:
		back.created = append(back.created, live)
	default:
		back.edits = append(back.edits, edit)
	}
	return nil
}

// restoreInventory stores the entries that the run has found. Objects that it has left as it wrote them stay the
// step's, without a digest, since they match neither input for sure.
func (in *installation) restoreInventory(ctx context.Context, left sets.Set[object.Ref]) error {
	restored := in.widened()
	restored.Pending = in.Inventory.Pending
	restored.Entries = slices.DeleteFunc(restored.Entries, func(entry Entry) bool {
		return !in.Inventory.Owns(entry.Ref) && !left.Has(entry.Ref)
	})
	for i, entry := range restored.Entries {
		if !left.Has(entry.Ref) {
			restored.Entries[i] = in.Inventory.entry(entry.Ref)
		} else if in.wanted.Owns(entry.Ref) {
			restored.Entries[i].Digest = ""
		}
	}
	if len(restored.Entries) == 0 {
		return in.Inventory.Delete(ctx, in.env.Cluster, in.Key)
	}
	return in.store(ctx, restored)
}

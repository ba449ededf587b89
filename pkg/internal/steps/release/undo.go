package release

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// undo is the plan's engine.Plan.Undo. It does what an atomic release does after its own failure, but leaves CRDs
// alone.
func (d *deployment) undo(ctx context.Context, env *engine.Env) (err error) {
	d.nameWhatStays(ctx)
	if !d.mayStand {
		return nil
	}
	if d.history.entries, err = d.history.all(ctx); err != nil {
		return err
	}
	switch last := d.history.last().Number; {
	case last < d.target.release.Version:
		return nil
	case last > d.target.release.Version:
		return errNewerRevision
	}

	crds := sets.New[object.Ref]()
	d.env, d.before = env, slices.DeleteFunc(slices.Clone(d.before), func(edit *apply.Edit) bool {
		if object.KindOf(edit.Desired) != object.CRD {
			return false
		}
		if crds.Insert(object.RefOf(edit.Desired)); !edit.Unchanged {
			progress.Kept(ctx, object.RefOf(edit.Desired).Kept(engine.CRDsStay))
		}
		return true
	})
	if d.history.good() == nil {
		return d.undoInstall(ctx)
	}
	good := *d.history.good()
	good.objects = slices.DeleteFunc(slices.Clone(good.objects), func(obj *object.Object) bool {
		return crds.Has(object.RefOf(obj))
	})
	progress.Note(ctx, "rolling back to revision %d", good.release.Version)
	var undoes map[object.Ref]apply.Change
	// After a failed revision, the objects were not the good one's when the run found them.
	if len(d.replaces) == 1 {
		undoes = d.ownChanges()
	}
	if _, err := d.rollBack(ctx, &good, undoes); err != nil {
		return err
	}
	return d.history.trim(ctx, d.spec.MaxHistory)
}

// ownChanges returns what the run has done to the objects that the release had before. It leaves out those that no
// write can put back as they were.
func (d *deployment) ownChanges() map[object.Ref]apply.Change {
	changes := apply.Changes(d.before)
	for _, obj := range d.pruning.Objects {
		changes = append(changes, apply.Change{Before: obj})
	}
	own := map[object.Ref]apply.Change{}
	for _, change := range changes {
		if obj := change.Before; obj != nil && !object.RunsOnce(obj) && !remove.HoldsData(obj) &&
			object.KindOf(obj) != object.CRD {
			own[object.RefOf(obj)] = change
		}
	}
	for _, edit := range d.taken {
		delete(own, object.RefOf(edit.Desired))
	}
	return own
}

// useEarlierStates brings back what no manifest has, such as the data that a controller had put into a Secret.
func (o *rollout) useEarlierStates() error {
	for i, edit := range o.edits {
		if change, undoes := o.undoes[object.RefOf(edit.Desired)]; undoes {
			revert, err := apply.Revert(change, edit.Live)
			if err != nil {
				return err
			}
			o.edits[i] = cmp.Or(revert, &apply.Edit{Desired: edit.Desired, Live: edit.Live, Unchanged: true, Result: edit.Live})
		}
	}
	return nil
}

// revertOwn puts back the objects of earlier installs that have failed. Their revisions are all that will be left.
func (d *deployment) revertOwn(ctx context.Context) error {
	changes := d.ownChanges()
	var objects []*object.Object
	for _, change := range changes {
		objects = append(objects, change.Before)
	}
	object.SortForInstall(objects)
	live, err := d.env.Cluster.Live(ctx, objects)
	if err != nil {
		return err
	}
	var edits []*apply.Edit
	for i, obj := range objects {
		if edit, err := apply.Revert(changes[object.RefOf(obj)], live[i]); err != nil {
			return err
		} else if edit != nil {
			edits = append(edits, edit)
		}
	}
	return d.writer(d.env).SparingClaims(ctx, edits).Apply(ctx, edits)
}

// nameWhatStays reports the writes that are no part of the revision's manifest, and those that no rollback takes back.
func (d *deployment) nameWhatStays(ctx context.Context) {
	for _, change := range apply.Changes(d.first) {
		reason := engine.CRDsStay
		if object.KindOf(change.After) != object.CRD {
			reason = "it is no part of the release's revisions"
		}
		progress.Kept(ctx, object.RefOf(change.After).Kept(reason))
	}
	for _, obj := range d.pruning.Objects {
		if remove.HoldsData(obj) {
			progress.Kept(ctx, object.RefOf(obj).Kept("the data of a volume that has been deleted cannot be put back"))
		}
	}
	for _, change := range apply.Changes(d.before) {
		if change.Before != nil && remove.HoldsData(change.Before) &&
			!reflect.DeepEqual(change.Before.Object["spec"], change.After.Object["spec"]) {
			progress.Kept(ctx, object.RefOf(change.Before).Kept("a volume that has grown cannot be put back"))
		} else if object.RunsOnce(change.After) && (change.Before == nil || change.Recreates) {
			progress.Kept(ctx, object.RefOf(change.After).Kept(engine.HasRun))
		}
	}
	for _, hook := range d.target.release.Hooks {
		if hook.LastRun.Phase == "" || isCRDHook(hook) {
			continue
		}
		// It was parsed when it ran.
		objects, _ := d.placedHookObjects(progress.Muted(ctx), hook, d.target.apis)
		for _, obj := range objects {
			ref := object.RefOf(obj)
			ref.Name = cmp.Or(ref.Name, obj.GetGenerateName()+"*")
			progress.Kept(ctx, ref.Kept("it is a hook that has run"))
		}
	}
}

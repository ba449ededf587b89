package release

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// undo is the plan's engine.Plan.Undo. It does what an atomic release does after its own failure, but leaves CRDs alone.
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
	if _, err := d.rollBack(ctx, &good); err != nil {
		return err
	}
	return d.history.trim(ctx, d.spec.MaxHistory)
}

// nameWhatStays reports the writes that are no part of the revision's manifest, and the volumes that are gone.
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
	for _, hook := range d.target.release.Hooks {
		if hook.LastRun.Phase == "" || isNeverRun(hook) {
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

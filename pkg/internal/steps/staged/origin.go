package staged

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// OriginOf returns how a live object came to be in the inventory, which must list it.
func (i *Inventory) OriginOf(live *object.Object) remove.Origin {
	entry := i.entry(object.RefOf(live))
	switch {
	case entry.Origin == "":
		return i.inferOrigin(live)
	case entry.Origin != remove.Created:
		return entry.Origin
	case remove.IsManagedBy(live, i.ManagerOf(entry.Ref)) || len(i.otherCreatorsOf(live)) == 0 ||
		live.GetAnnotations()[object.MovedFromAnnotation] != "":
		return remove.Created
	case entry.Digest == "" || live.GetCreationTimestamp().After(i.written):
		// Someone else has made an object of that name, after a run died before it could, or in place of the step's.
		return remove.Adopted
	default:
		return remove.Created
	}
}

// restoreTime is how long after the inventory a restore from a backup may still be making its objects.
const restoreTime = time.Hour

// otherCreatorsOf returns who may have created an object, besides the plugin and a restore that made the inventory too.
func (i *Inventory) otherCreatorsOf(live *object.Object) []string {
	return slices.DeleteFunc(kube.CreatorsOf(live), func(manager string) bool {
		return slices.Contains(i.restoredBy, manager) && live.GetCreationTimestamp().Sub(i.created) < restoreTime
	})
}

// inferOrigin is for an entry from before origins were recorded. In doubt, the object was adopted.
func (i *Inventory) inferOrigin(live *object.Object) remove.Origin {
	inventoryMade, creators := i.created, i.otherCreatorsOf(live)
	if len(i.restoredBy) > 0 {
		// A restore makes the inventory and the objects under its own name, in any order.
		inventoryMade = inventoryMade.Add(-time.Second)
	}
	switch {
	case len(creators) == 0 && !live.GetCreationTimestamp().Time.Before(inventoryMade):
		return remove.Created
	case slices.ContainsFunc(live.GetManagedFields(),
		func(entry metav1.ManagedFieldsEntry) bool { return apply.IsInstaller(&entry) }):
		return remove.AdoptedUnnoted
	default:
		// It may be the plugin's own, from before its step was renamed. Giving back would empty it.
		return remove.AdoptedWhole
	}
}

// findOrigins sets the origin of each wanted entry, and tells the edits which objects they adopt or move.
func (in *installation) findOrigins(ctx context.Context) error {
	var arriving []*object.Object
	for _, edit := range in.edits {
		// A run may have listed an object, and died before it wrote to it.
		ref := object.RefOf(edit.Desired)
		if exists(edit) &&
			(!in.Inventory.Owns(ref) || (in.Inventory.entry(ref).Digest == "" &&
				!remove.IsManagedBy(edit.Live, in.Inventory.ManagerOf(ref)))) {
			arriving = append(arriving, edit.Live)
		}
	}
	found, err := in.env.Sources(ctx, arriving)
	if err != nil {
		return err
	}
	sources := map[*object.Object]remove.Source{}
	for i, live := range arriving {
		sources[live] = found[i]
	}
	for i, edit := range in.edits {
		entry := &in.wanted.Entries[i]
		source := sources[edit.Live]
		switch {
		case !exists(edit):
			entry.Origin = remove.Created
		case source.Origin != "":
			entry.Origin = source.Origin
		case in.Inventory.Owns(entry.Ref):
			entry.Origin = in.Origin(edit.Live)
		default:
			entry.Origin, edit.Adopts = remove.OriginOnAdoption(edit.Live, kube.FieldManager), true
		}
		if entry.Manager = in.Inventory.entry(entry.Ref).Manager; source.Shared {
			file, _, _ := strings.Cut(in.Key.Name, ".")
			entry.Manager = kube.FileManager(file)
		}
		if source.Manager != cmp.Or(entry.Manager, kube.FieldManager) {
			edit.Inherits = source.Manager
		}
		entry.Keep = remove.HasKeepPolicy(edit.Desired)
		edit.Manager, edit.Borrowed = entry.Manager, entry.Origin == remove.Adopted
	}
	return nil
}

// historyOfWanted returns the remove.Guard.History of the objects that stay in the step. It is safe for concurrent use.
func (in *installation) historyOfWanted() func(*object.Object) remove.History {
	histories := map[object.Ref]remove.History{}
	for _, entry := range in.wanted.Entries {
		histories[entry.Ref] = remove.History{Origin: entry.Origin, Keep: in.Inventory.entry(entry.Ref).Keep}
	}
	return func(live *object.Object) remove.History { return histories[object.RefOf(live)] }
}

func exists(edit *apply.Edit) bool {
	return edit.Live != nil && edit.Live.GetDeletionTimestamp() == nil
}

// noteLateAdoptions corrects the origin of each object that someone else created between the plan and its write.
func (in *installation) noteLateAdoptions() {
	overtaken := sets.New[object.Ref]()
	for _, edit := range in.edits {
		if edit.Live != nil && !remove.IsManagedBy(edit.Live, cmp.Or(edit.Manager, kube.FieldManager)) &&
			in.absent.Has(object.RefOf(edit.Live)) {
			overtaken.Insert(object.RefOf(edit.Live))
		}
	}
	for i, entry := range in.wanted.Entries {
		if entry.Origin == remove.Created && overtaken.Has(entry.Ref) {
			in.wanted.Entries[i].Origin = remove.AdoptedWhole
		}
	}
}

// noteReplacements gives up on giving back the fields of the objects whose owners' values the edits replace.
func (in *installation) noteReplacements() {
	replacing := sets.New[object.Ref]()
	for _, edit := range in.edits {
		if edit.ReplacesMore() {
			replacing.Insert(object.RefOf(edit.Desired))
		}
	}
	for i, entry := range in.wanted.Entries {
		if replacing.Has(entry.Ref) {
			in.wanted.Entries[i].Origin = remove.AdoptedWhole
		}
	}
}

package remove

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Guard decides what may be deleted: only what the component made, and what nothing still wants.
type Guard struct {
	// Writer gives fields back. Its Waiter waits for deletions.
	Writer apply.Writer
	// Owner names the component to Others, which may be nil for objects that the run itself has just made.
	Owner  string
	Others Others

	AllowDataLoss bool
	// Pruning says that the component or its file stays, so that volumes must too.
	Pruning bool
	// Protected says that the component must lose no object.
	Protected bool
	// KeepAll, if set, is why the component deletes and changes none of the objects that leave it.
	KeepAll string
	// Temporary is for hooks, pods and the like, which come and go. What they own goes with them unseen.
	Temporary bool
	// Recreating says that the objects are made again at once, so that a policy to keep them is no obstacle.
	Recreating bool

	// Stays names the objects that the component goes on having, and Had those that its last good run left it.
	Stays, Had []object.Ref
	// Besides names what else must outlive a cascade: its hooks and records, and what it reports as kept.
	Besides []object.Ref
	// History, if set, returns what is stored about an object. Otherwise each was created.
	History func(*object.Object) History
	// LetGo, if set, returns the edit that takes the component's marks off an object that stays.
	LetGo func(*object.Object) *apply.Edit
	// Disposable, if set, names further objects that are no reason to keep their namespace or CRD.
	Disposable func(kind string, obj metav1.Object) bool
	// MayDelete, if set, has the last word on objects that are not Temporary, just before the first is deleted.
	MayDelete func([]object.Ref) error
}

// History is what a component has stored about one of its objects.
type History struct {
	Origin Origin
	// Keep says that its stored manifest has helm.sh/resource-policy: keep.
	Keep bool
	// Spared, if set, is why it stays although the component has made it.
	Spared string
	// Unconfirmed says that an earlier run postponed its deletion for lack of consent.
	Unconfirmed bool
}

// KeptByPolicy is the reason for keeping an object that has helm.sh/resource-policy: keep.
const KeptByPolicy = "its helm.sh/resource-policy is keep"

// PolicyAnnotation is what a chart sets to keep an object.
const PolicyAnnotation = "helm.sh/resource-policy"

const override = "; --allow-data-loss would delete it"

// WithoutOverride returns a reason for keeping an object, less its hint at a flag.
func WithoutOverride(reason string) string { return strings.TrimSuffix(reason, override) }

// HasKeepPolicy reads helm.sh/resource-policy as Helm does.
func HasKeepPolicy(obj *object.Object) bool {
	return strings.EqualFold(strings.TrimSpace(object.String(obj, "metadata", "annotations", PolicyAnnotation)), "keep")
}

// restorePolicy returns the edit for an object whose policy is only in a manifest that is about to be forgotten, or
// nil.
func restorePolicy(live *object.Object) *apply.Edit {
	if HasKeepPolicy(live) {
		return nil
	}
	marked := object.Named(object.RefOf(live), live.GroupVersionKind().Version)
	object.Annotate(marked, PolicyAnnotation, "keep")
	return &apply.Edit{Desired: marked, Live: live, Changed: true}
}

// Plan decides what becomes of each live object that leaves the component.
func (g Guard) Plan(ctx context.Context, leaving []*object.Object) (*Removal, error) {
	removal := &Removal{writer: g.Writer}
	if !g.Temporary {
		removal.mayDelete = g.MayDelete
	}
	// Aggregated ClusterRoles go before the roles that they draw on.
	leaving = append(
		slices.DeleteFunc(slices.Clone(leaving), isAggregated),
		slices.DeleteFunc(slices.Clone(leaving), isNotAggregated)...)
	object.SortForInstall(leaving)
	slices.Reverse(leaving)
	uses := make([]Use, len(leaving))
	if g.Others != nil && !g.Temporary && len(leaving) > 0 {
		var err error
		if uses, err = g.Others.UsesOf(ctx, g.Owner, leaving); err != nil {
			return nil, err
		}
	}
	for i, obj := range leaving {
		g.decide(ctx, removal, obj, uses[i])
	}
	if err := g.spareCascades(ctx, removal); err != nil {
		return nil, err
	}
	return removal, g.holdBackUnconfirmed(ctx, removal, g.empties(leaving, uses))
}

func (g Guard) historyOf(obj *object.Object) History {
	if g.History == nil {
		return History{Origin: Created}
	}
	return g.History(obj)
}

// decide judges an object by itself. What it would take along comes afterwards.
func (g Guard) decide(ctx context.Context, removal *Removal, obj *object.Object, use Use) {
	history := g.historyOf(obj)
	origin := history.Origin
	switch {
	case g.KeepAll != "" && use.Moves:
		removal.keep(obj, "")
	case g.KeepAll != "":
		removal.keep(obj, g.KeepAll)
	case g.Protected && !use.Moves && (use.Kind == InInventory || use.Kind == InRelease):
		// Left to another component that does not want it either, it would go with that one.
		removal.postpone(obj, history.Unconfirmed, "its step is protected", true)
	case use.Kind == InInventory, use.Kind == InRelease && origin != Adopted:
		removal.keep(obj, use.Reason)
		g.letGo(ctx, removal, obj, AdoptedWhole)
	case use.Kind == Wanted:
		removal.postpone(obj, history.Unconfirmed, use.Reason, !g.Others.Postpone(g.Owner))
	case obj.GetDeletionTimestamp() != nil && origin == Created:
		removal.Objects = append(removal.Objects, obj)
	case (history.Keep || HasKeepPolicy(obj)) && !g.Recreating:
		removal.keep(obj, KeptByPolicy)
		g.write(ctx, removal, restorePolicy(obj))
	case g.Protected:
		removal.postpone(obj, history.Unconfirmed, "its step is protected", true)
	case origin != Created:
		removal.keep(obj, "it was there before")
		g.letGo(ctx, removal, obj, origin)
	case history.Spared != "":
		removal.keep(obj, history.Spared)
	case g.Pruning && !g.AllowDataLoss && HoldsData(obj):
		removal.keep(obj, "a "+obj.GetKind()+" holds data"+override)
	case g.Pruning && !g.AllowDataLoss && deletesItsClaims(obj):
		removal.keep(obj, "its PersistentVolumeClaims would be deleted with it"+override)
	default:
		removal.Objects = append(removal.Objects, obj)
	}
}

// letGo plans the write to an object that stays and is no longer the component's.
func (g Guard) letGo(ctx context.Context, removal *Removal, obj *object.Object, origin Origin) {
	if (origin == Adopted || origin == AdoptedUnnoted) && IsManagedBy(obj, g.Writer.Manager) {
		g.write(ctx, removal, apply.GiveBack(obj, origin == AdoptedUnnoted))
	} else if g.LetGo != nil {
		g.write(ctx, removal, g.LetGo(obj))
	}
}

// write plans an edit, which may be nil, of an object that stays. A refusal must not hold the rest up.
func (g Guard) write(ctx context.Context, removal *Removal, edit *apply.Edit) {
	if edit == nil || edit.Live.GetDeletionTimestamp() != nil {
		return
	}
	writer := g.Writer
	writer.ChangesPending = false
	if err := writer.Preview(ctx, []*apply.Edit{edit}); err != nil {
		progress.Warn(ctx, "the fields that were set stay in %v", err)
		return
	}
	removal.edits = append(removal.edits, edit)
}

// HoldsData reports whether an object is a volume or a claim.
func HoldsData(obj *object.Object) bool {
	return object.KindOf(obj) == object.PersistentVolumeClaim || object.KindOf(obj) == "PersistentVolume"
}

func deletesItsClaims(obj *object.Object) bool {
	return object.KindOf(obj) == object.StatefulSet && len(object.Maps(obj.Object, "spec", "volumeClaimTemplates")) > 0 &&
		object.String(obj, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}

package remove

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Guard decides what may be deleted: only what the component made, and what nothing still wants.
type Guard struct {
	// Writer gives fields back. Its Waiter waits for deletions.
	Writer apply.Writer
	// Owner names the component to Claims, which may be nil for objects that the run itself has just made.
	Owner  string
	Claims Claims

	AllowDataLoss bool
	// Pruning says that the component or its file stays, so that volumes must too.
	Pruning bool
	// Protected says that the component must lose no object.
	Protected bool
	// Temporary is for hooks, pods and the like, which come and go. What they own goes with them unseen.
	Temporary bool
	// Recreating says that the objects are made again at once, so that a policy to keep them is no obstacle.
	Recreating bool

	// Stays names the objects that the component goes on having, and Had those that its last good run left it.
	Stays, Had []object.Ref
	// Besides names its hooks and records, which must outlive a cascade too.
	Besides []object.Ref
	// History, if set, returns what is stored about an object. Otherwise each was created.
	History func(*object.Object) History
	// LetGo, if set, returns the edit that takes the component's marks off an object that stays.
	LetGo func(*object.Object) *apply.Edit
	// Disposable, if set, names further objects that are no reason to keep their namespace or CRD.
	Disposable func(kind string, obj metav1.Object) bool
}

// History is what a component has stored about one of its objects.
type History struct {
	Origin Origin
	// Keep says that its stored manifest has helm.sh/resource-policy: keep.
	Keep bool
	// Unconfirmed says that an earlier run postponed its deletion for lack of consent.
	Unconfirmed bool
}

const override = "; --allow-data-loss would delete it"

// HasKeepPolicy reads helm.sh/resource-policy as Helm does.
func HasKeepPolicy(obj *object.Object) bool {
	return strings.EqualFold(strings.TrimSpace(object.String(obj, "metadata", "annotations", "helm.sh/resource-policy")), "keep")
}

// Plan decides what becomes of each live object that leaves the component.
func (g Guard) Plan(ctx context.Context, leaving []*object.Object) (*Removal, error) {
	removal := &Removal{writer: g.Writer}
	// Aggregated ClusterRoles go before the roles that they draw on.
	leaving = append(slices.DeleteFunc(slices.Clone(leaving), isAggregated), slices.DeleteFunc(slices.Clone(leaving), isNotAggregated)...)
	object.SortForInstall(leaving)
	slices.Reverse(leaving)
	claims := make([]Claim, len(leaving))
	if g.Claims != nil && !g.Temporary && len(leaving) > 0 {
		var err error
		if claims, err = g.Claims.On(ctx, g.Owner, leaving); err != nil {
			return nil, err
		}
	}
	for i, obj := range leaving {
		g.decide(ctx, removal, obj, claims[i])
	}
	if err := g.spareCascades(ctx, removal); err != nil {
		return nil, err
	}
	return removal, g.holdBackUnconfirmed(ctx, removal, claims)
}

// holdBackUnconfirmed postpones the deletions that empty a component, until the user has agreed to them.
func (g Guard) holdBackUnconfirmed(ctx context.Context, removal *Removal, claims []Claim) error {
	all := g.empties(removal, claims)
	needsConsent := func(obj *object.Object) bool { return all || (g.Stays != nil && g.historyOf(obj).Unconfirmed) }
	held := slices.DeleteFunc(slices.Clone(removal.Objects), func(obj *object.Object) bool { return !needsConsent(obj) })
	if len(held) == 0 || g.Claims == nil {
		return nil
	}
	if allowed, err := g.Claims.AllowEmptying(ctx, g.Owner, object.RefsOf(held)); allowed || err != nil {
		return err
	}
	progress.Warn(ctx, "all that the step had installed has left it, as after a wrong variable; nothing is deleted without --prune")
	for _, obj := range held {
		removal.postpone(obj, true, "deleting all that a step had needs --prune", true)
	}
	removal.Objects = slices.DeleteFunc(removal.Objects, needsConsent)
	return g.spareCascades(ctx, removal)
}

func (g Guard) historyOf(obj *object.Object) History {
	if g.History == nil {
		return History{Origin: Created}
	}
	return g.History(obj)
}

// decide judges an object by itself. What it would take along comes afterwards.
func (g Guard) decide(ctx context.Context, removal *Removal, obj *object.Object, claim Claim) {
	history := g.historyOf(obj)
	origin := history.Origin
	switch {
	case claim.Kind == InInventory, claim.Kind == InRelease && origin != Adopted:
		removal.keep(obj, claim.Reason)
		g.letGo(ctx, removal, obj, AdoptedWhole)
	case claim.Kind == Wanted:
		removal.postpone(obj, history.Unconfirmed, claim.Reason, !g.Claims.Postpone(g.Owner))
	case obj.GetDeletionTimestamp() != nil && origin == Created:
		removal.Objects = append(removal.Objects, obj)
	case (history.Keep || HasKeepPolicy(obj)) && !g.Recreating:
		removal.keep(obj, "its helm.sh/resource-policy is keep")
	case g.Protected:
		removal.postpone(obj, history.Unconfirmed, "its step is protected", true)
	case origin != Created:
		removal.keep(obj, "it was there before")
		g.letGo(ctx, removal, obj, origin)
	case g.Pruning && !g.AllowDataLoss && holdsData(obj):
		removal.keep(obj, "a "+obj.GetKind()+" holds data"+override)
	case g.Pruning && !g.AllowDataLoss && deletesItsClaims(obj):
		removal.keep(obj, "its PersistentVolumeClaims would be deleted with it"+override)
	default:
		removal.Objects = append(removal.Objects, obj)
	}
}

// letGo plans the write to an object that stays and is no longer the component's. A refusal must not hold the rest up.
func (g Guard) letGo(ctx context.Context, removal *Removal, obj *object.Object, origin Origin) {
	var edit *apply.Edit
	if origin == Adopted && IsManagedBy(obj, g.Writer.Manager) {
		edit = apply.GiveBack(obj)
	} else if g.LetGo != nil {
		edit = g.LetGo(obj)
	}
	if edit == nil || obj.GetDeletionTimestamp() != nil {
		return
	}
	writer := g.Writer
	writer.Provisional = false
	if err := writer.Preview(ctx, []*apply.Edit{edit}); err != nil {
		progress.Warn(ctx, "the fields that were set stay in %v", err)
		return
	}
	removal.edits = append(removal.edits, edit)
}

func holdsData(obj *object.Object) bool {
	return object.KindOf(obj) == object.Claim || object.KindOf(obj) == "PersistentVolume"
}

func deletesItsClaims(obj *object.Object) bool {
	return object.KindOf(obj) == "StatefulSet.apps" && len(object.Maps(obj.Object, "spec", "volumeClaimTemplates")) > 0 &&
		object.String(obj, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted") == "Delete"
}

// empties reports whether a component that stays would lose all that it had, or
// all that it had in namespaces while it moves to others. That is more often a slip than a wish.
func (g Guard) empties(removal *Removal, claims []Claim) bool {
	if len(removal.Objects) == 0 || len(g.Had) == 0 || slices.ContainsFunc(claims, func(claim Claim) bool { return claim.Kind != Unclaimed }) {
		return false
	}
	stays, namespaces := sets.New(g.Stays...), sets.New[string]()
	for _, ref := range g.Stays {
		namespaces.Insert(ref.Namespace)
	}
	if !stays.HasAny(g.Had...) {
		return true
	}
	namespaces.Delete("")
	return namespaces.Len() > 0 && !slices.ContainsFunc(g.Had, func(ref object.Ref) bool { return namespaces.Has(ref.Namespace) }) &&
		slices.ContainsFunc(removal.Objects, func(obj *object.Object) bool { return obj.GetNamespace() != "" })
}

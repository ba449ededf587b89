package remove

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// holdBackUnconfirmed postpones the deletions that empty a component, until the user has agreed to them.
func (g Guard) holdBackUnconfirmed(ctx context.Context, removal *Removal, all bool) error {
	// Whoever decides on these later will no longer see that they were all.
	for i := range removal.Postponed {
		removal.Postponed[i].Unconfirmed = removal.Postponed[i].Unconfirmed || all
	}
	needsConsent := func(obj *object.Object) bool { return all || (g.Stays != nil && g.historyOf(obj).Unconfirmed) }
	held := slices.DeleteFunc(slices.Clone(removal.Objects), func(obj *object.Object) bool { return !needsConsent(obj) })
	if len(held) == 0 || g.Others == nil {
		return nil
	}
	if allowed, err := g.Others.AllowEmptying(ctx, g.Owner, object.RefsOf(held)); allowed || err != nil {
		return err
	}
	progress.Warn(ctx,
		"all that the step had installed has left it, as after a wrong variable; nothing is deleted without --prune")
	for _, obj := range held {
		removal.postpone(obj, true, "deleting all that a step had needs --prune", true)
	}
	removal.Objects = slices.DeleteFunc(removal.Objects, needsConsent)
	return g.spareCascades(ctx, removal)
}

// empties reports whether a component that stays would lose all that it had, or
// all that it had in namespaces while it moves to others. That is more often a slip than a wish.
func (g Guard) empties(leaving []*object.Object, uses []Use) bool {
	for i, use := range uses {
		// Objects that move show that the steps are being rearranged on purpose.
		if use.Moves && object.KindOf(leaving[i]) != object.Namespace {
			return false
		}
	}
	if len(leaving) == 0 || len(g.Had) == 0 {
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
	return namespaces.Len() > 0 &&
		!slices.ContainsFunc(g.Had, func(ref object.Ref) bool { return namespaces.Has(ref.Namespace) }) &&
		slices.ContainsFunc(leaving, func(obj *object.Object) bool { return obj.GetNamespace() != "" })
}

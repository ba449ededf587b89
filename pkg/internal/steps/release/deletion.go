package release

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// guard adds to a guard what the release's history knows of its objects.
func (r *Release) guard(guard remove.Guard, env *engine.Env, h *history) remove.Guard {
	guard.Writer = r.writer(env)
	guard.Writer.DropUnknownFields = true
	if guard.History == nil {
		guard.History = h.stored()
	}
	guard.LetGo = unmark
	return guard
}

// planDeletion passes those of the objects that exist and are still the release's through a guard.
func (r *Release) planDeletion(
	ctx context.Context,
	guard remove.Guard,
	env *engine.Env,
	h *history,
	refs []object.Ref,
) (*remove.Removal, error) {
	live, err := env.Cluster.Existing(ctx, refs)
	if err == nil {
		err = r.checkObjectsForFlux(h, nil, live)
	}
	if err != nil {
		return nil, err
	}
	return r.guard(guard, env, h).
		Plan(ctx, slices.DeleteFunc(live, func(obj *object.Object) bool { return !r.owns(env, h, obj) }))
}

// pruningGuard is for the objects that leave the release while a revision stays.
func (r *Release) pruningGuard(env *engine.Env, h *history, stays *revision) remove.Guard {
	guard := env.PruningGuard()
	guard.Stays, guard.Besides = object.RefsOf(stays.objects), object.RefsOf(stays.hookObjects())
	// A chart may have its own namespace among its objects, and drop it.
	for _, at := range h.entries {
		guard.Besides = append(guard.Besides, at.Ref)
	}
	return guard
}

// removalGuard is for the objects of a release that goes, with its revisions.
func (r *Release) removalGuard(env *engine.Env) remove.Guard {
	guard := env.Guard()
	guard.Disposable = func(_ string, obj metav1.Object) bool {
		return obj.GetLabels()["owner"] == "helm" && obj.GetLabels()["name"] == r.spec.Name
	}
	return guard
}

// unmark takes the release's marks off an object, so that neither Helm nor the plugin deletes it with the release.
func unmark(live *object.Object) *apply.Edit {
	name := live.GetAnnotations()[object.ReleaseNameAnnotation]
	// A crdsOnly step would set them again.
	if name == "" || isFromCRDsOnly(live) {
		return nil
	}
	bare := object.Named(object.RefOf(live), live.GroupVersionKind().Version)
	object.Annotate(bare, object.MovedFromAnnotation, name)
	marked := bare.DeepCopy()
	object.Annotate(marked, object.ReleaseNameAnnotation, name)
	object.Annotate(marked, object.ReleaseNamespaceAnnotation, live.GetAnnotations()[object.ReleaseNamespaceAnnotation])
	return &apply.Edit{Desired: bare, Previous: []*object.Object{marked}, Live: live}
}

// stored returns a remove.Guard.History.
func (h *history) stored() func(*object.Object) remove.History {
	keep, unconfirmed := sets.New[object.Ref](), sets.New[object.Ref]()
	for _, found := range h.lineage {
		for _, obj := range found.objects {
			if remove.HasKeepPolicy(obj) {
				keep.Insert(object.RefOf(obj))
			}
		}
	}
	for _, left := range h.postponed {
		if left.Keep {
			keep.Insert(left.Ref)
		}
		if left.Unconfirmed {
			unconfirmed.Insert(left.Ref)
		}
	}
	return func(live *object.Object) remove.History {
		ref := object.RefOf(live)
		return remove.History{Origin: h.originOf(live), Keep: keep.Has(ref), Unconfirmed: unconfirmed.Has(ref)}
	}
}

// storedForUninstall is stored for an uninstall, in which Helm leaves an object whose policy has any value at all.
// A chart's users may have come to rely on that, unless the value plainly asks for nothing of the kind.
func (h *history) storedForUninstall() func(*object.Object) remove.History {
	stored, objects := h.stored(), map[object.Ref]*object.Object{}
	if latest := h.latest(); latest != nil {
		objects = object.ByRef(latest.objects)
	}
	return func(live *object.Object) remove.History {
		found := stored(live)
		if obj := objects[object.RefOf(live)]; obj != nil {
			policy := strings.TrimSpace(object.String(obj, "metadata", "annotations", remove.PolicyAnnotation))
			if policy != "" && !strings.EqualFold(policy, "delete") {
				found.Spared = "it has a " + remove.PolicyAnnotation + ", for which Helm would leave it too"
			}
		}
		return found
	}
}

// postponedBy returns what a stamp must remember of the objects that a removal has postponed.
func (h *history) postponedBy(removal *remove.Removal) []postponed {
	var all []postponed
	stored := h.stored()
	for _, left := range removal.Postponed {
		all = append(all,
			postponed{Ref: left.Ref, Keep: stored(object.Named(left.Ref, "v1")).Keep, Unconfirmed: left.Unconfirmed})
	}
	return all
}

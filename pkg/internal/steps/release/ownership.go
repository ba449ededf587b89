package release

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

func markOwned(obj *object.Object, release *helm.Release) {
	object.Label(obj, object.ManagedByLabel, object.ManagedByHelm)
	object.Annotate(obj, object.ReleaseNameAnnotation, release.Name)
	object.Annotate(obj, object.ReleaseNamespaceAnnotation, release.Namespace)
}

// owns reports whether a live object is this release's. One without marks is, if
// a revision that worked has it: Helm 2 set none, and people remove them. Hooks never have any.
func (r *Release) owns(env *engine.Env, h *history, live *object.Object) bool {
	annotations := live.GetAnnotations()
	if _, marked := annotations[object.ReleaseNameAnnotation]; marked {
		return !r.isAnothers(live)
	}
	if annotations[helm.HookAnnotation] != "" && slices.ContainsFunc(h.lineage, func(found *revision) bool {
		return slices.Contains(object.RefsOf(found.hookObjects()), object.RefOf(live))
	}) {
		return true
	}
	return annotations[engine.CreatedBy] == env.Owner || remove.IsRecreatedRole(live) ||
		slices.ContainsFunc(h.lineage, func(found *revision) bool {
			worked := found.status() == helm.StatusDeployed || found.status() == helm.StatusSuperseded ||
				(found.status() == helm.StatusUninstalling && found.stamp == nil)
			return worked && slices.Contains(object.RefsOf(found.objects), object.RefOf(live))
		})
}

// isAnothers reports whether a live object has the marks of another release.
func (r *Release) isAnothers(live *object.Object) bool {
	name, marked := live.GetAnnotations()[object.ReleaseNameAnnotation]
	return marked && (name != r.spec.Name || live.GetAnnotations()[object.ReleaseNamespaceAnnotation] != r.spec.Namespace)
}

// takeOver returns the edits of objects that are not the release's yet, and notes their origins in the history.
// One that moves here within the file needs no permission. Without TakeOwnership, any other is an error that lists them
// all.
func (r *Release) takeOver(
	ctx context.Context,
	env *engine.Env,
	h *history,
	edits []*apply.Edit,
) ([]*apply.Edit, error) {
	var taken []*apply.Edit
	var live []*object.Object
	for _, edit := range edits {
		if edit.Live == nil || edit.Live.GetDeletionTimestamp() != nil {
			delete(h.origins, object.RefOf(edit.Desired))
		} else if ahead, err := r.wasAppliedAhead(ctx, env, h, edit.Live); err != nil {
			return nil, err
		} else if ahead {
			h.origins[object.RefOf(edit.Live)] = remove.AdoptedWhole
		} else if !r.owns(env, h, edit.Live) {
			taken, live = append(taken, edit), append(live, edit.Live)
		}
	}
	sources, err := env.Sources(ctx, live)
	if err != nil {
		return nil, err
	}
	var lines []string
	for i, edit := range taken {
		ref := object.RefOf(edit.Live)
		if h.origins[ref], edit.Inherits = sources[i].Origin, sources[i].Manager; edit.Inherits == "" {
			h.origins[ref], edit.Adopts = remove.OriginOnAdoption(edit.Live, FieldManager), true
			lines = append(lines, fmt.Sprintf("- %s, %s", ref, describeOwner(edit.Live)))
		}
	}
	for _, edit := range edits {
		edit.Borrowed = h.origins[object.RefOf(edit.Desired)] == remove.Adopted
	}
	if len(lines) > 0 && !r.spec.TakeOwnership {
		return nil, fmt.Errorf("these objects exist already, and are not this release's:\n%s\nUse %s to adopt them",
			strings.Join(lines, "\n"), settings.Enabled(ctx, "takeOwnership"))
	}
	return taken, nil
}

// wasAppliedAhead reports whether a crdsOnly step has applied a live object, and no release has taken it over yet.
func (r *Release) wasAppliedAhead(ctx context.Context, env *engine.Env, h *history, live *object.Object) (bool, error) {
	if !isFromCRDsOnly(live) || slices.Contains(refsOf(h.lineage), object.RefOf(live)) {
		return false, nil
	}
	if !r.isAnothers(live) {
		return true, nil
	}
	installed, err := isOfInstalledRelease(ctx, env, live)
	return !installed, err
}

func (h *history) originOf(live *object.Object) remove.Origin {
	if origin := h.origins[object.RefOf(live)]; origin != "" {
		return origin
	}
	// Neither Helm nor the first release recorded what they adopted.
	var byKubectl, byHelm bool
	for _, entry := range live.GetManagedFields() {
		if entry.Manager != FieldManager && h.wasRestoredBy(entry.Manager) {
			continue
		}
		atCreation := entry.Time != nil && entry.Time.Time.Equal(live.GetCreationTimestamp().Time)
		if entry.Manager == "kubectl-create" {
			return remove.AdoptedWhole
		}
		byHelm = byHelm || (atCreation && entry.Manager == FieldManager)
		byKubectl = byKubectl || (atCreation && entry.Manager != FieldManager && apply.IsInstaller(&entry))
	}
	if byKubectl && !byHelm {
		return remove.AdoptedWhole
	}
	return remove.Created
}

// wasRestoredBy reports whether a field manager has created the release's revisions, and so its objects too.
func (h *history) wasRestoredBy(manager string) bool {
	return slices.ContainsFunc(h.entries, func(at helm.Entry) bool { return slices.Contains(at.Creators, manager) })
}

// takeOverForHooks is takeOver for the objects that have the name of one of the hooks, and are neither a hook nor the
// release's.
func (r *Release) takeOverForHooks(ctx context.Context, env *engine.Env, h *history, hooks []*object.Object) error {
	if r.spec.DisableWebhooks {
		return nil
	}
	desired := object.ByRef(
		slices.DeleteFunc(slices.Clone(hooks), func(hook *object.Object) bool { return hook.GetName() == "" }),
	)
	live, err := env.Cluster.Existing(ctx, slices.Collect(maps.Keys(desired)))
	if err != nil {
		return err
	}
	var edits []*apply.Edit
	for _, obj := range live {
		if obj.GetAnnotations()[helm.HookAnnotation] == "" {
			edits = append(edits, &apply.Edit{Desired: desired[object.RefOf(obj)], Live: obj})
		}
	}
	taken, err := r.takeOver(ctx, env, h, edits)
	for _, edit := range taken {
		if edit.Adopts {
			h.origins[object.RefOf(edit.Live)] = remove.AdoptedWhole
			h.adoptedHooks = append(h.adoptedHooks, object.RefOf(edit.Live))
			progress.Warn(ctx, "adopting %s as a hook", object.RefOf(edit.Live))
		}
	}
	return err
}

// adopted returns what a stamp must remember of the origins of some objects.
func (h *history) adopted(objects []*object.Object, left []postponed) []adoption {
	refs := object.RefsOf(objects)
	for _, entry := range left {
		refs = append(refs, entry.Ref)
	}
	var adopted []adoption
	for _, ref := range refs {
		if origin := h.origins[ref]; origin != "" && origin != remove.Created {
			adopted = append(adopted, adoption{ref, origin})
		}
	}
	return adopted
}

// Origins returns a function that tells how an object came to be a release's.
func Origins(
	ctx context.Context,
	runner *engine.Runner,
	namespace, name string,
) (func(*object.Object) remove.Origin, error) {
	r := New(spec.Release{Name: name, Namespace: namespace}, Inputs{})
	h, err := r.readHistory(ctx, &engine.Env{Cluster: runner.Cluster, Secrets: runner.Secrets})
	if err != nil {
		return nil, err
	}
	return h.originOf, nil
}

func describeOwner(live *object.Object) string {
	if name := live.GetAnnotations()[object.ReleaseNameAnnotation]; name != "" {
		return fmt.Sprintf("owned by the release %s in namespace %s", name,
			live.GetAnnotations()[object.ReleaseNamespaceAnnotation])
	}
	if owners := live.GetOwnerReferences(); len(owners) > 0 {
		return fmt.Sprintf("owned by %s/%s", strings.ToLower(owners[0].Kind), owners[0].Name)
	}
	var writers []string
	for _, fields := range live.GetManagedFields() {
		if fields.Subresource == "" && !slices.Contains(writers, fields.Manager) {
			writers = append(writers, fields.Manager)
		}
	}
	return "in no release, written by " + cmp.Or(strings.Join(writers, ", "), "someone unknown")
}

package release

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	helm "helm.sh/helm/v3/pkg/release"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
)

func markOwned(obj *object.Object, record *helm.Release) {
	object.Label(obj, object.ManagedByLabel, object.ManagedByHelm)
	object.Annotate(obj, object.ReleaseNameAnnotation, record.Name)
	object.Annotate(obj, object.ReleaseNamespaceAnnotation, record.Namespace)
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
	return annotations[engine.CreatedBy] == env.Owner || remove.IsRecreatedRole(live) || slices.ContainsFunc(h.lineage, func(found *revision) bool {
		worked := found.status() == helm.StatusDeployed || found.status() == helm.StatusSuperseded || (found.status() == helm.StatusUninstalling && found.stamp == nil)
		return worked && slices.Contains(object.RefsOf(found.objects), object.RefOf(live))
	})
}

// isAnothers reports whether a live object has the marks of another release.
func (r *Release) isAnothers(live *object.Object) bool {
	name, marked := live.GetAnnotations()[object.ReleaseNameAnnotation]
	return marked && (name != r.spec.Name || live.GetAnnotations()[object.ReleaseNamespaceAnnotation] != r.spec.Namespace)
}

// foreign returns the edits that would take over someone else's object.
// Without TakeOwnership it is an error that lists them all.
func (r *Release) foreign(env *engine.Env, h *history, edits []*apply.Edit) ([]*apply.Edit, error) {
	var taken []*apply.Edit
	var lines []string
	for _, edit := range edits {
		if edit.Live != nil && edit.Live.GetDeletionTimestamp() == nil && !r.owns(env, h, edit.Live) {
			taken, lines = append(taken, edit), append(lines, fmt.Sprintf("- %s, %s", object.RefOf(edit.Live), describeOwner(edit.Live)))
		}
	}
	if len(taken) > 0 && !r.spec.TakeOwnership {
		return nil, fmt.Errorf("these objects exist already, and are not this release's:\n%s\nUse --take-ownership to adopt them", strings.Join(lines, "\n"))
	}
	return taken, nil
}

func describeOwner(live *object.Object) string {
	if name := live.GetAnnotations()[object.ReleaseNameAnnotation]; name != "" {
		return fmt.Sprintf("owned by the release %s in namespace %s", name, live.GetAnnotations()[object.ReleaseNamespaceAnnotation])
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

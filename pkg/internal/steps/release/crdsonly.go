package release

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/staged"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// crdsStay is why a crdsOnly step deletes nothing: it cannot know which releases have come to need its CRDs.
const crdsStay = "a crdsOnly step deletes nothing"

// CRDs is the engine.Component for a step that applies only a chart's CRDs. It stores an inventory and no revision,
// so that the release's name stays free for whoever installs the whole chart.
type CRDs struct {
	release *Release
	key     staged.Key
}

// OnlyCRDs returns the component for the release's CRDs, whose inventory is at key.
func (r *Release) OnlyCRDs(key staged.Key) *CRDs { return &CRDs{release: r, key: key} }

// Load implements engine.Component.
func (c *CRDs) Load(ctx context.Context, env *engine.Env) error { return c.release.Load(ctx, env) }

// Lock implements engine.Locker.
func (c *CRDs) Lock() *lease.Key { return c.key.Lock() }

// Render implements engine.Component.
func (c *CRDs) Render(ctx context.Context, env *engine.Env) ([]*object.Object, error) {
	r, err := c.release.withVersion(ctx, c.release.offlineVersion())
	if err != nil {
		return nil, err
	}
	offline := *env
	offline.Cluster = nil
	rendered, err := r.renderCRDs(ctx, &offline)
	if err != nil {
		return nil, err
	}
	return rendered.allCRDs(), nil
}

// Wanted implements engine.Lister.
func (c *CRDs) Wanted(ctx context.Context, env *engine.Env) (engine.Wanted, error) {
	r, _, err := c.release.withHistory(ctx, env)
	if err != nil {
		return engine.Wanted{}, err
	}
	rendered, err := r.renderCRDs(ctx, env)
	if err != nil {
		return engine.Wanted{}, err
	}
	return engine.Wanted{Objects: object.RefsOf(rendered.allCRDs()), MayGrow: rendered.mayGrow()}, nil
}

// PlanInstall implements engine.Component.
func (c *CRDs) PlanInstall(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	r, h, err := c.release.withHistory(ctx, env)
	if err != nil {
		return nil, err
	}
	inventory, err := staged.ReadInventory(ctx, env.Cluster, c.key)
	if err != nil {
		return nil, err
	}
	rendered, err := r.renderCRDs(ctx, env)
	if err != nil {
		return nil, err
	}
	// Under Helm's own field manager, Helm 4 later takes the CRDs over without conflicts.
	writer := r.writer(env)
	writer.DropUnknownFields = true // As for a release's crds/.
	writer.AsApplied = h.latest() != nil && h.latest().release.ApplyMethod == helm.ServerSide
	if writer.Ignore, err = r.leaveOutRandomFields(ctx, env, rendered, writer.Ignore); err != nil {
		return nil, err
	}
	crds, version := rendered.allCRDs(), rendered.release.Chart.Metadata.Version
	for _, crd := range crds {
		object.Annotate(crd, appliedByAnnotation, env.Owner)
	}
	return staged.PlanInstall(ctx, env, staged.Set{
		Key: c.key, Inventory: inventory, Objects: crds, Version: version, Outputs: report.Outputs{"version": version},
		Writer: &writer, KeepAll: crdsStay,
		Leave: func(edit *apply.Edit) (bool, error) { return r.leavesCRD(ctx, env, h, edit) },
	})
}

// PlanRemoval implements engine.Component.
func (c *CRDs) PlanRemoval(ctx context.Context, env *engine.Env) (*engine.Plan, error) {
	inventory, err := staged.ReadInventory(ctx, env.Cluster, c.key)
	if err != nil {
		return nil, err
	}
	live, err := env.Cluster.Existing(ctx, inventory.Refs())
	if err != nil {
		return nil, err
	}
	guard := env.Guard()
	guard.KeepAll = crdsStay
	return staged.PlanRemoval(ctx, guard, env.Wait, c.key, inventory, live)
}

// Status implements engine.Component.
func (c *CRDs) Status(ctx context.Context, env *engine.Env) (*engine.Status, error) {
	inventory, err := staged.ReadInventory(ctx, env.Cluster, c.key)
	if err != nil {
		return nil, err
	}
	status, err := staged.Status(ctx, env, inventory)
	if err == nil && inventory.Exists() {
		inventory.Conceal(env.Secrets, status.Objects...)
		status.Outputs = report.Outputs{"version": inventory.Version}
	}
	return status, err
}

func (r *Release) renderCRDs(ctx context.Context, env *engine.Env) (*rendering, error) {
	rendered, err := r.renderOrExplain(ctx, env, r.firstInstall())
	if err != nil || len(rendered.allCRDs()) > 0 {
		return rendered, err
	}
	cause := "many charts need a value for them, such as crds.enabled or installCRDs"
	if r.spec.SkipCRDs {
		cause = "skipCRDs leaves out those in crds/"
	}
	return nil, fmt.Errorf("crdsOnly is set, and the chart %s gives no CRD; %s", rendered.release.Chart.Name(), cause)
}

// allCRDs returns those of crds/, of hooks and of the manifest. The last have the marks of the release, without which
// Helm would refuse to install it over them. Of two copies, the one that an install writes later counts.
func (r *rendering) allCRDs() (crds []*object.Object) {
	for _, obj := range slices.Concat(r.crds, r.hookObjects(), r.objects) {
		if object.KindOf(obj) == object.CRD {
			obj.SetNamespace("")
			crds = append(crds, obj)
		}
	}
	last := object.ByRef(crds)
	return slices.DeleteFunc(crds, func(crd *object.Object) bool { return last[object.RefOf(crd)] != crd })
}

// leavesCRD reports whether a crdsOnly step must leave a live CRD as it is. Whoever has taken it over may have a
// newer copy, whose data the step's schema would prune.
func (r *Release) leavesCRD(ctx context.Context, env *engine.Env, h *history, edit *apply.Edit) (_ bool, err error) {
	var anothers bool
	if r.isAnothers(edit.Live) {
		if anothers, err = isOfInstalledRelease(ctx, env, edit.Live); err != nil {
			return false, err
		}
	}
	if anothers && !r.spec.TakeOwnership {
		progress.Warn(ctx, "leaving %s as it is: it is %s. If that is this chart's release, give the step its name and "+
			"namespace", object.RefOf(edit.Live), describeOwner(edit.Live))
		return true, nil
	}
	if anothers {
		// It stays that release's, or the two would take it from each other in every run.
		marks := edit.Live.GetAnnotations()
		markOwned(edit.Desired,
			&helm.Release{Name: marks[object.ReleaseNameAnnotation], Namespace: marks[object.ReleaseNamespaceAnnotation]})
	}
	last := appliedBy(edit.Live)
	return !edit.Changed && (anothers || (last != "" && last != env.Owner) || h.hasCRD(object.RefOf(edit.Live))), nil
}

// hasCRD reports whether the release keeps a CRD up to date. Of crds/, only a stamp says whether they were skipped.
func (h *history) hasCRD(ref object.Ref) bool {
	latest := h.latest()
	return latest != nil && (latest.stamp == nil || slices.Contains(latest.stamp.CRDs, ref) ||
		slices.Contains(object.RefsOf(slices.Concat(latest.objects, latest.hookObjects())), ref))
}

// isOfInstalledRelease reports whether the release whose marks an object has exists. A crdsOnly step sets them ahead.
func isOfInstalledRelease(ctx context.Context, env *engine.Env, live *object.Object) (bool, error) {
	store, err := helm.NewStore(env.Cluster, live.GetAnnotations()[object.ReleaseNamespaceAnnotation])
	if err != nil {
		return false, err
	}
	entries, err := store.History(ctx, live.GetAnnotations()[object.ReleaseNameAnnotation])
	if apierrors.IsForbidden(err) {
		return true, nil // The marks are all there is to go by.
	}
	return len(lineageOf(entries)) > 0, err
}

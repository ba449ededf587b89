package release

import (
	"context"
	"errors"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Flux's helm-controller adds these labels to each object of a manifest, as a post-renderer. So they are in the
// revisions that it stores and on the live objects, and not on the Secrets that hold the revisions.
const (
	fluxNameLabel      = "helm.toolkit.fluxcd.io/name"
	fluxNamespaceLabel = "helm.toolkit.fluxcd.io/namespace"
)

// fluxError says that Flux has taken the release over. Whatever finds that out stops, and leaveToFlux skips the step.
type fluxError struct{ helmRelease string }

func (e *fluxError) Error() string {
	return "Flux has taken it over, as the HelmRelease " + e.helmRelease
}

// checkFluxLabels returns a *fluxError if one of the objects has Flux's labels.
func checkFluxLabels(objects []*object.Object) error {
	for _, obj := range objects {
		name := object.String(obj, "metadata", "labels", fluxNameLabel)
		if namespace := object.String(obj, "metadata", "labels", fluxNamespaceLabel); name != "" && namespace != "" {
			return &fluxError{namespace + "/" + name}
		}
	}
	return nil
}

// IsFluxs reports whether Flux has taken over the release that a live object belongs to.
func IsFluxs(live *object.Object) bool { return checkFluxLabels([]*object.Object{live}) != nil }

// checkRevisionsForFlux returns a *fluxError if Flux has made the last revision that worked, or a later one.
func (h *history) checkRevisionsForFlux(ctx context.Context, env *engine.Env) error {
	for _, found := range h.lineage {
		if !found.wasRenderedHere() {
			if err := checkFluxLabels(found.objects); err != nil {
				return err
			}
		}
	}
	// When its first upgrade fails, Flux may roll back to a revision that lacks the labels, and then tries again.
	if len(h.lineage) == 0 || h.lineage[0].wasRenderedHere() || h.lineage[0].release.RolledBackTo() == 0 {
		return nil
	}
	undone, err := h.read(ctx, h.lineage[0].release.Version-1)
	if undone == nil || stampOf(undone).belongsTo(undone) {
		return err
	}
	attempt := &revision{release: undone}
	if err := attempt.parse(env, nil, object.ParseStored); err != nil {
		return err
	}
	return checkFluxLabels(attempt.objects)
}

// checkObjectsForFlux returns a *fluxError if Flux has labelled one of the release's live objects. Only they show a
// HelmRelease that stores its revisions in another namespace. Labels that the chart sets itself do not count.
func (r *Release) checkObjectsForFlux(h *history, desired, live []*object.Object) error {
	for _, found := range h.lineage {
		desired = slices.Concat(desired, found.objects)
	}
	if checkFluxLabels(desired) != nil {
		return nil //nolint:nilerr // The labels are the chart's.
	}
	return checkFluxLabels(slices.DeleteFunc(slices.Clone(live), func(obj *object.Object) bool {
		return obj == nil || obj.GetAnnotations()[object.ReleaseNameAnnotation] == "" || r.isAnothers(obj)
	}))
}

func liveOf(edits []*apply.Edit) []*object.Object {
	live := make([]*object.Object, len(edits))
	for i, edit := range edits {
		live[i] = edit.Live
	}
	return live
}

// leaveToFlux returns the plan that makePlan does, unless Flux has taken the release over.
func leaveToFlux(
	ctx context.Context,
	env *engine.Env,
	h *history,
	makePlan func() (*engine.Plan, error),
) (plan *engine.Plan, err error) {
	if err = h.checkRevisionsForFlux(ctx, env); err == nil {
		plan, err = makePlan()
	}
	flux, isFluxs := errors.AsType[*fluxError](err)
	if !isFluxs {
		return plan, err
	}
	plan = engine.Skip(flux.Error())
	if latest := h.latest(); latest != nil {
		plan.Version, plan.PreviousVersion, plan.Outputs = h.chartVersion(), h.chartVersion(), outputs(env, h, latest)
	}
	return plan, nil
}

// reportFlux reports whether Flux has taken the release over, and then says so in its status.
func (r *Release) reportFlux(ctx context.Context, env *engine.Env, h *history, status *engine.Status) (bool, error) {
	err := h.checkRevisionsForFlux(ctx, env)
	if err == nil {
		err = r.checkObjectsForFlux(h, nil, status.Rows.Objects)
	}
	flux, isFluxs := errors.AsType[*fluxError](err)
	if !isFluxs {
		return false, err
	}
	// What Flux has changed since the plugin's last revision is no drift.
	if status.Message = flux.Error(); status.State == report.Drifted && h.latest().wasRenderedHere() {
		status.State, status.Drift = report.Current, nil
	}
	return true, nil
}

package release

import (
	"context"
	"reflect"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// wasRenderedByHelm4 finds out from its objects that a revision which seems Helm 3's is Helm 4's. Helm 3 drops the
// field that says so whenever it stores a revision again, as in a test, an upgrade or a rollback.
func (r *Release) wasRenderedByHelm4(ctx context.Context, env *engine.Env, h *history) bool {
	latest := h.latest()
	if r.spec.HelmVersion != 0 || h.version != helm.V3 || latest == nil || latest.stamp != nil {
		return false
	}
	// A chart whose output is random may favour Helm 4 once, and hardly this often.
	const rounds = 5
	for range rounds {
		by3 := r.reproducedBy(ctx, env, latest, helm.V3)
		if by3 == len(latest.objects) || r.reproducedBy(ctx, env, latest, helm.V4) <= by3 {
			return false
		}
	}
	return true
}

// reproducedBy counts the objects of a revision that a version of Helm renders again from its inputs.
func (r *Release) reproducedBy(
	ctx context.Context,
	env *engine.Env,
	stored *revision,
	version helm.Version,
) (count int) {
	ctx = progress.Muted(ctx)
	chosen, err := r.withVersion(ctx, version)
	if err != nil {
		return 0
	}
	chosen.postRenderer, chosen.spec.Lint = nil, false
	release := stored.release
	options := renderOptions{revision: release.Version, isInstall: stored.wasInstall(), values: release.Config}
	// Only the step's own chart has the subcharts, and only the stored one is sure to be of that version.
	if r.chart.Version() != release.Chart.Metadata.Version || len(release.Chart.Metadata.Dependencies) == 0 {
		options.stored = release.Chart
	}
	rendered, err := chosen.render(ctx, env, options)
	if err != nil {
		return 0
	}
	again := object.ByRef(rendered.objects)
	for _, obj := range stored.objects {
		if reflect.DeepEqual(again[object.RefOf(obj)], obj) {
			count++
		}
	}
	return count
}

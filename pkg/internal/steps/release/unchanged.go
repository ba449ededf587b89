package release

import (
	"context"
	"reflect"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// sameInputs reports whether a new revision would come from the same inputs as
// the deployed one, and if so returns the CRDs. It renders only where the stamp cannot tell.
func (r *Release) sameInputs(
	ctx context.Context,
	env *engine.Env,
	h *history,
	options renderOptions,
) (crds []*object.Object, same bool, err error) {
	deployed := h.latest()
	if !r.sameValues(deployed.release.Config, options.values) {
		return nil, false, nil
	}
	made := deployed.stamp
	known := made != nil && made.Chart != ""
	if known && (made.Chart != r.chart.DigestFor(h.lastVersion) || made.PostRenderer != r.postRenderer.Digest() ||
		made.Patches != r.patches.Digest()) {
		return nil, false, nil
	}
	loaded, err := r.loadChart(values.Copy(options.values), options)
	if err != nil {
		return nil, false, err
	}
	if crds, err = r.chartCRDs(ctx, env, loaded, r.patches.NewPass()); err != nil {
		return nil, false, err
	}
	apis, err := env.Cluster.APIs(ctx)
	if err != nil {
		return nil, false, err
	}
	apis = apis.With(crds)
	complete := apis.With(deployed.objects)
	unserved := slices.ContainsFunc(deployed.objects, func(obj *object.Object) bool {
		_, served := complete.Find(obj.GroupVersionKind())
		return !served
	})
	sameHelm := h.version == h.lastVersion
	trusted := known && sameHelm && !unserved && (!made.ReusedDefaults || options.defaults != nil) &&
		slices.Equal(made.Integers, values.Integers(options.values)) &&
		(made.APIs.HoldFor(apis) || r.givesSameOutput(ctx, env, deployed, crds, options))
	// Other mirrors may be for images that this release does not have, so only a rendering tells.
	if trusted && r.postRenderer == nil && made.Mirrors == env.Mirrors.Digest() {
		if err := r.check(ctx, loaded, options.values); err != nil {
			return nil, false, err
		}
		crds, err = r.withCRDHooks(ctx, crds, loaded, deployed.release.Hooks)
		return crds, true, err
	}

	options.revision, options.isInstall = deployed.release.Version, deployed.wasInstall()
	if !known && options.isInstall {
		options.revision = 1 // So Helm renders every install, whatever number it then gets.
	}
	again, err := r.renderOrExplain(ctx, env, options)
	if err != nil {
		return nil, false, err
	}
	// Two renderings show what a post-renderer has read of its own, and what is in subcharts, which a stored revision
	// lacks.
	mayBeRandom := (trusted && again.stamp.Rendered != made.Rendered) || (known && !sameHelm) ||
		(!known && helm.SameChart(deployed.release.Chart, again.release.Chart))
	// Tests often have random names, so they are compared only if they are to run and the stamp cannot vouch for them.
	withTests := r.spec.Test && (!known || made.Mirrors != env.Mirrors.Digest())
	same = sameRendering(deployed, &again.revision, withTests) ||
		(mayBeRandom && r.differsOnlyByChance(ctx, env, deployed, &again.revision, options))
	return again.crds, same, nil
}

// givesSameOutput is for a chart that gets other answers about APIs than when it was deployed. Many ask about an API
// that another step brings, and then do nothing with the answer. Errors are left to the whole rendering.
func (r *Release) givesSameOutput(
	ctx context.Context,
	env *engine.Env,
	deployed *revision,
	crds []*object.Object,
	options renderOptions,
) bool {
	if deployed.stamp.Output == "" {
		return false
	}
	given := values.Copy(options.values)
	loaded, loadErr := r.loadChart(given, options)
	target, err := helm.NewTarget(ctx, env.Cluster, env.Offline, crds)
	if loadErr != nil || err != nil {
		return false
	}
	output, err := r.version.DigestOutput(loaded, helm.RenderOptions{
		Name: r.spec.Name, Namespace: r.spec.Namespace, Revision: deployed.release.Version, IsInstall: deployed.wasInstall(),
		Values: given, Target: target, SkipSchemaValidation: true,
	})
	return err == nil && output == deployed.stamp.Output
}

func (r *Release) sameValues(stored, wanted map[string]any) bool {
	if r.spec.ReuseValues {
		// Helm's merge drops a null that meets a stored key, and keeps one that does not.
		stored, wanted = values.WithoutNulls(stored), values.WithoutNulls(wanted)
	}
	return values.Equal(stored, wanted)
}

// sameRendering compares by content, since each Helm lays a manifest out in its own way.
func sameRendering(a, b *revision, withTests bool) bool {
	hooks := func(of *revision) map[object.Ref]*object.Object {
		var objects []*object.Object
		for _, hook := range of.release.Hooks {
			if !isNeverRun(hook) || (withTests && isTest(hook)) {
				found, _ := object.ParseStored(hook.Path, []byte(hook.Manifest))
				objects = append(objects, found...)
			}
		}
		return object.ByRef(objects)
	}
	chartA, chartB := a.release.Chart.Metadata, b.release.Chart.Metadata
	return chartA.Name == chartB.Name && chartA.Version == chartB.Version && chartA.AppVersion == chartB.AppVersion &&
		reflect.DeepEqual(object.ByRef(a.objects), object.ByRef(b.objects)) && reflect.DeepEqual(hooks(a), hooks(b))
}

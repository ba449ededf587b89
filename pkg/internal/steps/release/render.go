package release

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/sops"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
)

type renderOptions struct {
	revision  int
	isInstall bool
	values    map[string]any
	// defaults, if set, take the place of the chart's own values.
	defaults map[string]any
	// inherits is the revision that some of the values come from, or nil.
	inherits *revision
	// stored, if set, is a revision's chart to render in place of the release's own. It has no subcharts.
	stored *helm.Chart
	// atAnotherTime and withoutLookup show what of a chart's output does not follow from its inputs.
	atAnotherTime, withoutLookup bool
}

func (r *Release) firstInstall() renderOptions {
	return renderOptions{revision: 1, isInstall: true, values: r.given.Values}
}

// rendering is a revision that has not been stored.
type rendering struct {
	revision

	// crds are applied first, and are no part of the manifest.
	crds []*object.Object
	// unmatched names the patches that have matched no object.
	unmatched error
	// from is what the chart was rendered with.
	from helm.RenderOptions
}

// mayGrow reports whether the chart may have more objects once the cluster has more.
func (r *rendering) mayGrow() bool {
	asked, chart := r.stamp.APIs, r.release.Chart
	return asked.All != "" || slices.Contains(slices.Collect(maps.Values(asked.Asked)), false) ||
		(r.apis == nil && helm.MayAskForAPIs(chart, r.release.Config)) || helm.MayLookUp(chart, r.release.Config)
}

// render does what helm template does, against env.Cluster if there is one.
func (r *Release) render(ctx context.Context, env *engine.Env, options renderOptions) (*rendering, error) {
	given := values.Copy(options.values)
	loaded, err := r.loadChart(given, options)
	if err != nil {
		return nil, err
	}
	if err := r.check(ctx, loaded, given); err != nil {
		return nil, err
	}
	patches := r.patches.NewPass()
	crds, err := r.chartCRDs(ctx, env, loaded, patches)
	if err != nil {
		return nil, err
	}
	target, err := helm.NewTarget(ctx, env.Cluster, env.Offline, crds)
	if err != nil {
		return nil, err
	}
	if options.withoutLookup {
		target = target.WithoutLookup()
	}
	from := helm.RenderOptions{
		Name: r.spec.Name, Namespace: r.spec.Namespace, Revision: options.revision, IsInstall: options.isInstall,
		Values: given, Target: target, Patches: patches, PostRenderer: r.postRenderer, Mirrors: env.Mirrors,
		SkipSchemaValidation: r.spec.SkipSchemaValidation, SubchartNotes: *r.spec.RenderSubchartNotes,
	}
	rendered, err := r.version.Render(ctx, loaded, from)
	if err != nil {
		return nil, err
	}
	result := &rendering{revision: r.newRevision(loaded, rendered, options), unmatched: patches.Unmatched(), from: from}
	result.stamp.Mirrors = env.Mirrors.Digest()
	if result.crds, err = r.withCRDHooks(ctx, crds, loaded, rendered.Hooks); err != nil {
		return nil, err
	}
	return result, result.parse(env, target.APIs, object.Parse)
}

func (r *Release) newRevision(loaded *helm.Chart, rendered *helm.Rendered, options renderOptions) revision {
	release := &helm.Release{
		Name: r.spec.Name, Namespace: r.spec.Namespace, Version: options.revision, Chart: loaded,
		Config: values.Copy(options.values), Manifest: rendered.Manifest, Hooks: rendered.Hooks,
		Info: &helm.Info{Notes: rendered.Notes},
	}
	if r.version == helm.V4 {
		release.ApplyMethod = helm.ClientSide
	}
	made := &stamp{
		Helm: r.version, PostRenderer: r.postRenderer.Digest(), Patches: r.patches.Digest(), Rendered: rendered.Digest,
		Output: rendered.Output, APIs: rendered.APIs, IsInstall: options.isInstall,
		ReusedDefaults: options.defaults != nil, Tested: r.spec.Test,
	}
	if options.stored == nil {
		made.Chart = r.chart.DigestFor(r.version)
	}
	return revision{release: release, stamp: made}
}

// loadChart returns the chart without the subcharts that the values disable.
func (r *Release) loadChart(given map[string]any, options renderOptions) (*helm.Chart, error) {
	if options.stored != nil {
		return options.stored, nil
	}
	loaded, err := r.chart.Load(r.version)
	if err != nil {
		return nil, err
	}
	if options.defaults != nil {
		loaded.Values = values.Copy(options.defaults)
	}
	if loaded, err = r.version.EnableDependencies(loaded, given); err != nil {
		return nil, fmt.Errorf("resolving the chart's dependencies: %w", err)
	}
	if options.atAnotherTime {
		helm.ShiftClock(loaded)
	}
	return loaded, nil
}

func (r *Release) check(ctx context.Context, loaded *helm.Chart, given map[string]any) error {
	if kind := loaded.Metadata.Type; kind != "" && kind != "application" {
		return fmt.Errorf("%s is a %s chart, which cannot be installed", loaded.Name(), kind)
	}
	if loaded.Metadata.Deprecated {
		progress.Warn(ctx, "the chart %s is deprecated", loaded.Name())
	}
	if _, isEncrypted := loaded.Values["sops"].(map[string]any); isEncrypted && sops.HasCiphertext(loaded.Values) {
		progress.Warn(ctx,
			"the values.yaml of the chart %s is encrypted with SOPS, and stays so; name it under valuesFrom too", loaded.Name())
	}
	if localonly.Is(ctx) && !r.spec.SkipSchemaValidation && helm.HasRemoteSchema(loaded) {
		return localonly.Refusal("to download what the chart's values.schema.json refers to")
	}
	if r.spec.Lint {
		return r.chart.Lint(r.version, values.Copy(given), r.spec.Namespace, r.spec.SkipSchemaValidation)
	}
	return nil
}

// allHooks returns the hooks of every event, as helm template prints them.
func (r *Release) allHooks(rendered *rendering) (objects []*object.Object, err error) {
	for _, hook := range rendered.release.Hooks {
		if !r.spec.DisableWebhooks && !isCRDHook(hook) {
			found, err := object.Parse(hook.Path, []byte(hook.Manifest))
			if err != nil {
				return nil, fmt.Errorf("rendering the chart: %w", err)
			}
			objects = append(objects, found...)
		}
	}
	return objects, nil
}

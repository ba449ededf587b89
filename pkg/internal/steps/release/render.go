package release

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	helm "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

type renderOptions struct {
	revision  int
	isInstall bool
	values    map[string]any
	// defaults, if set, take the place of the chart's own values.
	defaults map[string]any
	// inherits is the revision that some of the values come from, or nil.
	inherits *revision
	// stored, if set, is a record's chart to render in place of the release's own. It has no subcharts.
	stored *chart.Chart
	// atAnotherTime and withoutLookup show what of a chart's output does not follow from its inputs.
	atAnotherTime, withoutLookup bool
}

// rendering is a revision that has not been stored.
type rendering struct {
	revision

	// crds are applied first, and are no part of the manifest.
	crds []*object.Object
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
	crds, err := r.chartCRDs(loaded)
	if err != nil {
		return nil, err
	}
	target, err := newTarget(ctx, env.Cluster, crds)
	if err != nil {
		return nil, err
	}
	if options.withoutLookup {
		target.lookup = nil
	}
	if wanted := loaded.Metadata.KubeVersion; wanted != "" &&
		!chartutil.IsCompatibleRange(wanted, target.capabilities.KubeVersion.String()) {
		return nil, fmt.Errorf(
			"the chart requires kubeVersion %s, and the cluster is %s",
			wanted,
			target.capabilities.KubeVersion.String(),
		)
	}
	scope := func() (chartutil.Values, error) {
		return chartutil.ToRenderValues(loaded, given, chartutil.ReleaseOptions{
			Name:      r.spec.Name,
			Namespace: r.spec.Namespace,
			Revision:  options.revision,
			IsInstall: options.isInstall,
			IsUpgrade: !options.isInstall,
		}, target.capabilities)
	}
	top, err := scope()
	var files map[string]string
	if err == nil {
		files, err = target.render(loaded, top)
	}
	if err != nil {
		return nil, fmt.Errorf("rendering the chart: %w", err)
	}

	record := &helm.Release{
		Name:      r.spec.Name,
		Namespace: r.spec.Namespace,
		Version:   options.revision,
		Chart:     loaded,
		Config:    values.Copy(options.values),
		Info:      &helm.Info{},
	}
	if err := r.assemble(record, files); err != nil {
		return nil, err
	}
	result := &rendering{revision: revision{record: record, stamp: &stamp{
		PostRenderer: r.postRenderer.identity(), Rendered: digestOf(record.Manifest),
		IsInstall: options.isInstall, ReusedDefaults: options.defaults != nil, APIs: target.questions(loaded, scope),
	}}}
	if options.stored == nil {
		result.stamp.Chart = r.chart.Digest
	}
	if record.Manifest, err = r.postRenderer.run(ctx, record.Manifest); err != nil {
		return nil, err
	}
	if result.crds, err = r.withCRDHooks(ctx, crds, loaded, record.Hooks); err != nil {
		return nil, err
	}
	return result, result.parse(env, target.apis, object.Parse)
}

// loadChart returns the chart without the subcharts that the values disable.
func (r *Release) loadChart(given map[string]any, options renderOptions) (*chart.Chart, error) {
	if options.stored != nil {
		return options.stored, nil
	}
	loaded, err := r.chart.Load()
	if err != nil {
		return nil, err
	}
	if options.defaults != nil {
		loaded.Values = values.Copy(options.defaults)
	}
	if err := chartutil.ProcessDependenciesWithMerge(loaded, given); err != nil {
		return nil, fmt.Errorf("resolving the chart's dependencies: %w", err)
	}
	if options.atAnotherTime {
		shiftClock(loaded)
	}
	return loaded, nil
}

func (r *Release) check(ctx context.Context, loaded *chart.Chart, given map[string]any) error {
	if kind := loaded.Metadata.Type; kind != "" && kind != "application" {
		return fmt.Errorf("%s is a %s chart, which cannot be installed", loaded.Name(), kind)
	}
	if loaded.Metadata.Deprecated {
		progress.Warn(ctx, "the chart %s is deprecated", loaded.Name())
	}
	if r.spec.Lint {
		return r.chart.Lint(values.Copy(given), r.spec.Namespace)
	}
	return nil
}

// assemble sorts the rendered files into the record's notes, hooks and manifest.
func (r *Release) assemble(record *helm.Release, files map[string]string) error {
	const notesFile = "NOTES.txt"
	var notes []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasSuffix(name, notesFile) {
			continue
		}
		if *r.spec.RenderSubchartNotes || name == path.Join(record.Chart.Name(), "templates", notesFile) {
			notes = append(notes, files[name])
		}
		delete(files, name)
	}
	record.Info.Notes = strings.Join(notes, "\n")

	var budget object.Budget
	for name, text := range files {
		if err := budget.Spend([]byte(text)); err != nil {
			return fmt.Errorf("rendering the chart: %s: %w", name, err)
		}
	}
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return fmt.Errorf("rendering the chart: %s", object.WithoutInput(err))
	}
	var manifest strings.Builder
	for _, document := range manifests {
		fmt.Fprintf(&manifest, "---\n# Source: %s\n%s\n", document.Name, document.Content)
	}
	record.Hooks, record.Manifest = slices.Concat(hooks, crdHooks(files)), manifest.String()
	return nil
}

package helm

import (
	"cmp"
	"fmt"

	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/lint"
	"helm.sh/helm/v3/pkg/lint/support"
	"helm.sh/helm/v3/pkg/releaseutil"
)

type helm3 struct{}

func (helm3) load(files []*File) (*Chart, error) {
	buffered := make([]*loader.BufferedFile, len(files))
	for i, file := range files {
		buffered[i] = &loader.BufferedFile{Name: file.Name, Data: file.Data}
	}
	return loader.LoadFiles(buffered)
}

func (helm3) enableDependencies(chart *Chart, values map[string]any) (*Chart, error) {
	return chart, chartutil.ProcessDependenciesWithMerge(chart, values)
}

func (helm3) coalesceValues(chart *Chart, values map[string]any) (map[string]any, error) {
	return chartutil.CoalesceValues(chart, values)
}

func (helm3) coalesceTables(over, under map[string]any) map[string]any {
	return chartutil.CoalesceTables(over, under)
}

func (helm3) render(chart *Chart, options RenderOptions, hasAPI apiChecker) (map[string]string, error) {
	target, capabilities := options.Target, chartutil.DefaultCapabilities.Copy()
	capabilities.HelmVersion.Version = cmp.Or(moduleVersion("helm.sh/helm/v3"), capabilities.HelmVersion.Version)
	capabilities.KubeVersion = chartutil.KubeVersion{
		Version: target.version.GitVersion, Major: target.version.Major, Minor: target.version.Minor,
	}
	capabilities.APIVersions = target.apiVersions(capabilities.APIVersions)
	top, err := chartutil.ToRenderValuesWithSchemaValidation(chart, options.Values, chartutil.ReleaseOptions{
		Name: options.Name, Namespace: options.Namespace, Revision: options.Revision,
		IsInstall: options.IsInstall, IsUpgrade: !options.IsInstall,
	}, capabilities, options.SkipSchemaValidation)
	if err != nil {
		return nil, inChart(err)
	}
	if hasAPI != nil {
		top["Capabilities"] = &struct {
			*chartutil.Capabilities
			APIVersions apiChecker
		}{capabilities, hasAPI}
	}
	if target.lookup == nil {
		return inTemplate(engine.Render(chart, top))
	}
	return inTemplate(engine.RenderWithClientProvider(chart, top, target.lookup))
}

func (helm3) split(file string) map[string]string { return releaseutil.SplitManifests(file) }

func (helm3) sort(files map[string]string) (hooks []*Hook, documents []File, err error) {
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	for _, manifest := range manifests {
		documents = append(documents, File{Name: manifest.Name, Data: []byte(manifest.Content)})
	}
	return hooks, documents, err
}

func (helm3) lint(dir string, values map[string]any, namespace string, skipSchema bool) (problems []string) {
	for _, message := range lint.AllWithKubeVersionAndSchemaValidation(dir, values, namespace, nil, skipSchema).Messages {
		if message.Severity == support.ErrorSev {
			problems = append(problems, fmt.Sprintf("%s: %v", message.Path, message.Err))
		}
	}
	return problems
}

package helm

// Helm 4's getter, repo, postrenderer and action packages are left out: they would bring in its Wasm runtime.
import (
	"cmp"
	"encoding/json"
	"fmt"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chartv2 "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/lint"
	"helm.sh/helm/v4/pkg/chart/v2/lint/support"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
)

type helm4 struct{}

func (helm4) load(files []*File) (*Chart, error) {
	buffered := make([]*archive.BufferedFile, len(files))
	for i, file := range files {
		buffered[i] = &archive.BufferedFile{Name: file.Name, Data: file.Data}
	}
	loaded, err := loader.LoadFiles(buffered)
	if err != nil {
		return nil, err
	}
	if format := loaded.Metadata.APIVersion; format != chartv2.APIVersionV1 && format != chartv2.APIVersionV2 {
		return nil, fmt.Errorf("the chart has the apiVersion %q, and Helm 4 installs only v1 and v2", format)
	}
	return fromHelm4(loaded), nil
}

func (helm4) enableDependencies(chart *Chart, values map[string]any) (*Chart, error) {
	converted := toHelm4(chart)
	err := chartutil.ProcessDependencies(converted, values)
	return fromHelm4(converted), err
}

func (helm4) coalesceValues(chart *Chart, values map[string]any) (map[string]any, error) {
	return commonutil.CoalesceValues(toHelm4(chart), values)
}

func (helm4) coalesceTables(over, under map[string]any) map[string]any {
	return commonutil.CoalesceTables(over, under)
}

func (helm4) render(chart *Chart, options RenderOptions, hasAPI apiChecker) (map[string]string, error) {
	target, capabilities := options.Target, common.DefaultCapabilities.Copy()
	capabilities.HelmVersion.Version = cmp.Or(moduleVersion("helm.sh/helm/v4"), capabilities.HelmVersion.Version)
	capabilities.KubeVersion = common.KubeVersion{
		Version: target.version.GitVersion, Major: target.version.Major, Minor: target.version.Minor,
	}
	if given := target.offline.KubeVersion; given != "" {
		// Unlike Helm 3, it shows charts a suffix such as -gke.1.
		parsed, err := common.ParseKubeVersion(given)
		if err != nil {
			return nil, err
		}
		capabilities.KubeVersion = *parsed
	}
	capabilities.APIVersions = target.apiVersions(capabilities.APIVersions)
	converted := toHelm4(chart)
	top, err := commonutil.ToRenderValuesWithSchemaValidation(converted, options.Values, common.ReleaseOptions{
		Name: options.Name, Namespace: options.Namespace, Revision: options.Revision,
		IsInstall: options.IsInstall, IsUpgrade: !options.IsInstall,
	}, capabilities, options.SkipSchemaValidation)
	if err != nil {
		return nil, inChart(err)
	}
	if hasAPI != nil {
		top["Capabilities"] = &struct {
			*common.Capabilities
			APIVersions apiChecker
		}{capabilities, hasAPI}
	}
	if target.lookup == nil {
		return inTemplate(engine.Render(converted, top))
	}
	return inTemplate(engine.RenderWithClientProvider(converted, top, target.lookup))
}

func (helm4) split(file string) map[string]string { return releaseutil.SplitManifests(file) }

func (helm4) sort(files map[string]string) (hooks []*Hook, documents []File, err error) {
	found, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	for _, manifest := range manifests {
		documents = append(documents, File{Name: manifest.Name, Data: []byte(manifest.Content)})
	}
	convert(found, &hooks)
	return hooks, documents, err
}

func (helm4) lint(dir string, values map[string]any, namespace string, skipSchema bool) (problems []string) {
	for _, message := range lint.RunAll(dir, values, namespace, lint.WithSkipSchemaValidation(skipSchema)).Messages {
		if message.Severity == support.ErrorSev {
			problems = append(problems, fmt.Sprintf("%s: %v", message.Path, message.Err))
		}
	}
	return problems
}

func toHelm4(chart *Chart) *chartv2.Chart {
	files := func(from []*File) (to []*common.File) {
		for _, file := range from {
			to = append(to, &common.File{Name: file.Name, Data: file.Data})
		}
		return to
	}
	converted := &chartv2.Chart{
		Templates: files(chart.Templates), Files: files(chart.Files), Values: chart.Values, Schema: chart.Schema,
	}
	convert(chart.Metadata, &converted.Metadata)
	convert(chart.Lock, &converted.Lock)
	for _, subchart := range chart.Dependencies() {
		converted.AddDependency(toHelm4(subchart))
	}
	return converted
}

func fromHelm4(chart *chartv2.Chart) *Chart {
	files := func(from []*common.File) (to []*File) {
		for _, file := range from {
			to = append(to, &File{Name: file.Name, Data: file.Data})
		}
		return to
	}
	converted := &Chart{
		Templates: files(chart.Templates), Files: files(chart.Files), Values: chart.Values, Schema: chart.Schema,
	}
	convert(chart.Metadata, &converted.Metadata)
	convert(chart.Lock, &converted.Lock)
	for _, subchart := range chart.Dependencies() {
		converted.AddDependency(fromHelm4(subchart))
	}
	return converted
}

// convert copies between the two versions' types for one part of a release. It cannot fail: each version reads the
// JSON that the other one stores.
func convert[From, To any](from From, to *To) {
	data, _ := json.Marshal(from)
	_ = json.Unmarshal(data, to)
}

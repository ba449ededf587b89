package helm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"sort"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/patch"
)

// RenderOptions is all that a rendering depends on, besides the chart.
type RenderOptions struct {
	Name, Namespace string
	Revision        int
	IsInstall       bool
	Values          map[string]any
	Target          Target
	Patches         *patch.Pass
	PostRenderer    *PostRenderer
	Mirrors         images.Mirrors

	SkipSchemaValidation, SubchartNotes bool
}

// Rendered is what a chart gives.
type Rendered struct {
	Manifest, Notes string
	Hooks           []*Hook
	// Digest is of what the post-renderer was given, or would have been.
	Digest string
	// Output is what Version.DigestOutput gives.
	Output string
	APIs   APIAnswers
}

// Render does what helm template does. The chart must come from EnableDependencies, or from a revision.
func (v Version) Render(ctx context.Context, chart *Chart, options RenderOptions) (*Rendered, error) {
	actual := options.Target.version.GitVersion
	if wanted := chart.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, actual) {
		return nil, fmt.Errorf("the chart requires kubeVersion %s, and the cluster is %s", wanted, actual)
	}
	files, err := v.library().render(chart, options, nil)
	// Helm puts a schema that it cannot load down to the values.
	if err != nil && strings.Contains(err.Error(), "failing loading") {
		return nil, fmt.Errorf("the chart's values.schema.json refers to a schema that cannot be loaded; use %s to do "+
			"without it:\n%w", settings.Enabled(ctx, "skipSchemaValidation"), err)
	}
	if err != nil {
		return nil, fmt.Errorf("rendering the chart: %w", err)
	}
	result := &Rendered{Notes: cutNotes(files, chart, options.SubchartNotes), APIs: v.apiAnswers(chart, options)}
	result.Output = digestOfFiles(files)
	if err := checkSize(files); err != nil {
		return nil, fmt.Errorf("rendering the chart: %w", err)
	}
	if !options.Patches.IsEmpty() {
		if err := v.patchFiles(files, options); err != nil {
			return nil, err
		}
	}
	if options.PostRenderer != nil && v == V4 {
		if files, result.Digest, err = options.PostRenderer.runOnFiles(ctx, files); err != nil {
			return nil, err
		}
	}
	hooks, documents, err := v.library().sort(files)
	if err != nil {
		return nil, inChart(fmt.Errorf("rendering the chart: %s", object.WithoutInput(err)))
	}
	var manifest strings.Builder
	for _, document := range documents {
		fmt.Fprintf(&manifest, "---\n# Source: %s\n%s\n", document.Name, document.Data)
	}
	result.Hooks, result.Manifest = slices.Concat(hooks, crdHooks(files)), manifest.String()
	result.Digest = cmp.Or(result.Digest, Digest(result.Manifest))
	if options.PostRenderer != nil && v != V4 {
		if result.Manifest, err = options.PostRenderer.run(ctx, result.Manifest); err != nil {
			return nil, err
		}
	}
	result.useMirrors(options.Mirrors)
	return result, nil
}

// DigestOutput returns a digest of the text of a chart's templates, but for the notes. It takes a fraction of the time
// of Render, which parses that text.
func (v Version) DigestOutput(chart *Chart, options RenderOptions) (string, error) {
	files, err := v.library().render(chart, options, nil)
	cutNotes(files, chart, false)
	return digestOfFiles(files), err
}

func digestOfFiles(files map[string]string) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		parts = append(parts, name, files[name])
	}
	return Digest(parts...)
}

// cutNotes takes the notes out of the rendered files.
func cutNotes(files map[string]string, chart *Chart, ofSubcharts bool) string {
	const notesFile = "NOTES.txt"
	var notes []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !strings.HasSuffix(name, notesFile) {
			continue
		}
		// Helm puts a line between two notes, and none after those that are still empty.
		if isOwn := name == path.Join(chart.Name(), "templates", notesFile); isOwn || ofSubcharts {
			if len(notes) > 0 || files[name] != "" {
				notes = append(notes, files[name])
			}
		}
		delete(files, name)
	}
	return strings.Join(notes, "\n")
}

func checkSize(files map[string]string) error {
	var budget object.Budget
	for name, text := range files {
		if err := budget.Spend([]byte(text)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

// crdHooks finds the crd-install hooks among rendered files.
func crdHooks(files map[string]string) []*Hook {
	var hooks []*Hook
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if !strings.Contains(files[name], string(HookCRDInstall)) {
			continue
		}
		for _, document := range inOrder(releaseutil.SplitManifests(files[name])) {
			// Helm has parsed these already, and refused what is no object.
			found, _ := object.ParseStored(name, []byte(document))
			if len(found) != 1 {
				continue
			}
			events := object.String(found[0], "metadata", "annotations", HookAnnotation)
			if strings.Contains(events, string(HookCRDInstall)) {
				hooks = append(hooks, &Hook{
					Name: found[0].GetName(), Kind: found[0].GetKind(), Path: name, Manifest: document,
					Events: []HookEvent{HookCRDInstall},
				})
			}
		}
	}
	return hooks
}

// inOrder returns the documents that either version's SplitManifests has found, in the order of their file.
func inOrder(documents map[string]string) []string {
	ordered := slices.Collect(maps.Keys(documents))
	sort.Sort(releaseutil.BySplitManifestsOrder(ordered))
	for i, key := range ordered {
		ordered[i] = documents[key]
	}
	return ordered
}

package helm

import "slices"

// RenderTemplates returns the text of each template, notes and hooks among them. It checks no schema, applies no patch
// and runs no post-renderer.
func (v Version) RenderTemplates(chart *Chart, options RenderOptions) (map[string]string, error) {
	options.SkipSchemaValidation = true
	return v.library().render(chart, options, nil)
}

// Clone returns a chart that shares its files and values with the given one, and whose lists of templates and of
// subcharts may be changed.
func Clone(chart *Chart) *Chart {
	clone := *chart
	clone.Templates = slices.Clone(chart.Templates)
	clone.SetDependencies()
	for _, subchart := range chart.Dependencies() {
		clone.AddDependency(Clone(subchart))
	}
	return &clone
}

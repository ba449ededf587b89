// Package helm loads, renders and stores releases with Helm's libraries. It and the packages below it are the only
// ones that import those, so that a major version of Helm can be added or dropped here.
package helm

import (
	"context"
	"runtime/debug"
	"strconv"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
)

// Version is the major version of Helm whose rules render a chart.
type Version int

// The versions that the plugin has.
const (
	V3 Version = 3
	V4 Version = 4
)

// Other returns the other of the two versions.
func (v Version) Other() Version { return V3 + V4 - v }

// library is all in which the versions differ. Both take and return charts in Helm 3's types, which hold the same.
type library interface {
	load(files []*File) (*Chart, error)
	enableDependencies(chart *Chart, values map[string]any) (*Chart, error)
	coalesceValues(chart *Chart, values map[string]any) (map[string]any, error)
	coalesceTables(over, under map[string]any) map[string]any
	// render returns the text of each template. hasAPI, if set, answers .Capabilities.APIVersions.Has.
	render(chart *Chart, options RenderOptions, hasAPI apiChecker) (map[string]string, error)
	split(file string) (documents map[string]string)
	sort(files map[string]string) (hooks []*Hook, documents []File, err error)
	lint(dir string, values map[string]any, namespace string, skipSchema bool) (problems []string)
}

func (v Version) library() library {
	if v == V4 {
		return helm4{}
	}
	return helm3{}
}

// Load makes a chart of its files.
func (v Version) Load(files []*File) (*Chart, error) {
	chart, err := v.library().load(files)
	return chart, inChart(err)
}

// EnableDependencies returns the chart without the subcharts that the values disable, and with the values that it
// imports from the others. It may change the chart that it is given.
func (v Version) EnableDependencies(chart *Chart, values map[string]any) (*Chart, error) {
	chart, err := v.library().enableDependencies(chart, values)
	return chart, inChart(err)
}

// CoalesceValues returns a revision's values over those of its chart, as its templates get them.
func (v Version) CoalesceValues(of *Release) (map[string]any, error) {
	return v.library().coalesceValues(of.Chart, of.Config)
}

// ReuseValues does what --reuse-values does: it returns the given values over those of a revision, and the defaults
// that take the place of the new chart's. It may change given.
func (v Version) ReuseValues(given map[string]any, from *Release) (values, defaults map[string]any, err error) {
	defaults, err = v.CoalesceValues(from)
	return v.library().coalesceTables(given, from.Values()), defaults, err
}

// Lint returns what "helm lint" calls errors, for the chart in a folder.
func (v Version) Lint(dir string, values map[string]any, namespace string, skipSchema bool) []string {
	return v.library().lint(dir, values, namespace, skipSchema)
}

// moduleVersion returns the version of a module in this program. A test's binary does not know them.
func moduleVersion(path string) string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == path {
				return module.Version
			}
		}
	}
	return ""
}

// Setting returns how the user chooses the version: --helm-version=4, or helmVersion: 4.
func (v Version) Setting(ctx context.Context) string {
	return settings.Assignment(ctx, "helmVersion", strconv.Itoa(int(v)))
}

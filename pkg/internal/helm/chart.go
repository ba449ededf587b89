package helm

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
)

// Chart is a chart that has been loaded.
type Chart = chart.Chart

// File is one of its files.
type File = chart.File

// Mentions reports whether a template of the chart or of a subchart has a word.
func Mentions(loaded *Chart, word string) bool {
	inFile := func(file *File) bool { return bytes.Contains(file.Data, []byte(word)) }
	inSubchart := func(subchart *Chart) bool { return Mentions(subchart, word) }
	return slices.ContainsFunc(loaded.Templates, inFile) || slices.ContainsFunc(loaded.Dependencies(), inSubchart)
}

// Digest returns a short digest of some texts.
func Digest(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}

// SameChart compares with what a revision has of a chart, which is all but the subcharts.
func SameChart(stored, loaded *Chart) bool {
	files := func(of *Chart) map[string]string {
		content := map[string]string{}
		for _, file := range slices.Concat(of.Templates, of.Files) {
			content[file.Name] = string(file.Data)
		}
		return content
	}
	a, b := stored.Metadata, loaded.Metadata
	sameDependency := func(a, b *chart.Dependency) bool { return a.Name == b.Name && a.Version == b.Version }
	if !slices.EqualFunc(a.Dependencies, b.Dependencies, sameDependency) ||
		(stored.Lock != nil && loaded.Lock != nil &&
			!slices.EqualFunc(stored.Lock.Dependencies, loaded.Lock.Dependencies, sameDependency)) {
		return false
	}
	// Helm 4 drops the nulls among a chart's defaults.
	return a.Name == b.Name && a.Version == b.Version && a.AppVersion == b.AppVersion &&
		maps.Equal(files(stored), files(loaded)) &&
		values.Equal(values.WithoutNulls(stored.Values), values.WithoutNulls(loaded.Values))
}

// ShiftClock makes a chart's now a time that differs from the present in every digit that a template may print.
// Helm's engine takes no functions of its caller's.
func ShiftClock(loaded *Chart) {
	action, now := regexp.MustCompile(`(?s){{.*?}}`), regexp.MustCompile(`([\s({])now([\s)}|.])`)
	for i, file := range loaded.Templates {
		if bytes.Contains(file.Data, []byte("now")) {
			loaded.Templates[i] = &File{Name: file.Name, Data: action.ReplaceAllFunc(file.Data, func(text []byte) []byte {
				return now.ReplaceAll(text, []byte(`$1(dateModify "-9805h31m31s" now)$2`))
			})}
		}
	}
	for _, subchart := range loaded.Dependencies() {
		ShiftClock(subchart)
	}
}

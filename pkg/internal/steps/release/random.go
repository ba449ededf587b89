package release

import (
	"bytes"
	"context"
	"encoding/base64"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/release/values"
)

// differsOnlyByChance reports whether a revision that someone else made came from this chart, although the chart
// renders differently each time. Helm's record has the chart without its subcharts, and says nothing of a
// post-renderer. So the chart is rendered once more, and all in which the two renderings agree must be in the revision.
func (r *Release) differsOnlyByChance(ctx context.Context, env *engine.Env, deployed, first *revision, options renderOptions) bool {
	if !sameChart(deployed.record.Chart, first.record.Chart) {
		return false
	}
	// At its install the chart found nothing to look up, and made up what it now finds.
	options.atAnotherTime, options.withoutLookup = true, true
	second, err := r.render(progress.Muted(ctx), env, options)
	if err != nil {
		options.withoutLookup = false
		if second, err = r.render(progress.Muted(ctx), env, options); err != nil {
			return false
		}
	}
	stored, a, b := contentOf(deployed), contentOf(first), contentOf(&second.revision)
	for ref, obj := range stored {
		if !agrees(obj, a[ref], b[ref]) {
			return false
		}
	}
	return !slices.ContainsFunc(slices.Collect(maps.Keys(a)), func(ref object.Ref) bool { return b[ref] != nil && stored[ref] == nil })
}

func sameChart(stored, loaded *chart.Chart) bool {
	files := func(of *chart.Chart) map[string]string {
		content := map[string]string{}
		for _, file := range slices.Concat(of.Templates, of.Files) {
			content[file.Name] = string(file.Data)
		}
		return content
	}
	a, b := stored.Metadata, loaded.Metadata
	// Helm 4 drops the nulls among a chart's defaults.
	return a.Name == b.Name && a.Version == b.Version && a.AppVersion == b.AppVersion && maps.Equal(files(stored), files(loaded)) &&
		values.Equal(values.WithoutNulls(stored.Values), values.WithoutNulls(loaded.Values))
}

// contentOf returns a revision's objects and hooks, with Secrets decoded. A hook often has a random
// name, so hooks are named by their template and their place in it.
func contentOf(of *revision) map[object.Ref]any {
	content := map[object.Ref]any{}
	add := func(ref object.Ref, obj *object.Object) {
		for content[ref] != nil {
			ref.Name += "+"
		}
		obj = obj.DeepCopy()
		if data, isMap := obj.Object["data"].(map[string]any); isMap && object.KindOf(obj) == object.Secret {
			for key, value := range data {
				text, _ := value.(string)
				if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
					data[key] = string(decoded)
				}
			}
		}
		content[ref] = obj.Object
	}
	for _, obj := range of.objects {
		add(object.RefOf(obj), obj)
	}
	for _, hook := range slices.DeleteFunc(slices.Clone(of.record.Hooks), isNeverRun) {
		objects, _ := object.ParseStored(hook.Path, []byte(hook.Manifest))
		for _, obj := range objects {
			add(object.Ref{Kind: hook.Kind, Name: hook.Path}, obj)
		}
	}
	return content
}

// agrees reports whether stored has all that two renderings have in common, and nothing that both lack.
func agrees(stored, a, b any) bool {
	if reflect.DeepEqual(stored, a) || reflect.DeepEqual(stored, b) {
		return true
	}
	if reflect.DeepEqual(a, b) {
		return false
	}
	if a == nil || b == nil {
		return true
	}
	switch stored := stored.(type) {
	case map[string]any:
		mapA, _ := a.(map[string]any)
		mapB, _ := b.(map[string]any)
		for key := range with(stored, mapA) {
			if !agrees(stored[key], mapA[key], mapB[key]) {
				return false
			}
		}
		return true
	case []any:
		listA, _ := a.([]any)
		listB, _ := b.([]any)
		return itemsAgree(stored, listA, listB, agrees)
	case string:
		textA, _ := a.(string)
		textB, _ := b.(string)
		return itemsAgree(linesOf(stored), linesOf(textA), linesOf(textB), func(stored, a, b string) bool { return a != b || stored == a })
	default:
		return stored != nil
	}
}

func itemsAgree[T any](stored, a, b []T, agree func(stored, a, b T) bool) bool {
	if len(a) != len(b) {
		return true
	}
	for i := range min(len(stored), len(a)) {
		if !agree(stored[i], a[i], b[i]) {
			return false
		}
	}
	return len(stored) == len(a)
}

// linesOf makes a certificate or a key one line: two that were made in the same second have lines in common.
func linesOf(text string) []string {
	pem := regexp.MustCompile(`(?s)-----BEGIN .*?-----END `)
	return strings.Split(pem.ReplaceAllStringFunc(text, func(block string) string { return strings.ReplaceAll(block, "\n", "") }), "\n")
}

// shiftClock makes a chart's now a time that differs from the present in every digit that a template may print.
// Helm's engine takes no functions of its caller's.
func shiftClock(loaded *chart.Chart) {
	action, now := regexp.MustCompile(`(?s){{.*?}}`), regexp.MustCompile(`([\s({])now([\s)}|.])`)
	for i, file := range loaded.Templates {
		if bytes.Contains(file.Data, []byte("now")) {
			loaded.Templates[i] = &chart.File{Name: file.Name, Data: action.ReplaceAllFunc(file.Data, func(text []byte) []byte {
				return now.ReplaceAll(text, []byte(`$1(dateModify "-9805h31m31s" now)$2`))
			})}
		}
	}
	for _, subchart := range loaded.Dependencies() {
		shiftClock(subchart)
	}
}

package release

import (
	"context"
	"encoding/base64"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// differsOnlyByChance reports whether a revision matches a rendering of a chart that renders differently each time.
// It renders the chart once more: all in which the two renderings agree must be in the revision.
func (r *Release) differsOnlyByChance(
	ctx context.Context,
	env *engine.Env,
	deployed, first *revision,
	options renderOptions,
) bool {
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
	// An object with a random name is in only one of the three.
	var unmatched int
	for ref := range with(stored, a) {
		switch {
		case a[ref] == nil && b[ref] == nil:
			unmatched++
		case stored[ref] == nil && b[ref] == nil:
			unmatched--
		case !agrees(stored[ref], a[ref], b[ref]):
			return false
		}
	}
	return unmatched <= 0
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
	for _, hook := range slices.DeleteFunc(slices.Clone(of.release.Hooks), isNeverRun) {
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
		return itemsAgree(linesOf(stored), linesOf(textA), linesOf(textB), linesAgree)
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

// linesAgree reports whether stored starts and ends with the whole words that a and b do.
func linesAgree(stored, a, b string) bool {
	if a == b {
		return stored == a
	}
	word := regexp.MustCompile(`[\w+/=-]+|.`)
	wordsA, wordsB := word.FindAllString(a, -1), word.FindAllString(b, -1)
	shortest, start, end := min(len(wordsA), len(wordsB)), 0, 0
	for start < shortest && wordsA[start] == wordsB[start] {
		start++
	}
	for start+end < shortest && wordsA[len(wordsA)-1-end] == wordsB[len(wordsB)-1-end] {
		end++
	}
	return strings.HasPrefix(stored, strings.Join(wordsA[:start], "")) &&
		strings.HasSuffix(stored, strings.Join(wordsA[len(wordsA)-end:], ""))
}

// linesOf makes a certificate or a key one line: two that were made in the same second have lines in common.
func linesOf(text string) []string {
	pem := regexp.MustCompile(`(?s)-----BEGIN .*?-----END `)
	return strings.Split(
		pem.ReplaceAllStringFunc(text, func(block string) string { return strings.ReplaceAll(block, "\n", "") }),
		"\n",
	)
}

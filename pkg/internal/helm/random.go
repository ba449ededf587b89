package helm

import (
	"reflect"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Agrees reports whether stored has all that two renderings have in common, and nothing that both lack.
func Agrees(stored, a, b any) bool {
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
		for key := range sets.KeySet(stored).Union(sets.KeySet(mapA)) {
			if !Agrees(stored[key], mapA[key], mapB[key]) {
				return false
			}
		}
		return true
	case []any:
		listA, _ := a.([]any)
		listB, _ := b.([]any)
		return itemsAgree(stored, listA, listB, Agrees)
	case string:
		textA, _ := a.(string)
		textB, _ := b.(string)
		return itemsAgree(LinesOf(stored), LinesOf(textA), LinesOf(textB), linesAgree)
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

// LinesOf splits a rendered text. It makes a certificate or a key one line, since two that were made in the same
// second have lines in common.
func LinesOf(text string) []string {
	pem := regexp.MustCompile(`(?s)-----BEGIN .*?-----END `)
	return strings.Split(
		pem.ReplaceAllStringFunc(text, func(block string) string { return strings.ReplaceAll(block, "\n", "") }),
		"\n",
	)
}

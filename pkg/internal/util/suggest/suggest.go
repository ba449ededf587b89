// Package suggest finds what a mistyped word was meant to be.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Closest returns the candidate that word nearly is, or "". Case, dashes and
// underscores are ignored, so that create_namespace finds createNamespace.
func Closest(word string, candidates []string) string {
	plain := strings.NewReplacer("_", "", "-", "")
	word = plain.Replace(strings.ToLower(word))
	best, limit := "", 2
	if len(word) <= 4 {
		limit = 1
	}
	for _, candidate := range candidates {
		if distance := slips(word, plain.Replace(strings.ToLower(candidate))); distance <= limit {
			best, limit = candidate, distance-1
		}
	}
	return best
}

// slips counts the typing mistakes between two words. Swapping two letters is one.
func slips(a, b string) int {
	distance := levenshtein.ComputeDistance(a, b)
	if distance == 2 && slices.Equal(slices.Sorted(slices.Values([]rune(a))), slices.Sorted(slices.Values([]rune(b)))) {
		return 1
	}
	return distance
}

// Hint returns `; did you mean "x"?` to end an error with, or "".
func Hint(word string, candidates []string) string {
	if closest := Closest(word, candidates); closest != "" {
		return fmt.Sprintf("; did you mean %q?", closest)
	}
	return ""
}

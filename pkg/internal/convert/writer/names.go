package writer

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

var word = regexp.MustCompile(`[A-Za-z0-9]+`)

// Label makes a DNS label of a text, with room for a number.
func Label(text string) string {
	words := word.FindAllString(strings.ToLower(text), -1)
	return cmp.Or(strings.TrimRight(fmt.Sprintf("%.57s", strings.Join(words, "-")), "-"), "step")
}

// Names holds the names that have been given out, in lower case, since an environment variable may be named after one.
type Names map[string]bool

// Step returns a name for a step that no other has.
func (n Names) Step(text string) string { return n.free(Label(text), "-") }

// Variable returns a name for a variable that no other has.
func (n Names) Variable(text string) string {
	name := strings.Join(word.FindAllString(text, -1), "_")
	if name == "" || strings.IndexAny(name, "0123456789") == 0 {
		name = "v" + name
	}
	return n.free(name, "_")
}

func (n Names) free(wanted, separator string) string {
	name := wanted
	for i := 2; n[strings.ToLower(name)]; i++ {
		name = fmt.Sprintf("%s%s%d", wanted, separator, i)
	}
	n[strings.ToLower(name)] = true
	return name
}

// IsWithin reports whether one of Helm's key paths is another, or leads into it.
func IsWithin(key, outer string) bool {
	return key == outer || strings.HasPrefix(key, outer+".") || strings.HasPrefix(key, outer+"[")
}

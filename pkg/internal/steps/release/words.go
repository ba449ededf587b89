package release

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// words returns those of each object, each with its field, so that a random word in a config file does not hide the
// rest. Their order counts unless a template may list a map's keys or values, whose order is left to chance.
func (r *rendering) words() map[object.Ref]sets.Set[string] {
	isOrdered := !slices.ContainsFunc([]string{"keys ", "keys}", "| values", "(values ", "= values ", "{ values "},
		func(call string) bool { return helm.Mentions(r.release.Chart, call) })
	all := map[object.Ref]sets.Set[string]{}
	for ref, content := range contentOf(&r.revision) {
		found := wordSet{sets.New[string](), isOrdered}
		found.add("", content)
		all[ref] = found.words
	}
	return all
}

type wordSet struct {
	words     sets.Set[string]
	isOrdered bool
}

func (w wordSet) add(field string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			w.words.Insert(field + "/" + key)
			w.add(field+"/"+key, item)
		}
	case []any:
		for i, item := range value {
			fields, _ := item.(map[string]any)
			name, _ := fields["name"].(string)
			if w.isOrdered {
				name = strconv.Itoa(i)
			}
			w.add(field+"/"+name, item)
		}
	default:
		for _, line := range helm.LinesOf(fmt.Sprint(value)) {
			w.addLine(field, line)
		}
	}
}

func (w wordSet) addLine(field, line string) {
	if w.isOrdered {
		w.words.Insert(field + "\n" + line)
	}
	// With its key, two lines cannot swap their values unnoticed.
	if key, _, isSetting := strings.Cut(line, ": "); isSetting {
		field += "\n" + strings.TrimSpace(key)
	}
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune(",;[]{}", r)
	}) {
		w.words.Insert(field + " " + word)
		// A URL has a host beside its password. But two certificates, two times or two short pieces may agree by chance.
		const longestWord, shortestPart = 200, 3
		if len(word) > longestWord {
			continue
		}
		for part := range strings.FieldsFuncSeq(word, func(r rune) bool { return strings.ContainsRune(":/@.-_=?&", r) }) {
			if len(part) >= shortestPart && unicode.IsLetter(rune(part[0])) {
				w.words.Insert(field + " " + part)
			}
		}
	}
}

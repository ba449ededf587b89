package redact

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// longestPlain is the length beyond which even a text of ordinary words does not occur by chance.
const longestPlain = 16

// partsOf returns the pieces of a Secret's value that a program may print without the rest.
func partsOf(value string) []string {
	// A line that only opens a section, such as "server:", has no value in it.
	lines := slices.DeleteFunc(linesOf(value), func(line string) bool {
		return strings.HasSuffix(line, ":") && isPlain(condense(line, nil))
	})
	return append(lines, credentialsIn(value)...)
}

// linesOf is needed because a log, a diff or a prefix may part the lines.
func linesOf(value string) (lines []string) {
	if !strings.Contains(value, "\n") {
		return nil
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= shortest {
			lines = append(lines, withEscaped(line)...)
		}
	}
	return lines
}

// credentialsIn returns what a config file or a connection string has as passwords, keys and tokens.
func credentialsIn(text string) (found []string) {
	if !strings.ContainsAny(text, ":=> \t") {
		return nil
	}
	// Where a value without quotes ends depends on the format, so each of these is tried.
	for _, pattern := range []string{
		credentialKey + `(?:"((?:[^"\\\n]|\\.)+)"|'((?:[^'\n]|'')+)'|([^\s"'][^\n]*))`,
		credentialKey + `([^\s"']\S*)`,
		credentialKey + `([^\s"',;&<})]+)`,
		// The password in a URL.
		`:([^\s:/@]+)@`,
	} {
		for _, groups := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found = append(found, strings.TrimSpace(strings.Join(groups[1:], "")))
		}
	}
	return found
}

const (
	// credentialName matches the end of a setting's name.
	credentialName = `(?i)(?:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?|auth|[\w-]key)`
	// credentialKey also matches what is between that and its value.
	credentialKey = credentialName + `["']?(?:[ \t]*[:=>]+[ \t]*|[ \t]+)`
)

// NamesCredential reports whether a setting's name is that of a password, a key or a token.
func NamesCredential(name string) bool {
	return regexp.MustCompile(credentialName + `$`).MatchString(name)
}

// isPlain reports whether a condensed text reads like an ordinary word or two.
func isPlain(text string) bool {
	return len(text) <= longestPlain && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz-_./:") == ""
}

// isOrdinary reports whether a match is no more than a part that is public, or that is there by chance, as the line
// "- namespace" is in "--namespace".
func (r *Redactor) isOrdinary(text string, found match) bool {
	if found.level > part {
		return false
	}
	if r.public.Has(found.text) {
		return true
	}
	return isPlain(found.text) &&
		(!r.plain.Has(text[found.start:found.end]) || isInWord(text, found.start-1) || isInWord(text, found.end))
}

// isInWord reports whether a text has a letter, a digit or a dash at a place. That of an escape such as \n is none.
func isInWord(text string, at int) bool {
	if at < 0 || at >= len(text) || (at > 0 && text[at-1] == '\\') {
		return false
	}
	lower := text[at] | 0x20
	return text[at] == '-' || (text[at] >= '0' && text[at] <= '9') || (lower >= 'a' && lower <= 'z')
}

// shownBy returns the condensed texts of an index that objects have in clear.
func shownBy(objects []*object.Object, texts *index) sets.Set[string] {
	shown := sets.New[string]()
	for _, obj := range objects {
		if obj == nil || len(texts.levels) == 0 {
			continue
		}
		// A controller may quote a secret in a status, and kubectl copies a Secret's data into an annotation.
		content := maps.Clone(obj.Object)
		delete(content, "status")
		if object.KindOf(obj) == object.Secret {
			content = map[string]any{"name": obj.GetName(), "namespace": obj.GetNamespace(), "labels": obj.GetLabels()}
		}
		for _, found := range texts.find(fmt.Sprint(content)) {
			shown.Insert(found.text)
		}
	}
	return shown
}

func (r *Redactor) addPublic(texts sets.Set[string]) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.public == nil {
		r.public = sets.New[string]()
	}
	maps.Copy(r.public, texts)
}

package helmfile

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/leak"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
)

// form is one way in which templates commonly write a value, with the function that gives it in a bootstrap file.
type form struct{ text, function string }

func formsOf(value string) []form {
	forms := []form{
		{base64.StdEncoding.EncodeToString([]byte(value)), "base64encode"},
		{fmt.Sprintf("%x", sha256.Sum256([]byte(value))), "sha256"},
		{value, ""},
		{url.QueryEscape(value), "urlencode"},
	}
	if trimmed := strings.TrimSpace(value); trimmed != "" {
		forms = append(forms, form{trimmed, "trimspace"})
	}
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && utf8.Valid(decoded) {
		forms = append(forms, form{string(decoded), "base64decode"})
	}
	return forms
}

// replaceInputs returns a text with a reference in place of each input, and what is left of it without them.
func (s scrubber) replaceInputs(whole string, staysText bool, keys []string) (written, rest string) {
	lines, times := s.source.linesOf(keys), map[string]int{}
	var replace func(text string) (written, rest string)
	replace = func(text string) (string, string) {
		found, before, after, ok := s.firstInput(text, lines)
		if !ok {
			return writer.Escape(text), text
		}
		found = s.originOf(found, times[found.text], keys)
		// A reference that is all of a value has the type of its variable.
		if times[found.text]++; staysText && found.isScalar && found.function == "" && found.text == whole {
			found.function = "tostring"
		}
		before, restBefore := replace(before)
		name := s.nameOf(found.input, found.function)
		after, restAfter := replace(after)
		return before + referenceStart + name + "}" + after, restBefore + " " + restAfter
	}
	return replace(whole)
}

// firstInput returns the longest input that has given a part of a text, and what is around that part.
func (s scrubber) firstInput(text string, lines []line) (found use, before, after string, ok bool) {
	for _, in := range s.inputs {
		for _, f := range formsOf(in.value) {
			if before, after, ok = strings.Cut(
				text,
				f.text,
			); ok && in.value != "" &&
				s.isFrom(in, before, f.text, after, lines) {
				return use{in, f}, before, after, true
			}
		}
	}
	return use{}, "", "", false
}

// isFrom tells whether a part of a text has come from an input, or only reads the same.
func (s scrubber) isFrom(in input, before, part, after string, lines []line) bool {
	isLong := len(part) >= leak.MinLength
	switch {
	case in.isSecret && !s.isPublic(part) && (isLong || s.isSuspect && before+after == ""):
		return true
	case splitsWord(before, part, after):
		return false
	case mentions(lines, in.name):
		return true
	}
	// A weak password reads like one of the helmfile's words, and may have come by way of a template's variable.
	return in.isSecret && isLong && s.isSuspect && (len(lines) == 0 || mentions(lines, "$")) &&
		!strings.Contains(strings.ToLower(s.source.text), strings.ToLower(part))
}

func splitsWord(before, text, after string) bool {
	return len(word.FindAllString(before+text+after, -1)) < len(word.FindAllString(before+" "+text+" "+after, -1))
}

// nameOf returns what stands between the braces of a reference to an input.
func (s scrubber) nameOf(in input, function string) string {
	keys := in.declare()
	name, expression := "var."+strings.Join(keys, "."), "var."+keys[0]
	isPlain := true
	for _, key := range keys[1:] {
		expression, isPlain = expression+fmt.Sprintf("[%q]", key), isPlain && plainKey.MatchString(key)
	}
	if function == "" && isPlain {
		return name
	} else if function != "" {
		expression = function + "(" + expression + ")"
	}
	return "var." + s.declare(strings.Join(keys, "_")+"_"+function, fields{"expr": expression})
}

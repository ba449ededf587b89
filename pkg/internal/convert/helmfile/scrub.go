package helmfile

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

var (
	// soleRef and soleValue match a line's value that is one vals reference, and one state value.
	soleRef = regexp.MustCompile(`^["']?(?:\{\{-?\s*(?:fetchSecretValue\s+)?")?((?:secret)?ref\+[^\s"'{]+)` +
		`(?:"\s*(?:\|\s*(?:fetchSecretValue|quote)\s*)*-?\}\})?["']?(?:\s+#.*)?$`)
	soleValue = regexp.MustCompile(`^["']?\{\{-?\s*(?:fetchSecretValue\s+)?\$?\.(?:Environment\.|State)?Values\.([\w.]+)` +
		`\s*(?:\|\s*(?:fetchSecretValue|quote)\s*)*-?\}\}["']?(?:\s+#.*)?$`)
	plainKey = regexp.MustCompile(`^[\w-]+$`)
)

// scrubber turns what helmfile has rendered into what the bootstrap file may hold.
//
// A secret whose value is known becomes a reference to where it came from. Those that are not known, and those that a
// template has changed, cannot be searched for. So where a template can reach any, a text is written only if each of
// its words is in the helmfile's own files.
type scrubber struct {
	*target

	source *source
	// step begins the names of new variables.
	step      string
	isSuspect bool
}

func (t *target) scrubberFor(s *source, step string) scrubber {
	return scrubber{t, s, step, t.readsSecrets(s) || t.hasSecretValues && strings.Contains(s.all(), "Values")}
}

func (s scrubber) scrub(value any, keys ...string) any {
	switch value := value.(type) {
	case fields:
		scrubbed := fields{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if s.isSuspect && !s.isPublic(key) || valsRef.MatchString(key) {
				return s.withhold(value, keys)
			}
			scrubbed[writer.Escape(key)] = s.scrub(value[key], append(slices.Clip(keys), key)...)
		}
		return scrubbed
	case []any:
		scrubbed := make([]any, len(value))
		for i, item := range value {
			scrubbed[i] = s.scrub(item, keys...)
		}
		return scrubbed
	case nil:
		return nil
	default:
		return s.scalar(value, keys)
	}
}

// text is scrub for one of the file's own fields.
func (s scrubber) text(text string, keys ...string) string {
	scrubbed, _ := s.scalar(text, keys).(string)
	return scrubbed
}

func (s scrubber) scalar(value any, keys []string) any {
	text, lines := textOf(value), s.source.linesOf(keys)
	if ref := s.refOf(text, lines); ref != "" {
		return s.fromVals(ref, s.nameFor(keys))
	}
	for _, path := range slices.Sorted(maps.Keys(s.source.read)) {
		if content := s.source.read[path]; text == content && text != "" && mentions(lines, "readFile") {
			return s.fromFile(path, s.nameFor(keys))
		}
	}
	written, rest := s.replaceInputs(text, lines)
	_, isText := value.(string)
	switch {
	case s.isSuspect && !s.isExplained(rest, isText, lines), strings.Contains(written, "$"+referenceStart):
		return s.withhold(value, keys)
	case isText:
		return strings.ReplaceAll(written, referenceStart, "${")
	case rest == text:
		return value
	}
	// It has no quotes in the template, so Helm has read it as a number or a boolean.
	template := strings.ReplaceAll(written, referenceStart, "${")
	return s.refer(s.nameFor(keys), fields{"expr": `yamldecode("` + template + `")`})
}

// referenceStart stands for ${ until all that is no reference has been escaped.
const referenceStart = "\x00"

func mentions(lines []line, name string) bool {
	return slices.ContainsFunc(lines, func(l line) bool {
		return strings.Contains(l.value, "{{") && strings.Contains(l.value, name)
	})
}

// refOf returns the vals reference that a text is, or that its line has.
func (s scrubber) refOf(text string, lines []line) string {
	if valsRef.MatchString(text) {
		if written, _ := s.replaceInputs(text, lines); strings.Contains(written, referenceStart) || !s.isSuspect ||
			s.isPublic(valsRef.ReplaceAllString(text, "")) {
			return strings.ReplaceAll(written, referenceStart, "${")
		}
	}
	if len(lines) != 1 {
		return ""
	}
	if match := soleRef.FindStringSubmatch(lines[0].value); match != nil {
		return writer.Escape(match[1])
	}
	if match := soleValue.FindStringSubmatch(lines[0].value); match != nil {
		return writer.Escape(s.refs[match[1]])
	}
	return ""
}

// isExplained reports whether all of a text that is no known input has come from the helmfile's own files.
func (s scrubber) isExplained(rest string, isText bool, lines []line) bool {
	looksUp := slices.ContainsFunc(lines, func(l line) bool { return lookup.MatchString(l.value) })
	for path := range s.refs {
		looksUp = looksUp || mentions(lines, "."+path)
	}
	if looksUp {
		// Another line of the same key may have given it.
		return strings.TrimSpace(rest) == "" || slices.ContainsFunc(lines, func(l line) bool {
			return !strings.Contains(l.value, "{{") && strings.Trim(l.value, `"'`) == rest
		})
	}
	return s.isPublicScalar(rest, isText)
}

// form is one way in which templates commonly write a value, with the function that gives it in a bootstrap file.
type form struct{ text, function string }

func formsOf(value string) []form {
	forms := []form{
		{base64.StdEncoding.EncodeToString([]byte(value)), "base64encode"},
		{fmt.Sprintf("%x", sha256.Sum256([]byte(value))), "sha256"},
		{value, ""},
		{url.QueryEscape(value), "urlencode"},
	}
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && utf8.Valid(decoded) {
		forms = append(forms, form{string(decoded), "base64decode"})
	}
	return forms
}

// replaceInputs returns a text with a reference in place of each input, and what is left of it without them.
func (s scrubber) replaceInputs(text string, lines []line) (written, rest string) {
	for _, in := range s.inputs {
		for _, f := range formsOf(in.value) {
			before, after, found := strings.Cut(text, f.text)
			if !found || in.value == "" || !s.isFrom(in, before, f.text, after, lines) {
				continue
			}
			before, restBefore := s.replaceInputs(before, lines)
			after, restAfter := s.replaceInputs(after, lines)
			return before + referenceStart + s.nameOf(in, f.function) + "}" + after, restBefore + " " + restAfter
		}
	}
	return writer.Escape(text), text
}

// isFrom tells whether a part of a text has come from an input, or only reads the same.
func (s scrubber) isFrom(in input, before, part, after string, lines []line) bool {
	isLong := len(part) >= minDistinct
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

// minDistinct is the length from which on a secret is not in a text by chance.
const minDistinct = 6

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

func (s scrubber) nameFor(keys []string) string { return s.step + "_" + strings.Join(keys, "_") }

func (t *target) fromVals(ref, name string) string {
	return t.refer(name, fields{"command": []any{"vals", "get", ref}, "sensitive": true})
}

// fromFile keeps every byte, where a variable's file would lose the end of its only line.
func (t *target) fromFile(path, name string) string {
	declaration := fields{"expr": fmt.Sprintf("file(%q)", writer.Escape(t.relative(path)))}
	if content, _ := textfile.ReadFile(path); hasPrivateKey(string(content)) || secretName.MatchString(name) {
		declaration["sensitive"] = true
	}
	return t.refer(name, declaration)
}

// withhold leaves a value to an environment variable, which the user has to set.
func (s scrubber) withhold(value any, keys []string) string {
	// One variable serves all environments, but not two items of one list.
	position := s.nameFor(keys)
	s.timesWithheld[position]++
	position += fmt.Sprint(" ", s.timesWithheld[position])
	if known := s.withheld[position]; known != "" {
		return known
	}
	name := s.names.Variable(s.nameFor(keys))
	place := s.place(s.path, 0)
	if len(s.source.lines) > 0 {
		place = s.place(s.source.lines[0].path, 0)
	}
	if lines := s.source.linesOf(keys); len(lines) > 0 {
		place = s.place(lines[0].path, lines[0].number)
	}
	env, as, written := strings.ToUpper(name), "", "${var."+name+"}"
	s.variables[name] = fields{"env": env, "sensitive": true}
	if _, isText := value.(string); !isText {
		as, written = ", as JSON", s.refer(name+"_value", fields{"expr": "jsondecode(var." + name + ")"})
	}
	s.note(
		place,
		"%s of %s may hold a secret, and is not written: set %s to it%s",
		cmp.Or(strings.Join(keys, "."), "a map"),
		s.step,
		env,
		as,
	)
	s.withheld[position] = written
	return written
}

package helmfile

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/leak"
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

	// owner is the state whose values it scrubs, if a template has given them.
	owner  *state
	source *source
	// step begins the names of new variables.
	step      string
	isSuspect bool
}

func (t *target) scrubberFor(owner *state, s *source, step string) scrubber {
	return scrubber{t, owner, s, step, t.readsSecrets(s) || t.hasSecretValues && strings.Contains(s.text, "Values")}
}

func (s scrubber) scrub(value any, keys ...string) any {
	switch value := value.(type) {
	case fields:
		scrubbed := fields{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if s.isSuspect && !s.isPublic(key) || valsRef.MatchString(key) || s.leaks(key) {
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
	if ref := s.refOf(text, keys); ref != "" {
		return s.fromVals(ref, s.nameFor(keys))
	}
	for _, path := range slices.Sorted(maps.Keys(s.source.read)) {
		if content := s.source.read[path].content; text == content && text != "" && mentions(lines, "readFile") &&
			!mentions(lines, "trim") {
			return s.fromFile(path, s.nameFor(keys))
		}
	}
	written, rest := s.replaceInputs(text, isText(value), keys)
	switch {
	case s.isSuspect && !s.isExplained(rest, isText(value), lines), strings.Contains(written, "$"+referenceStart),
		s.leaks(rest):
		return s.withhold(value, keys)
	case isText(value):
		return strings.ReplaceAll(written, referenceStart, "${")
	case rest == text:
		return value
	}
	// It has no quotes in the template, so Helm has read it as a number or a boolean.
	template := strings.ReplaceAll(written, referenceStart, "${")
	return s.refer(s.nameFor(keys), fields{"expr": `yamldecode("` + template + `")`})
}

// leaks is the last check of what is written, whichever way it has come.
func (s scrubber) leaks(text string) bool {
	return leak.HasCredential(text) || s.check.HasKnown(text) && !s.isPublic(text)
}

// referenceStart stands for ${ until all that is no reference has been escaped.
const referenceStart = "\x00"

func mentions(lines []line, name string) bool {
	return slices.ContainsFunc(lines, func(l line) bool {
		return strings.Contains(l.value, "{{") && strings.Contains(l.value, name)
	})
}

// refOf returns the vals reference that a text is, or that its line has.
func (s scrubber) refOf(text string, keys []string) string {
	lines := s.source.linesOf(keys)
	if valsRef.MatchString(text) {
		if written, _ := s.replaceInputs(text, true, keys); strings.Contains(written, referenceStart) || !s.isSuspect ||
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
	// A short number passes for one that YAML has spelled differently, but not on a line that computes with a secret.
	if !isText && slices.ContainsFunc(s.inputs, func(in input) bool {
		return in.isSecret && slices.ContainsFunc(printedBy(lines), in.isNamedIn)
	}) {
		return s.isPublic(rest)
	}
	return s.isPublicScalar(rest, isText)
}

func (s scrubber) nameFor(keys []string) string { return s.step + "_" + strings.Join(keys, "_") }

func (t *target) fromVals(ref, name string) string {
	return t.refer(name, fields{"command": []any{"vals", "get", ref}, "sensitive": true})
}

// fromFile keeps every byte, where a variable's file would lose the end of its only line.
func (t *target) fromFile(path, name string) string {
	declaration := fields{"expr": fmt.Sprintf("file(%q)", writer.Escape(t.relative(path)))}
	if content, _ := textfile.ReadFile(path); t.secretFiles[path] || leak.HasCredential(string(content)) ||
		secretName.MatchString(name) {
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
	env, as, written := strings.ToUpper(name), "", "${var."+name+"}"
	s.variables[name] = fields{"env": env, "sensitive": true}
	if !isText(value) {
		as, written = ", as JSON", s.refer(name+"_value", fields{"expr": "jsondecode(var." + name + ")"})
	}
	s.note(
		s.placeOfKeys(keys),
		"%s of %s may hold a secret, and is not written: set %s to it%s",
		cmp.Or(strings.Join(keys, "."), "a map"),
		s.step,
		env,
		as,
	)
	s.withheld[position] = written
	return written
}

// placeOfKeys returns the line that has given a value, or else its file.
func (s scrubber) placeOfKeys(keys []string) string {
	if lines := s.source.linesOf(keys); len(lines) > 0 {
		return s.place(lines[0].path, lines[0].number)
	}
	if len(s.source.lines) > 0 {
		return s.place(s.source.lines[0].path, 0)
	}
	return s.place(s.path, 0)
}

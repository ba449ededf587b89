package helmfile

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// midnight is what helmfile's parser adds to a date.
const midnight = "T00:00:00Z"

var (
	oldBoolean = regexp.MustCompile(`^(?:(y|Y|yes|Yes|YES|on|On|ON)|n|N|no|No|NO|off|Off|OFF)$`)
	quoted     = regexp.MustCompile(`^["']|^\{\{[^}]*\bs?quote\b[^}|]*\}\}$`)
	encoding   = regexp.MustCompile(`toYaml|toJson|toPrettyJson|toRawJson`)
)

// isDoubtful reports whether Helm may read something else than a text that helmfile has embedded. Helm gets a rendered
// file's text and reads it as YAML 1.1, in which yes is true and a date stays as it is written.
func isDoubtful(text string) bool {
	_, notTime := time.Parse(time.RFC3339Nano, text)
	return oldBoolean.MatchString(text) || notTime == nil
}

func hasDoubts(value any) bool {
	switch value := value.(type) {
	case fields:
		return slices.ContainsFunc(slices.Collect(maps.Keys(value)), oldBoolean.MatchString) ||
			slices.ContainsFunc(slices.Collect(maps.Values(value)), hasDoubts)
	case []any:
		return slices.ContainsFunc(value, hasDoubts)
	default:
		text, _ := value.(string)
		return isDoubtful(text)
	}
}

// asHelmReads settles each doubt in a template's values by what helmfile gives with Helm's parser, which is old.
func (s scrubber) asHelmReads(value, old any, keys []string) any {
	switch value := value.(type) {
	case fields:
		read := fields{}
		oldMap, _ := old.(fields)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			inner := append(slices.Clip(keys), key)
			name := s.keyAsHelmReads(inner, oldMap)
			oldItem, found := oldMap[name]
			if !found {
				oldItem = oldMap[key]
			}
			read[name] = s.asHelmReads(value[key], oldItem, inner)
		}
		return read
	case []any:
		oldItems, _ := old.([]any)
		if len(oldItems) != len(value) {
			oldItems = make([]any, len(value))
		}
		read := make([]any, len(value))
		for i, item := range value {
			read[i] = s.asHelmReads(item, oldItems[i], keys)
		}
		return read
	case string:
		if isDoubtful(value) {
			return s.textAsHelmReads(value, old, keys)
		}
	}
	return value
}

// withoutQuotes returns what Helm reads for a doubtful text that has none. Of a time it tells only the usual spelling.
func withoutQuotes(text string) any {
	if match := oldBoolean.FindStringSubmatch(text); match != nil {
		return match[1] != ""
	}
	return strings.TrimSuffix(text, midnight)
}

func (s scrubber) textAsHelmReads(text string, old any, keys []string) any {
	lines := s.source.linesOf(keys)
	oldText, isText := old.(string)
	isSameTime := isText && !oldBoolean.MatchString(text) && strings.HasPrefix(oldText, text[:len("2006-")])
	switch {
	case old == text:
		return text
	case (old == withoutQuotes(text) || isSameTime) && !s.mayBeParsedTwice(text, lines):
		return old
	case allSay(lines, func(value string) bool { return value == strings.TrimSuffix(text, midnight) }):
		return withoutQuotes(text)
	case allSay(lines, quoted.MatchString), isText && oldText == textOf(withoutQuotes(text)):
		return text
	}
	s.note(s.placeOfKeys(keys), "%s of %s is written as text, but if the template gives it no quotes, Helm has read a "+
		"boolean or a date as it is spelled there: compare it with helmfile template", strings.Join(keys, "."), s.step)
	return text
}

// mayBeParsedTwice reports whether a text may have been read from YAML and printed again. The other parser has changed
// it before the template ran then, and so tells nothing of its quotes.
func (s scrubber) mayBeParsedTwice(text string, lines []line) bool {
	isPrinted := slices.ContainsFunc(lines, func(l line) bool { return encoding.MatchString(l.value) })
	return (isPrinted || len(lines) == 0 && encoding.MatchString(s.source.text)) &&
		(s.doubtfulValues[text] || strings.Contains(s.source.text, "fromYaml"))
}

func allSay(lines []line, holds func(value string) bool) bool {
	return len(lines) > 0 && !slices.ContainsFunc(lines, func(l line) bool {
		value, _, _ := strings.Cut(l.value, " #")
		return !holds(strings.TrimSpace(value))
	})
}

// keyAsHelmReads returns the last of some keys. At the top, helmfile takes a key as text with either parser.
func (s scrubber) keyAsHelmReads(keys []string, old fields) string {
	key := keys[len(keys)-1]
	if !oldBoolean.MatchString(key) {
		return key
	}
	boolean := strconv.FormatBool(withoutQuotes(key) == true)
	_, isKept := old[key]
	_, isChanged := old[boolean]
	isPlain := regexp.MustCompile(`(?m)(^|[\s{,])` + key + `:`).MatchString(s.source.text)
	isQuoted := regexp.MustCompile(`["']` + key + `["']:`).MatchString(s.source.text)
	switch {
	case len(keys) > 1 && isKept, isQuoted && !isPlain:
		return key
	case isPlain && (!isQuoted || len(keys) > 1 && isChanged):
		return boolean
	}
	s.note(s.placeOfKeys(keys), "the key %s of %s is written as text, but if the template gives it no quotes, Helm has "+
		"read it as %s: compare it with helmfile template", strings.Join(keys, "."), s.step, boolean)
	return key
}

package terraform

import (
	"errors"
	"fmt"
	"strings"
)

// assignment is one KEY=VALUE of Helm's --set. The key keeps its escapes.
type assignment struct {
	key    string
	values []string
	isList bool
}

func (a assignment) addTo(release fields, asString, sensitive bool) {
	entry := func(field, key string, value any) {
		item := fields{"name": key, "value": value}
		if asString {
			item["type"] = "string"
		}
		add(release, field, item)
	}
	switch {
	case sensitive && a.isList:
		for i, value := range a.values {
			entry("setSensitive", fmt.Sprintf("%s[%d]", a.key, i), secret{value})
		}
	case sensitive:
		entry("setSensitive", a.key, secret{a.values[0]})
	case a.isList:
		entry("setList", a.key, list(a.values))
	default:
		entry("set", a.key, a.values[0])
	}
}

// splitAssignments reads what the provider hands to Helm, in which a comma
// starts another assignment. A bootstrap file's values are plain text.
func splitAssignments(text string) (all []assignment, err error) {
	for text != "" {
		key, stop, rest := cutUnescaped(text, "=,")
		if stop != '=' {
			return nil, errors.New(`a comma starts another assignment, so write \\, for one in a value`)
		}
		a := assignment{key: key}
		stops := ","
		if rest, a.isList = strings.CutPrefix(rest, "{"); a.isList {
			stops = ",}"
		}
		for done := false; !done; done = !a.isList || stop == '}' {
			var value string
			if value, stop, rest = cutUnescaped(rest, stops); a.isList && stop == 0 {
				return nil, errors.New("a value that starts with { is a list, which must end with }")
			}
			a.values = append(a.values, unescape(value))
		}
		if all, text = append(all, a), rest; a.isList {
			text = strings.TrimPrefix(rest, ",")
		}
	}
	return all, nil
}

func cutUnescaped(text, stops string) (before string, stop byte, after string) {
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' {
			i++
		} else if strings.IndexByte(stops, text[i]) >= 0 {
			return text[:i], text[i], text[i+1:]
		}
	}
	return text, 0, ""
}

func unescape(text string) string {
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' {
			if i++; i == len(text) {
				break
			}
		}
		plain.WriteByte(text[i])
	}
	return plain.String()
}

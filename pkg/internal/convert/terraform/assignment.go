package terraform

import (
	"errors"
	"strings"
)

// assignment is one KEY=VALUE of Helm's --set. The key keeps its escapes.
type assignment struct {
	key    string
	values []string
	isList bool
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

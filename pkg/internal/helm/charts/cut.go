package charts

import (
	"bytes"
	"regexp"
	"sync"

	"go.yaml.in/yaml/v3"
)

var (
	entriesKey = regexp.MustCompile(`(?m)^entries:[ \t]*\r?\n`)
	chartKey   = regexp.MustCompile(`^(?:(\w[\w.+/-]*)|"([^"\\]+)"|'([^']+)'):(?:\s|$)`)
	topKey     = regexp.MustCompile(`^(?:generated|apiVersion|serverInfo|publicKeys|annotations):\s`)
)

// cutYAML cuts an index in block style at its charts' names, by indentation
// alone. It returns nil at the first line that it is not sure of.
func cutYAML(text []byte) sections {
	start := entriesKey.FindIndex(text)
	if start == nil {
		return nil
	}
	text = text[start[1]:]

	all := sections{}
	name, from, offset, keyIndent := "", 0, 0, 0
	closeSection := func() {
		if name != "" {
			all[name] = decodeLater(name, text[from:offset])
		}
	}
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		if name != "" && (indent > keyIndent || indent == keyIndent && isListItem(content)) || isBlank(content) {
			offset += len(line)
			continue
		}
		if indent == 0 && topKey.Match(content) {
			break
		}
		closeSection()
		key := chartKey.FindSubmatch(content)
		if key == nil || indent == 0 || indent < keyIndent {
			return nil
		}
		name, from, keyIndent = string(bytes.Join(key[1:], nil)), offset, indent
		if all[name] != nil {
			return nil
		}
		offset += len(line)
	}
	if name == "" {
		return nil
	}
	closeSection()
	// The last section fails to parse if the line that ended it was quoted text.
	if _, err := all[name](); err != nil {
		return nil
	}
	return all
}

func decodeLater(name string, section []byte) func() ([]entry, error) {
	return sync.OnceValues(func() ([]entry, error) {
		var charts map[string][]entry
		err := yaml.Unmarshal(section, &charts)
		return charts[name], err
	})
}

func isListItem(content []byte) bool {
	return bytes.HasPrefix(content, []byte("- ")) || string(bytes.TrimSpace(content)) == "-"
}

func isBlank(content []byte) bool {
	content = bytes.TrimSpace(content)
	return len(content) == 0 || content[0] == '#'
}

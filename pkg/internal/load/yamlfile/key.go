package yamlfile

import (
	"bytes"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Key is where a file has a key in data of no particular shape, such as a chart's values. For a key that is not
// written out, as when a reference brings it, it is the nearest that is.
type Key struct {
	// Place is "FILE:LINE", or "" for data that is from no file.
	Place string
	// HasAnchor says that an anchor is defined in its value, so it may be there for aliases alone.
	HasAnchor bool
}

// Key finds a key in the map at path. Each of keys is in the value of the one before.
func (o Origin) Key(path string, keys []string) Key {
	at, _ := o.findKey(path, keys)
	return at.key()
}

func (o Origin) findKey(path string, keys []string) (at place, missing int) {
	if from, isInherited := o.sourceOf(path); isInherited {
		return from.findKey(path, keys)
	}
	at, missing = o.placeOf(path), len(keys)
	if o.Written(path) != nil {
		at, missing = at.descend(keys)
	}
	for _, defaults := range o.defaults {
		if other, left := defaults.findKey(path, keys); left < missing {
			at, missing = other, left
		}
	}
	return at, missing
}

// KeyIn is Origin.Key for the documents of a text. Of those that have the key, the last counts.
func KeyIn(name string, text []byte, documents int, keys []string) Key {
	e := expander{file: &File{Name: name}}
	found, fewest := Key{Place: name}, len(keys)
	stream := yaml.NewDecoder(bytes.NewReader(text))
	for range documents {
		var document yaml.Node
		// Whoever has read the text's data has reported its mistakes.
		if stream.Decode(&document) != nil {
			break
		}
		if root, err := e.expand(document.Content[0], 0); err == nil {
			if at, missing := root.place().descend(keys); missing <= fewest && missing < len(keys) {
				found, fewest = at.key(), missing
			}
		}
	}
	return found
}

// descend follows keys as far as the file has them, and counts the rest.
func (p place) descend(keys []string) (_ place, missing int) {
	if len(keys) > 0 && p.value.isMap() {
		for pair := range slices.Chunk(p.value.content, 2) {
			if pair[0].parsed.Value == keys[0] {
				return pair[0].placeOf(pair[1]).descend(keys[1:])
			}
		}
	}
	return p, len(keys)
}

func (p place) key() Key {
	if p.file == nil || p.file.Name == "" {
		return Key{}
	}
	return Key{Place: fmt.Sprintf("%s:%d", p.file.Name, max(1, p.line)), HasAnchor: p.value.hasAnchor()}
}

func (n *Node) hasAnchor() bool {
	return n != nil && !n.isCopy && (n.parsed.Anchor != "" || slices.ContainsFunc(n.content, (*Node).hasAnchor))
}

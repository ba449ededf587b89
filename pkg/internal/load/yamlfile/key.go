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

// Documents is the first documents of a text, for finding keys in them.
type Documents struct {
	name  string
	roots []*Node
}

// ReadDocuments reads up to count documents. It stops at a mistake, which whoever has read their data has reported.
func ReadDocuments(name string, text []byte, count int) Documents {
	found, e := Documents{name: name}, expander{file: &File{Name: name}}
	stream := yaml.NewDecoder(bytes.NewReader(text))
	for range count {
		var document yaml.Node
		if stream.Decode(&document) != nil {
			break
		}
		root, err := e.expand(document.Content[0], 0)
		if err != nil {
			break
		}
		found.roots = append(found.roots, root)
	}
	return found
}

// Key finds a key in the last document that has it. If none has even the first of keys, its place has no line.
func (d Documents) Key(keys []string) Key {
	found, fewest := Key{Place: d.name}, len(keys)
	for _, root := range slices.Backward(d.roots) {
		if at, missing := root.place().descend(keys); missing < fewest {
			found, fewest = at.key(), missing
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

package yamlfile

import (
	"fmt"
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"
)

// File says where a text comes from.
type File struct {
	// Name is what errors call it.
	Name string
	// Dir is its folder, relative to that of the file that the user named.
	Dir string
}

// Node is parsed YAML without aliases. Every part of it knows its file, so that several files can be merged before
// they are decoded. It is never changed.
type Node struct {
	// parsed has the kind, the value and the line. Its content does not count.
	parsed *yaml.Node
	file   *File
	// content is the items of a list, or the keys and values of a map in turn.
	content []*Node
}

// place is a line in a file.
type place struct {
	file *File
	line int
}

func (n *Node) place() place { return place{n.file, n.parsed.Line} }

func (p place) errorf(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if p.file == nil || p.file.Name == "" {
		return err
	}
	return &LineError{File: p.file.Name, Line: max(1, p.line), Err: err}
}

func (n *Node) isMap() bool { return n != nil && n.parsed.Kind == yaml.MappingNode }

// Fields returns the keys and values of a map, and nothing for any other node.
func (n *Node) Fields() iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) {
		for i := 0; n.isMap() && i < len(n.content); i += 2 {
			if !yield(n.content[i].parsed.Value, n.content[i+1]) {
				return
			}
		}
	}
}

// Items returns the items of a list.
func (n *Node) Items() []*Node { return n.content }

// Text returns a scalar as it is written, without its quotes.
func (n *Node) Text() string { return n.parsed.Value }

// Errorf returns an error that begins with the node's file and line.
func (n *Node) Errorf(format string, args ...any) error { return n.place().errorf(format, args...) }

// Merge returns the layers as one. Maps merge. Anything else in a later layer replaces what is there, and so do null
// and false. A nil layer is an empty file.
func Merge(layers ...*Node) (merged *Node) {
	for _, layer := range layers {
		switch {
		case layer == nil:
		case merged.isMap() && layer.isMap():
			merged = mergeMaps(merged, layer)
		default:
			merged = layer
		}
	}
	return merged
}

func mergeMaps(base, over *Node) *Node {
	merged := &Node{parsed: over.parsed, file: over.file, content: slices.Clone(base.content)}
	places := map[string]int{}
	for i := 0; i < len(base.content); i += 2 {
		places[base.content[i].parsed.Value] = i
	}
	for pair := range slices.Chunk(over.content, 2) {
		if i, inBase := places[pair[0].parsed.Value]; inBase {
			merged.content[i], merged.content[i+1] = pair[0], Merge(base.content[i+1], pair[1])
		} else {
			merged.content = append(merged.content, pair...)
		}
	}
	return merged
}

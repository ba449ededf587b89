package yamlfile

import (
	"fmt"
	"iter"

	"go.yaml.in/yaml/v3"
)

// File says where a text comes from.
type File struct {
	// Name is what errors call it.
	Name string
	// Dir is its folder, absolute or relative to that of the file that the user named.
	Dir string
}

// Node is parsed YAML without aliases. Every part of it knows its file. It is never changed.
type Node struct {
	// parsed has the kind, the value and the line. Its content does not count.
	parsed *yaml.Node
	file   *File
	// content is the items of a list, or the keys and values of a map in turn.
	content []*Node
	// isCopy says that an alias has brought it.
	isCopy bool
}

// place is a line in a file.
type place struct {
	file *File
	line int
	// value is what the file has there.
	value *Node
}

func (n *Node) place() place { return n.placeOf(n) }

// placeOf returns the place of a value whose key is n.
func (n *Node) placeOf(value *Node) place { return place{n.file, n.parsed.Line, value} }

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

// Items returns the items of a list, and nothing for any other node.
func (n *Node) Items() []*Node {
	if n == nil || n.parsed.Kind != yaml.SequenceNode {
		return nil
	}
	return n.content
}

// IsText reports whether the node is a scalar other than null.
func (n *Node) IsText() bool {
	return n != nil && n.parsed.Kind == yaml.ScalarNode && !isNull(n.parsed)
}

// Text returns a scalar as it is written, without its quotes.
func (n *Node) Text() string { return n.parsed.Value }

// Errorf returns an error that begins with the node's file and line.
func (n *Node) Errorf(format string, args ...any) error { return n.place().errorf(format, args...) }

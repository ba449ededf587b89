// Package yamlfile reads YAML as people write it into structs, and reports
// every mistake at once, each with its file and line.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Limits far above real use, past which a file is refused before it costs much.
const (
	maxSize  = 4 << 20
	maxDepth = 100
	// maxValues counts each use of an anchor anew.
	maxValues = 500_000
)

// Parse returns the one document in text, or nil if there is none. It returns the mistakes that it could read past,
// and an error for text that it could not read at all.
func Parse(file File, text []byte) (root *Node, mistakes []error, err error) {
	document, err := parse(file.Name, text)
	if document == nil {
		return nil, nil, err
	}
	e := expander{file: &file}
	root, err = e.expand(document, 0)
	return root, e.mistakes, err
}

// parse returns the one document in text, which is nil if it is empty.
func parse(name string, text []byte) (*yaml.Node, error) {
	if len(text) > maxSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, maxSize>>20)
	}
	if json.Valid(text) {
		text = withoutJSONEscapes(text)
	}
	var found *yaml.Node
	for stream := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := stream.Decode(&document); {
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, object.AtLine(name, 1, text, err)
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case found != nil:
			return nil, fmt.Errorf("%s:%d: a second YAML document begins here, and the file can have only one", name,
				document.Line)
		default:
			found = document.Content[0]
		}
	}
}

// withoutJSONEscapes spells out the two escapes of JSON that the YAML parser lacks: \/ and surrogate pairs.
func withoutJSONEscapes(text []byte) []byte {
	return regexp.MustCompile(`\\\\|\\/|\\u[dD][89abAB]..\\u....`).ReplaceAllFunc(text, func(escape []byte) []byte {
		var character string
		if json.Unmarshal(slices.Concat([]byte(`"`), escape, []byte(`"`)), &character) != nil || character == `\` {
			return escape
		}
		return []byte(character)
	})
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

// expander takes the aliases and merge keys out of one file.
type expander struct {
	file          *File
	mistakes      []error
	values, bytes int
	// aliases counts those that are being expanded.
	aliases int
}

func (e *expander) fail(at *Node, format string, args ...any) {
	e.mistakes = append(e.mistakes, at.place().errorf(format, args...))
}

// expand returns an error if a limit has been passed.
func (e *expander) expand(parsed *yaml.Node, depth int) (*Node, error) {
	node := &Node{parsed: parsed, file: e.file, isCopy: e.aliases > 0}
	e.values++
	e.bytes += len(parsed.Value)
	if parsed.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(parsed.Tag, "!!") {
		// The tag is not quoted, since it may be a password that lacks its quotes.
		e.fail(node, "tags such as !include are not supported; quote a value that begins with !")
	}
	switch {
	case depth > maxDepth:
		return nil, node.place().errorf("this is nested more than %d deep, or an anchor refers to itself", maxDepth)
	case e.values > maxValues || e.bytes > 8*maxSize:
		return nil, node.place().errorf("with its anchors expanded, the file passes the limit of %d values or %d MiB",
			maxValues, 8*maxSize>>20)
	case parsed.Kind == yaml.AliasNode:
		e.aliases++
		defer func() { e.aliases-- }()
		return e.expand(parsed.Alias, depth+1)
	}
	for _, child := range parsed.Content {
		expanded, err := e.expand(child, depth+1)
		if err != nil {
			return nil, err
		}
		node.content = append(node.content, expanded)
	}
	if node.isMap() {
		node.content = e.mergeKeys(node.content)
	}
	return node, nil
}

// mergeKeys replaces "<<" with the entries that it brings and the map lacks.
func (e *expander) mergeKeys(pairs []*Node) []*Node {
	var own, inherited []*Node
	lines := map[string]int{}
	for pair := range slices.Chunk(pairs, 2) {
		key, value := pair[0].parsed, pair[1]
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			e.fail(pair[0], "a key must be plain text; quote a value that begins with {")
		case key.ShortTag() == "!!merge":
			sources := []*Node{value}
			if value.parsed.Kind == yaml.SequenceNode {
				sources = value.content
			}
			for _, source := range sources {
				if !source.isMap() {
					e.fail(pair[0], "<< can only merge maps")
					continue
				}
				inherited = append(inherited, source.content...)
			}
		case repeated:
			e.fail(pair[0], "the key %q is there already, in line %d", key.Value, first)
		default:
			lines[key.Value], own = key.Line, append(own, pair...)
		}
	}
	for pair := range slices.Chunk(inherited, 2) {
		if key := pair[0].parsed; lines[key.Value] == 0 {
			lines[key.Value], own = key.Line, append(own, pair...)
		}
	}
	return own
}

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
			return nil, fmt.Errorf("%s:%d: a second YAML document begins here, and the file can have only one", name, document.Line)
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

// expand returns a tree without aliases and merge keys. An error means that a limit has been passed.
func (d *decoder) expand(node *yaml.Node, depth int) (*yaml.Node, error) {
	d.values++
	d.bytes += len(node.Value)
	if node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!") {
		// The tag is not quoted, since it may be a password that lacks its quotes.
		d.fail(node, "tags such as !include are not supported; quote a value that begins with !")
	}
	switch {
	case depth > maxDepth:
		return nil, fmt.Errorf("%s:%d: this is nested more than %d deep, or an anchor refers to itself", d.origin.file, node.Line, maxDepth)
	case d.values > maxValues || d.bytes > 8*maxSize:
		return nil, fmt.Errorf("%s:%d: with its anchors expanded, the file passes the limit of %d values or %d MiB", d.origin.file, node.Line, maxValues, 8*maxSize>>20)
	case node.Kind == yaml.AliasNode:
		return d.expand(node.Alias, depth+1)
	case node.Kind == yaml.ScalarNode:
		return node, nil
	}
	expanded := *node
	expanded.Content = make([]*yaml.Node, len(node.Content))
	for i, child := range node.Content {
		var err error
		if expanded.Content[i], err = d.expand(child, depth+1); err != nil {
			return nil, err
		}
	}
	if node.Kind == yaml.MappingNode {
		expanded.Content = d.mergeKeys(expanded.Content)
	}
	return &expanded, nil
}

// mergeKeys replaces "<<" with the entries that it brings and the map lacks.
func (d *decoder) mergeKeys(pairs []*yaml.Node) []*yaml.Node {
	var own, inherited []*yaml.Node
	lines := map[string]int{}
	for pair := range slices.Chunk(pairs, 2) {
		key, value := pair[0], pair[1]
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.fail(key, "a key must be plain text; quote a value that begins with {")
		case key.ShortTag() == "!!merge":
			sources := []*yaml.Node{value}
			if value.Kind == yaml.SequenceNode {
				sources = value.Content
			}
			for _, source := range sources {
				if source.Kind != yaml.MappingNode {
					d.fail(key, "<< can only merge maps")
					continue
				}
				inherited = append(inherited, source.Content...)
			}
		case repeated:
			d.fail(key, "the key %q is there already, in line %d", key.Value, first)
		default:
			lines[key.Value], own = key.Line, append(own, key, value)
		}
	}
	for pair := range slices.Chunk(inherited, 2) {
		if _, has := lines[pair[0].Value]; !has {
			lines[pair[0].Value], own = pair[0].Line, append(own, pair...)
		}
	}
	return own
}

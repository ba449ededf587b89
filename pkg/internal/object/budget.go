package object

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits far above real use. Reading and printing a document takes about two kilobytes of memory for each value.
const (
	maxValues         = 700_000
	maxDocumentValues = 250_000
	// maxSeparators bounds the memory that it takes to count the values.
	maxSeparators = 1_000_000
	maxCopied     = 32 << 20
	// maxDepth is needed because indentation grows with the square of the depth.
	maxDepth = 100
)

// Budget refuses YAML that would take too much memory, before a parser expands it. Its zero value is ready.
type Budget struct {
	// InnerLevels is how many times over the reader may parse a string as YAML again, as Kustomize does a patch.
	InnerLevels int

	// values and copiedBytes are those of all texts so far, with their aliases expanded.
	values, copiedBytes int
}

// extent is the size of a node with its aliases expanded. Keys do not count as values.
type extent struct{ values, bytes, depth int }

// Spend checks a text that is parsed in one piece, and counts it along with earlier ones.
// Any other mistake is left to the parser.
func (b *Budget) Spend(text []byte) error {
	size, err := b.measureText(text, b.InnerLevels)
	b.values += size.values
	switch {
	case err != nil:
		return err
	case b.copiedBytes > maxCopied:
		return fmt.Errorf("its YAML aliases repeat more than the limit of %d MiB", maxCopied>>20)
	case b.values > maxValues:
		return fmt.Errorf("the YAML documents together have more than the limit of %d values", maxValues)
	}
	return nil
}

func (b *Budget) measureText(text []byte, innerLevels int) (total extent, err error) {
	// Each value follows one of these, so this is at least their number.
	var most int
	for _, separator := range []string{"\n", ",", "[", "{", "- "} {
		most += bytes.Count(text, []byte(separator))
	}
	if most > maxSeparators {
		return total, fmt.Errorf("a YAML document has more than the limit of %d lines, maps and list items", maxSeparators)
	}
	// Most texts are spared a second parsing.
	if innerLevels == 0 && b.values+most <= maxDocumentValues && !mayHaveAliases(text) && !mayBeTooDeep(text) {
		return extent{values: most}, nil
	}
	anchors := map[*yaml.Node]extent{}
	for stream := yaml.NewDecoder(bytes.NewReader(text)); total.values <= maxValues; {
		var document yaml.Node
		if err := stream.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			// It may be a stream of JSON. If not, the parser will say what is wrong.
			return extent{values: max(total.values, most)}, nil //nolint:nilerr // As above.
		}
		size, err := b.measure(&document, anchors, innerLevels)
		if err != nil {
			return total, err
		}
		total.values, total.bytes = total.values+size.values, total.bytes+size.bytes
	}
	return total, nil
}

// measure relies on an anchor coming before its aliases, unless it holds them.
func (b *Budget) measure(node *yaml.Node, anchors map[*yaml.Node]extent, innerLevels int) (size extent, err error) {
	switch {
	case node.Kind == yaml.AliasNode:
		size, known := anchors[node.Alias]
		if !known {
			return size, errors.New("an anchor contains itself")
		}
		b.copiedBytes = min(b.copiedBytes+size.bytes, maxCopied+1)
		return size, nil
	case innerLevels > 0 && strings.ContainsAny(node.Value, `*\{[`):
		// Only an alias, an escape that may hide one, or a bracket makes a text much larger than it is.
		copied := b.copiedBytes
		if size, err = b.measureText([]byte(node.Value), innerLevels-1); err != nil {
			return size, err
		}
		if b.copiedBytes == copied {
			size = extent{} // Most such texts are never parsed, as a dashboard in a ConfigMap.
		}
	}
	size.bytes = max(size.bytes, len(node.Value), 1)
	for i, child := range node.Content {
		inner, err := b.measure(child, anchors, innerLevels)
		if err != nil {
			return size, err
		}
		if node.Kind != yaml.MappingNode || i%2 == 1 {
			inner.values++
		}
		size = extent{size.values + inner.values, size.bytes + inner.bytes, max(size.depth, inner.depth+1)}
	}
	if node.Anchor != "" {
		anchors[node] = size
	}
	return size, size.check()
}

func (e extent) check() error {
	if e.values > maxDocumentValues {
		return fmt.Errorf("a YAML document has more than the limit of %d values, with its aliases expanded",
			maxDocumentValues)
	}
	if e.depth > maxDepth {
		return fmt.Errorf("a YAML document is nested deeper than the limit of %d levels", maxDepth)
	}
	return nil
}

// mayBeTooDeep looks at brackets only. What is nested by indentation has paid for its depth already.
func mayBeTooDeep(text []byte) bool {
	depth := 0
	for _, character := range text {
		switch character {
		case '{', '[':
			if depth++; depth > maxDepth/2 {
				return true
			}
		case '}', ']':
			depth = max(depth-1, 0)
		}
	}
	return false
}

func mayHaveAliases(text []byte) bool {
	if bytes.IndexByte(text, '&') < 0 || bytes.IndexByte(text, '*') < 0 {
		return false
	}
	anchors := map[string]bool{}
	for _, anchor := range regexp.MustCompile(`&[\w-]+`).FindAll(text, -1) {
		anchors[string(anchor[1:])] = true
	}
	return slices.ContainsFunc(regexp.MustCompile(`\*[\w-]+`).FindAll(text, -1), func(alias []byte) bool {
		return anchors[string(alias[1:])]
	})
}

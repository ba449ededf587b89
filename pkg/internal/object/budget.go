package object

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Limits far above real use. A parser takes a few hundred bytes of memory for each value.
const (
	maxValues = 1_000_000
	maxCopied = 32 << 20
)

// Budget refuses YAML that would take too much memory, before a parser expands it. Its zero value is ready.
type Budget struct{ copied extent }

type extent struct{ values, bytes int }

func (e extent) plus(other extent) extent {
	// Nested aliases would overflow any integer.
	return extent{min(e.values+other.values, maxValues+1), min(e.bytes+other.bytes, maxCopied+1)}
}

// Spend checks a text that is parsed in one piece, and counts what its aliases repeat along with those of earlier ones.
// Any other mistake is left to the parser.
func (b *Budget) Spend(text []byte) error {
	var values int
	for _, separator := range []string{"\n", ",", "[", "- "} {
		values += bytes.Count(text, []byte(separator))
	}
	if values > maxValues {
		return fmt.Errorf("a YAML document has more than the limit of %d lines and list items", maxValues)
	}
	if !mayHaveAliases(text) {
		return nil
	}
	sizes := map[*yaml.Node]extent{}
	for stream := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if stream.Decode(&document) != nil {
			return nil //nolint:nilerr // It has ended, or the parser will say what is wrong.
		}
		if b.measure(&document, sizes); b.copied.values > maxValues || b.copied.bytes > maxCopied {
			return fmt.Errorf("its YAML aliases repeat more than the limit of %d values or %d MiB", maxValues, maxCopied>>20)
		}
	}
}

// measure returns the size of a node with its aliases expanded. An anchor comes before its aliases, unless it holds
// them.
func (b *Budget) measure(node *yaml.Node, sizes map[*yaml.Node]extent) extent {
	if node.Kind == yaml.AliasNode {
		size, known := sizes[node.Alias]
		if !known {
			size = extent{values: maxValues + 1}
		}
		b.copied = b.copied.plus(size)
		return size
	}
	size := extent{1, len(node.Value)}
	for _, child := range node.Content {
		size = size.plus(b.measure(child, sizes))
	}
	if node.Anchor != "" {
		sizes[node] = size
	}
	return size
}

// mayHaveAliases spares most texts a second parsing.
func mayHaveAliases(text []byte) bool {
	if bytes.IndexByte(text, '&') < 0 || bytes.IndexByte(text, '*') < 0 {
		return false
	}
	anchors := map[string]bool{}
	for _, anchor := range regexp.MustCompile(`&[\w-]+`).FindAll(text, -1) {
		anchors[string(anchor[1:])] = true
	}
	return slices.ContainsFunc(
		regexp.MustCompile(`\*[\w-]+`).FindAll(text, -1),
		func(alias []byte) bool { return anchors[string(alias[1:])] },
	)
}

// Package writer prints the bootstrap file that a conversion has built, as a person would have written it.
package writer

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// Fields is a part of a bootstrap file.
type Fields = map[string]any

// Head returns the fields that begin a file which is named after a folder.
func Head(dir string) (Fields, error) {
	dir, err := filepath.Abs(dir)
	return Fields{"apiVersion": spec.APIVersion, "kind": spec.Kind, "name": Label(filepath.Base(dir))}, err
}

// Add appends an item to the list in a field.
func Add(to Fields, field string, item any) {
	items, _ := to[field].([]any)
	to[field] = append(items, item)
}

// List returns items as a list for a field.
func List[T any](items []T) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}

// Escape returns a text in which a bootstrap file finds no reference.
func Escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// Encode prints a bootstrap file.
func Encode(file Fields) ([]byte, error) { return encode(file, false) }

// EncodeValues prints a file of a chart's values.
func EncodeValues(values Fields) ([]byte, error) { return encode(values, true) }

func encode(content Fields, isValues bool) ([]byte, error) {
	root, err := nodeOf(content, isValues)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(root), encoder.Close())
	return out.Bytes(), err
}

// nodeOf sorts the keys of a chart's values by the alphabet, and the file's own as people write them.
func nodeOf(value any, isValues bool) (*yaml.Node, error) {
	node := &yaml.Node{}
	var errs []error
	addChild := func(child any, isValues bool) *yaml.Node {
		childNode, err := nodeOf(child, isValues)
		node.Content, errs = append(node.Content, childNode), append(errs, err)
		return childNode
	}
	switch value := value.(type) {
	case Fields:
		node.Kind = yaml.MappingNode
		for _, key := range sortedKeys(value, isValues) {
			addChild(key, true)
			child := addChild(value[key], isValues || key == "values" || key == "value" || key == "default")
			if !isValues && (key == "dependsOn" || key == "command") {
				child.Style = yaml.FlowStyle
			}
		}
	case []any:
		node.Kind = yaml.SequenceNode
		for _, item := range value {
			addChild(item, isValues)
		}
	case float64:
		if value == math.Trunc(value) && math.Abs(value) < 1<<53 {
			return node, node.Encode(int64(value))
		}
		return node, node.Encode(value)
	case string:
		// The encoder would write the first as a merge key, and the second as a block that reads differently.
		if value == "<<" || strings.TrimLeft(value, " \t\n") != value {
			return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value}, nil
		}
		return node, node.Encode(value)
	default:
		return node, node.Encode(value)
	}
	return node, errors.Join(errs...)
}

func sortedKeys(content Fields, isValues bool) []string {
	if isValues {
		return slices.Sorted(maps.Keys(content))
	}
	first := strings.Fields(
		`apiVersion kind name helmVersion context environments vars requireCluster repositories defaults
		steps when absent labels dependsOn protect installOnly wait timeout url repository chart git version namespace
		createNamespace target file command value type`,
	)
	last := strings.Fields("valuesFiles valuesFrom values set setList setSensitive patches")
	rank := func(key string) int {
		if i := slices.Index(first, key); i >= 0 && (key != "helmVersion" || content["steps"] != nil) {
			return i - len(first)
		}
		return slices.Index(last, key) + 1
	}
	return slices.SortedFunc(maps.Keys(content), func(a, b string) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a, b))
	})
}

package terraform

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

func format(dir, context string, variables fields, steps []any) ([]byte, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	file := fields{"apiVersion": spec.APIVersion, "kind": spec.Kind, "name": label(filepath.Base(dir)), "steps": steps}
	if len(variables) > 0 {
		file["vars"] = variables
	}
	if context != "" {
		file["requireCluster"] = fields{"context": escape(context)}
	}
	root, err := nodeOf(file, []string{
		"apiVersion",
		"kind",
		"name",
		"vars",
		"requireCluster",
		"steps",
		"dependsOn",
		"protect",
		"installOnly",
		"wait",
		"timeout",
		"repository",
		"chart",
		"version",
		"namespace",
		"createNamespace",
		"value",
		"type",
	})
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(root), encoder.Close())
	return out.Bytes(), err
}

// nodeOf writes keys in the order in which people do, starting with those in first.
func nodeOf(value any, first []string) (*yaml.Node, error) {
	node := &yaml.Node{}
	var errs []error
	addChild := func(child any, first []string) {
		childNode, err := nodeOf(child, first)
		node.Content, errs = append(node.Content, childNode), append(errs, err)
	}
	switch value := value.(type) {
	case fields:
		node.Kind = yaml.MappingNode
		for _, key := range sortedKeys(value, first, []string{"valuesFiles", "values", "set", "setList", "setSensitive"}) {
			addChild(key, nil)
			if key == "values" {
				addChild(value[key], nil)
			} else {
				addChild(value[key], first)
			}
			if key == "dependsOn" && first != nil {
				node.Content[len(node.Content)-1].Style = yaml.FlowStyle
			}
		}
	case []any:
		node.Kind = yaml.SequenceNode
		for _, item := range value {
			addChild(item, first)
		}
	case float64:
		if value == math.Trunc(value) && math.Abs(value) < 1<<53 {
			return node, node.Encode(int64(value))
		}
		return node, node.Encode(value)
	default:
		if value == "<<" { // which the encoder would write as a merge key
			return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: "<<"}, nil
		}
		return node, node.Encode(value)
	}
	return node, errors.Join(errs...)
}

func sortedKeys(content fields, first, last []string) []string {
	rank := func(key string) int {
		if i := slices.Index(first, key); i >= 0 {
			return i - len(first)
		}
		return slices.Index(last, key) + 1
	}
	return slices.SortedFunc(maps.Keys(content), func(a, b string) int {
		return cmp.Or(rank(a)-rank(b), strings.Compare(a, b))
	})
}

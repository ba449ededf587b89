package tfconfig

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/tfconfig/eval"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/tfmodule"
)

// arrange names the steps, hides their secrets, and puts each after those that it depends on.
func arrange(actual, disguised *translation, secrets *secrets) ([]any, error) {
	var steps []any
	names, taken := map[string]string{}, map[string]bool{}
	for waiting := slices.Clone(actual.Instances); len(waiting) > 0; {
		i := slices.IndexFunc(waiting, func(instance *eval.Instance) bool {
			return !slices.ContainsFunc(instance.After, func(address string) bool { return names[address] == "" })
		})
		if i < 0 {
			return nil, fmt.Errorf("%s: %s depends on itself, or on something that does", tfmodule.Position(waiting[0].Block.DefRange), waiting[0].Address)
		}
		instance := waiting[i]
		waiting = slices.Delete(waiting, i, i+1)

		// Unless a secret is part of it, the name is the same in both.
		wanted, _ := disguised.steps[instance.Address]["name"].(string)
		name := label(cmp.Or(wanted, instance.BlockAddress()))
		for n, base := 2, name; taken[name]; n++ {
			name = fmt.Sprintf("%s-%d", base, n)
		}
		names[instance.Address], taken[name] = name, true
		delete(actual.steps[instance.Address], "name")
		step, _ := secrets.hide(actual.steps[instance.Address], disguised.steps[instance.Address], name).(fields)
		if release, ok := step["release"].(fields); ok && release["name"] == name {
			delete(release, "name")
		}
		step["name"] = name
		for _, address := range instance.After {
			add(step, "dependsOn", names[address])
		}
		steps = append(steps, step)
	}
	return steps, nil
}

// label makes a DNS label of a text, with room for a number.
func label(text string) string {
	words := regexp.MustCompile(`[a-z0-9]+`).FindAllString(strings.ToLower(text), -1)
	return cmp.Or(strings.TrimRight(fmt.Sprintf("%.57s", strings.Join(words, "-")), "-"), "step")
}

func format(dir, context string, variables fields, steps []any) ([]byte, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	file := fields{"apiVersion": "bootstrap/v1", "kind": "Bootstrap", "name": label(filepath.Base(dir)), "steps": steps}
	if len(variables) > 0 {
		file["vars"] = variables
	}
	if context != "" {
		file["requireCluster"] = fields{"context": escape(context)}
	}
	root, err := nodeOf(file, []string{
		"apiVersion", "kind", "name", "vars", "requireCluster", "steps", "dependsOn", "protect", "installOnly", "wait", "timeout",
		"repository", "chart", "version", "namespace", "createNamespace", "value", "type",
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
	return slices.SortedFunc(maps.Keys(content), func(a, b string) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) })
}

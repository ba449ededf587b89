package patch

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	"sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/kustomize"
)

// applyMerge returns nil for an object that the patch deletes.
func (p *patch) applyMerge(obj *object.Object) ([]byte, error) {
	// As in Kustomize, what a patch calls its object does not rename that.
	content := runtime.DeepCopyJSON(p.merge)
	content["apiVersion"], content["kind"] = obj.GetAPIVersion(), obj.GetKind()
	named := &object.Object{Object: content}
	named.SetName(obj.GetName())
	named.SetNamespace(obj.GetNamespace())

	var hidden untouched
	target := obj.DeepCopy().Object
	hidden.hide(target, []any{content})
	// Kustomize's own filter moves the items that a patch names to the front, but the order of init containers and of
	// variables counts.
	options := yaml.MergeOptions{ListIncreaseDirection: yaml.MergeOptionsListAppend}
	if p.itemsFirst {
		options.ListIncreaseDirection = yaml.MergeOptionsListPrepend
	}
	kind := yaml.TypeMeta{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind()}
	merged, err := mergeWithKustomize(content, target, kind, options)
	if merged == nil {
		return nil, err
	}
	return json.Marshal(hidden.restore(merged))
}

func mergeWithKustomize(
	patch, target map[string]any,
	kind yaml.TypeMeta,
	options yaml.MergeOptions,
) (merged any, err error) {
	defer kustomize.Lock()()
	if err := prepareLists(patch, target, openapi.SchemaForResourceType(kind), ""); err != nil {
		return nil, err
	}
	node, err := merge2.Merge(yaml.NewRNode(nodeOf(patch)), yaml.NewRNode(nodeOf(target)), options)
	if err == nil && node != nil {
		err = node.YNode().Decode(&merged)
	}
	if err != nil {
		return nil, errors.New(object.WithoutInput(err))
	}
	if hasKey(merged, directive) {
		return nil, errors.New("$patch has no effect there, as in a list of a custom resource; use a JSON patch")
	}
	return merged, nil
}

// nodeOf gives each value its type and no style. Kustomize would keep the quotes of a text that a number replaces.
func nodeOf(value any) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch value := value.(type) {
	case map[string]any:
		node.Kind, node.Tag = yaml.MappingNode, yaml.NodeTagMap
		for _, key := range slices.Sorted(maps.Keys(value)) {
			node.Content = append(node.Content, nodeOf(key), nodeOf(value[key]))
		}
	case []any:
		node.Kind, node.Tag = yaml.SequenceNode, yaml.NodeTagSeq
		for _, item := range value {
			node.Content = append(node.Content, nodeOf(item))
		}
	case string:
		node.Tag, node.Value = yaml.NodeTagString, value
	default:
		text, _ := json.Marshal(value) // It came from JSON.
		node.Value = string(text)
		node.Tag = node.ShortTag()
	}
	return node
}

// untouched holds the maps and lists of an object that a patch does not name. Kustomize would rebuild those too, and
// lose items that share a key, such as a variable that is set twice.
type untouched []any

const standIn = object.Prefix + "untouched-"

// hide puts stand-ins in a part of an object. patches holds the parts of the patch that may be merged into it.
func (u *untouched) hide(part any, patches []any) {
	switch part := part.(type) {
	case []any:
		var items []any
		for _, patch := range patches {
			list, _ := patch.([]any)
			items = append(items, list...)
		}
		for _, item := range part {
			u.hide(item, items)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(part)) {
			var named []any
			for _, patch := range patches {
				fields, _ := patch.(map[string]any)
				if field, found := fields[key]; found {
					named = append(named, field)
				}
			}
			switch value := part[key]; value.(type) {
			case map[string]any, []any, nil:
				if len(named) > 0 {
					u.hide(value, named)
				} else {
					part[key], *u = fmt.Sprint(standIn, len(*u)), append(*u, value)
				}
			}
		}
	}
}

func (u *untouched) restore(part any) any {
	switch part := part.(type) {
	case []any:
		for i, item := range part {
			part[i] = u.restore(item)
		}
	case map[string]any:
		for key, value := range part {
			if part[key] = u.restore(value); value == unset {
				delete(part, key)
			}
		}
	case string:
		number, found := strings.CutPrefix(part, standIn)
		if i, err := strconv.ParseUint(number, 10, 31); found && err == nil && int(i) < len(*u) {
			return (*u)[i]
		}
	}
	return part
}

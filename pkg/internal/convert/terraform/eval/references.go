package eval

import (
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// tree holds the names that one expression uses. Its values are trees and cty.Values.
type tree map[string]any

// set puts a value at a path. What is deeper wins over what stands above it.
func (t tree) set(path []string, value cty.Value) {
	below, isTree := t[path[0]].(tree)
	switch {
	case len(path) == 1 && !isTree:
		t[path[0]] = value
	case len(path) == 1:
	case isTree:
		below.set(path[1:], value)
	default:
		below = tree{}
		below.set(path[1:], value)
		t[path[0]] = below
	}
}

func (t tree) attributes() map[string]cty.Value {
	attributes := map[string]cty.Value{}
	for name, value := range t {
		switch value := value.(type) {
		case tree:
			attributes[name] = value.value()
		case cty.Value:
			attributes[name] = value
		}
	}
	return attributes
}

// value is a tuple if the names count up from 0.
func (t tree) value() cty.Value {
	attributes := t.attributes()
	items := make([]cty.Value, len(attributes))
	for i := range items {
		item, ok := attributes[strconv.Itoa(i)]
		if !ok {
			return cty.ObjectVal(attributes)
		}
		items[i] = item
	}
	return cty.TupleVal(items)
}

func steps(reference hcl.Traversal) (path []string, address string) {
	for _, step := range reference {
		switch step := step.(type) {
		case hcl.TraverseRoot:
			path, address = append(path, step.Name), step.Name
		case hcl.TraverseAttr:
			path, address = append(path, step.Name), address+"."+step.Name
		case hcl.TraverseSplat:
			path, address = append(path, "*"), address+"[*]"
		case hcl.TraverseIndex:
			if key, err := convert.Convert(step.Key, cty.String); err == nil && !key.IsNull() {
				path, address = append(path, key.AsString()), address+keyText(step.Key)
			}
		}
	}
	return path, address
}

func keyText(key cty.Value) string { return "[" + string(hclwrite.TokensForValue(key).Bytes()) + "]" }

// resolve adds what a reference names to names, and what that depends on to result.
func (s *scope) resolve(reference hcl.Traversal, names tree, result *Result) {
	path, address := steps(reference)
	at := reference.SourceRange()
	switch {
	case path[0] == "path":
		names["path"] = s.paths()
	case path[0] == "terraform":
		names.set([]string{"terraform", "workspace"}, cty.StringVal(s.workspace()))
	case len(path) < 2:
		result.absorb(failedAt(at, "%q is not a reference to anything", address))
	case path[0] == "var":
		names.set(path[:2], result.absorb(s.variable(path[1], at)))
	case path[0] == "local":
		names.set(path[:2], result.absorb(s.local(path[1], at)))
	default:
		s.resolveBlock(reference, names, result)
	}
}

func (s *scope) resolveBlock(reference hcl.Traversal, names tree, result *Result) {
	path, address := steps(reference)
	at := reference.SourceRange()
	switch block, length := s.blockAt(path); {
	case block == nil:
		result.absorb(failedAt(at, "%s refers to nothing that is declared", address))
	case s.isForeign(block):
		result.absorb(s.dependsOn(block))
		names.set(path[:length], s.referTo(block, at))
	case block.Type == "module" && !repeats(block) && len(path) > length:
		// One output alone, so that what uses it waits for no more than it must.
		output, problems := hcl.GetAttr(result.absorb(s.export(block, path[length], at)), path[length], &at)
		result.absorb(Result{err: module.Error(problems)})
		names.set(path[:length+1], output)
	default:
		names.set(path[:length], result.absorb(s.export(block, "", at)))
	}
}

// blockAt returns the block that a path starts with, and how much of the path names it.
func (s *scope) blockAt(path []string) (*hcl.Block, int) {
	switch {
	case len(path) < 2:
		return nil, 0
	case path[0] == "module":
		return s.find("module", path[1]), 2
	case (path[0] == "data" || path[0] == "ephemeral") && len(path) > 2:
		return s.find(path[0], path[1], path[2]), 3
	default:
		return s.find("resource", path[0], path[1]), 2
	}
}

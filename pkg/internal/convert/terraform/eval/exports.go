package eval

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/symbolic"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// export returns what a reference to a known block or a local module yields.
// Of a local module it evaluates the one output, if one is named.
func (s *scope) export(block *hcl.Block, output string, at hcl.Range) Result {
	expanded := s.expand(block)
	result := Result{err: expanded.err}
	if result.err == nil {
		result.Value = shapeOf(block, expanded.instances, func(instance *Instance) cty.Value {
			if instance.inside != nil {
				return instance.inside.outputs(output, &result)
			}
			return s.withComputed(result.absorb(s.complete(instance)), instance, at)
		})
	}
	if result.err != nil {
		result.Value = cty.DynamicVal
	}
	return result
}

// shapeOf returns the instances as a reference to their block has them: as a list, as a map, or the only one.
func shapeOf(block *hcl.Block, instances []*Instance, valueOf func(*Instance) cty.Value) cty.Value {
	if !repeats(block) {
		return valueOf(instances[0])
	}
	var list []cty.Value
	byKey := map[string]cty.Value{}
	for _, instance := range instances {
		list = append(list, valueOf(instance))
		byKey[nameOf(instance.key)] = list[len(list)-1]
	}
	if module.Attribute(block.Body, "count") != nil {
		return cty.TupleVal(list)
	}
	return cty.ObjectVal(byKey)
}

// withComputed leaves what the provider works out to the inputs and the state.
func (s *scope) withComputed(exports cty.Value, instance *Instance, at hcl.Range) cty.Value {
	return symbolic.MapLeaves(exports, func(keys []cty.Value, leaf cty.Value) cty.Value {
		if !leaf.HasMark(computed{}) {
			return leaf
		}
		part := s.foreignOf(instance, at)
		for _, key := range keys {
			part = part.child(key)
		}
		return symbolic.Placeholder(part)
	})
}

func (s *scope) outputs(only string, into *Result) cty.Value {
	values := map[string]cty.Value{}
	for _, block := range s.module.Blocks.OfType("output") {
		if name := block.Labels[0]; only == "" || only == name {
			values[name] = into.absorb(s.output(block))
		}
	}
	return cty.ObjectVal(values)
}

// dependsOn returns the known instances that a block's depends_on leads to, through foreign blocks too.
func (s *scope) dependsOn(block *hcl.Block) Result {
	attribute := module.Attribute(block.Body, "depends_on")
	if attribute == nil {
		return Result{}
	}
	return s.once("the depends_on of "+addressOf(block), attribute.Range, func() (result Result) {
		items, problems := hcl.ExprList(attribute.Expr)
		result.absorb(Result{err: module.Error(problems)})
		for _, item := range items {
			references := item.Variables()
			if text := module.Text(item); len(references) == 0 && text != "" { // Terraform 0.11 quoted them
				reference, problems := hclsyntax.ParseTraversalAbs([]byte(text), attribute.Range.Filename, item.Range().Start)
				if result.absorb(Result{err: module.Error(problems)}); !problems.HasErrors() {
					references = append(references, reference)
				}
			}
			for _, reference := range references {
				s.dependOn(reference, &result)
			}
		}
		result.needs = nil
		return result
	})
}

func (s *scope) dependOn(reference hcl.Traversal, result *Result) {
	path, _ := steps(reference)
	if block, _ := s.blockAt(path); block != nil {
		s.dependOnBlock(block, result)
	} else {
		s.resolve(reference, tree{}, result)
	}
}

// dependOnBlock waits for all of a module, and not only for what its outputs use.
func (s *scope) dependOnBlock(block *hcl.Block, result *Result) {
	if s.isForeign(block) {
		result.absorb(s.dependsOn(block))
		return
	}
	expanded := s.expand(block)
	result.absorb(expanded.Result)
	for _, instance := range expanded.instances {
		if instance.inside == nil {
			result.After = union(result.After, []string{instance.Address})
			continue
		}
		for _, inner := range instance.inside.module.Blocks {
			if inner.Type == "resource" || inner.Type == "module" {
				instance.inside.dependOnBlock(inner, result)
			}
		}
	}
}

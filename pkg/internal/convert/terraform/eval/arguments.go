package eval

import (
	"cmp"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/symbolic"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// Arguments are a block's, by name. Nested blocks of one type, static or dynamic,
// are a list of objects, so that they look as they do in the newer syntax.
type Arguments map[string]Argument

// Argument is an evaluated argument.
type Argument struct {
	Result
	Range hcl.Range
}

func (a Arguments) after() (all []string) {
	for _, argument := range a {
		all = union(all, argument.After)
	}
	return all
}

func isMeta(name string) bool {
	return slices.Contains([]string{"count", "for_each", "depends_on", "provider", "providers", "lifecycle"}, name)
}

func (s *scope) arguments(body hcl.Body, local symbols) Arguments {
	arguments := Arguments{}
	attributes, _ := body.JustAttributes() // it objects to blocks, which are read below
	for name, attribute := range attributes {
		if !isMeta(name) {
			arguments[name] = Argument{Result: s.evaluate(attribute.Expr, local, (*symbolic.Run).Settle), Range: attribute.Range}
		}
	}
	native, ok := body.(*hclsyntax.Body)
	if !ok {
		return arguments
	}
	lists := map[string][]cty.Value{}
	for _, block := range native.Blocks {
		name := block.Type
		if name == "dynamic" && len(block.Labels) == 1 {
			name = block.Labels[0]
		}
		if isMeta(name) {
			continue
		}
		argument := arguments[name]
		if block.Type == "dynamic" {
			lists[name] = append(lists[name], s.dynamic(name, block, local, &argument.Result)...)
		} else {
			lists[name] = append(lists[name], s.object(block.Body, local, &argument.Result))
		}
		argument.Value, argument.Range = cty.TupleVal(lists[name]), cmp.Or(argument.Range, block.DefRange())
		arguments[name] = argument
	}
	return arguments
}

func (s *scope) object(body hcl.Body, local symbols, into *Result) cty.Value {
	attributes := map[string]cty.Value{}
	for name, argument := range s.arguments(body, local) {
		attributes[name] = into.absorb(argument.Result)
	}
	return cty.ObjectVal(attributes)
}

func (s *scope) dynamic(iterator string, block *hclsyntax.Block, local symbols, into *Result) (objects []cty.Value) {
	content, problems := block.Body.Content(&hcl.BodySchema{
		Attributes: []hcl.AttributeSchema{{Name: "for_each", Required: true}, {Name: "iterator"}},
		Blocks:     []hcl.BlockHeaderSchema{{Type: "content"}},
	})
	if problems.HasErrors() {
		return []cty.Value{into.absorb(failed(module.Error(problems)))}
	}
	if named := content.Attributes["iterator"]; named != nil {
		iterator = hcl.ExprAsKeyword(named.Expr)
	}
	each := s.evaluate(content.Attributes["for_each"].Expr, local, (*symbolic.Run).Open)
	items := into.absorb(each)
	switch {
	case !items.IsKnown() && !items.IsMarked():
		each.Value = cty.DynamicVal
		for _, block := range content.Blocks {
			s.object(block.Body, local.with(iterator, each), into) // So that what it lacks is named in this run.
		}
		return []cty.Value{cty.DynamicVal}
	case items.IsMarked() || items.IsNull() || !items.CanIterateElements() || len(content.Blocks) != 1:
		return []cty.Value{
			into.absorb(failedAt(block.DefRange(), "a dynamic block needs a collection in for_each, and one content block")),
		}
	}
	for key, value := range items.Elements() {
		each.Value = cty.ObjectVal(map[string]cty.Value{"key": key, "value": value})
		objects = append(objects, s.object(content.Blocks[0].Body, local.with(iterator, each), into))
	}
	return objects
}

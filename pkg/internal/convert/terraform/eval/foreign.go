package eval

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/symbolic"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// foreign is a block that only Terraform can apply, or a part of one. Its value is that of an input, of a constant
// argument or of the state, in this order.
type foreign struct {
	scope *scope
	block *hcl.Block
	// instance is nil while count or for_each is not known.
	instance *Instance
	// at is the reference, and address what it has led to so far.
	at      hcl.Range
	address string
	// keys lead from the instance to the part. awaitsKey says that no instance has been picked yet.
	keys      []cty.Value
	awaitsKey bool

	// body is the part's own block in the configuration, and nested holds those of which it is the list.
	body   hcl.Body
	nested []hcl.Body
	// state is nil if there is none for the part.
	state *cty.Value
}

// referTo returns what a reference to a foreign block yields.
func (s *scope) referTo(block *hcl.Block, at hcl.Range) cty.Value {
	whole := foreign{scope: s, block: block, at: at, address: s.prefix + addressOf(block), awaitsKey: repeats(block)}
	if value, given := whole.input(); given {
		return value
	}
	expanded := s.expand(block)
	if expanded.err != nil {
		return symbolic.Placeholder(&whole)
	}
	return shapeOf(block, expanded.instances, func(instance *Instance) cty.Value {
		f := s.foreignOf(instance, at)
		if value, given := f.input(); given {
			return value
		}
		if block.Type != "module" { // whose arguments are not its outputs
			f.body = block.Body
		}
		return symbolic.Placeholder(f)
	})
}

func (s *scope) foreignOf(instance *Instance, at hcl.Range) *foreign {
	return &foreign{
		scope: s, block: instance.Block, instance: instance, at: at, address: instance.Address,
		state: s.config.State.resource(instance.Address),
	}
}

// child returns a part without looking for its value.
func (f *foreign) child(key cty.Value) *foreign {
	child := &foreign{scope: f.scope, block: f.block, instance: f.instance, at: f.at}
	if f.awaitsKey {
		child.address = f.address + keyText(key)
		child.state = f.scope.config.State.resource(child.address)
		return child
	}
	child.address, child.keys = f.address+symbolic.Access(key), append(slices.Clip(f.keys), key)
	if f.state != nil {
		if part, problems := hcl.Index(*f.state, key, nil); !problems.HasErrors() {
			child.state = &part
		}
	}
	for i, body := range f.nested {
		if key.RawEquals(cty.NumberIntVal(int64(i))) {
			child.body = body
		}
	}
	if body, ok := f.body.(*hclsyntax.Body); ok {
		child.nested = nestedBlocks(body, nameOf(key))
	}
	return child
}

// nestedBlocks returns none if some are dynamic, since their positions are not known then.
func nestedBlocks(body *hclsyntax.Body, name string) (bodies []hcl.Body) {
	for _, block := range body.Blocks {
		if block.Type == name {
			bodies = append(bodies, block.Body)
		} else if block.Type == "dynamic" && slices.Contains(block.Labels, name) {
			return nil
		}
	}
	return bodies
}

func nameOf(key cty.Value) string {
	text, _ := convert.Convert(key, cty.String)
	return text.AsString()
}

// Part implements symbolic.Pending.
func (f *foreign) Part(key cty.Value) (cty.Value, error) {
	child := f.child(key)
	if value, given := child.input(); given {
		return value, nil
	}
	if value, ok := f.constant(nameOf(key)); ok {
		return child.fromConstant(value), nil
	}
	if value, ok := f.output(nameOf(key)); ok {
		return value, nil
	}
	switch {
	case child.body != nil || child.nested != nil || f.awaitsKey:
	case child.state != nil:
		return child.fromState(), nil
	case f.state != nil && !child.hasInputs():
		return cty.DynamicVal, fmt.Errorf("the state has no %s", child.address)
	}
	return symbolic.Placeholder(child), nil
}

// Items implements symbolic.Pending.
func (f *foreign) Items() (cty.Value, bool) {
	switch {
	case len(f.keys) == 0 && !f.awaitsKey:
		return cty.TupleVal([]cty.Value{symbolic.Placeholder(f)}), true
	case f.nested != nil:
		items := make([]cty.Value, len(f.nested))
		for i := range items {
			items[i], _ = f.Part(cty.NumberIntVal(int64(i)))
		}
		return cty.TupleVal(items), true
	}
	if value, need := f.Value(); need == "" {
		return value, true
	}
	return symbolic.Placeholder(&foreign{
		scope: f.scope, block: f.block, at: f.at, address: f.address + "[*]", keys: f.keys,
	}), false
}

// Value implements symbolic.Pending.
func (f *foreign) Value() (cty.Value, string) {
	if value, given := f.input(); given {
		return value, ""
	}
	if f.state != nil {
		return f.fromState(), ""
	}
	if value, given := f.fromInputsBelow(); given {
		return value, ""
	}
	if !f.scope.hasAddress() {
		return cty.DynamicVal, ""
	}
	assign, shape := "=", "VALUE"
	if len(f.keys) == 0 && !strings.HasSuffix(f.address, "[*]") {
		assign, shape = ":=", "{NAME = VALUE, ...}"
	} else if strings.Contains(f.address, "[*]") {
		shape = "[VALUE, ...]"
	}
	return cty.DynamicVal, fmt.Sprintf("%s: only Terraform knows %s: pass --input '%s%s%s'", module.Position(f.at),
		f.address, strings.ReplaceAll(f.address, "'", `'\''`), assign, shape)
}

// constant returns an argument that the configuration gives, unless the provider may have made something else of it.
func (f *foreign) constant(name string) (cty.Value, bool) {
	if f.body == nil || isMeta(name) || module.Attribute(f.body, name) == nil || ignoresChanges(f.block, f.keys, name) {
		return cty.NilVal, false
	}
	attribute := module.Attribute(f.body, name)
	result := f.scope.once(f.address+"."+name, attribute.Range, func() Result {
		return f.scope.evaluate(attribute.Expr, f.instance.symbols, (*symbolic.Run).Settle)
	})
	// A provider fills in what is empty, and sorts a list that is a set.
	kind := result.Value.Type()
	return result.Value, result.Err() == nil && !symbolic.IsEmpty(result.Value) &&
		!kind.IsTupleType() && !kind.IsListType()
}

func ignoresChanges(block *hcl.Block, keys []cty.Value, name string) bool {
	if len(keys) > 0 {
		name = nameOf(keys[0])
	}
	content, _, _ := block.Body.PartialContent(&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "lifecycle"}}})
	return slices.ContainsFunc(content.Blocks, func(lifecycle *hcl.Block) bool {
		ignored := module.Attribute(lifecycle.Body, "ignore_changes")
		return ignored != nil && slices.ContainsFunc(ignored.Expr.Variables(), func(reference hcl.Traversal) bool {
			return reference.RootName() == name || reference.RootName() == "all"
		})
	})
}

// output returns that of a remote module, which the state does not hold, from the copy that terraform init has made.
func (f *foreign) output(name string) (cty.Value, bool) {
	if f.block.Type != "module" || f.instance == nil || len(f.keys) > 0 || f.scope.config.State == nil {
		return cty.NilVal, false
	}
	inside := f.scope.enterDownloaded(f.instance)
	if inside == nil || inside.find("output", name) == nil {
		return cty.NilVal, false
	}
	result := inside.output(inside.find("output", name))
	return result.Value, result.Err() == nil
}

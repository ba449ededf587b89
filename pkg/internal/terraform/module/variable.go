package module

import (
	"cmp"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// Variable is an input variable's declaration.
type Variable struct {
	Name      string
	Block     *hcl.Block
	Sensitive bool

	kind       cty.Type
	optional   *typeexpr.Defaults
	fallback   *cty.Value
	notNull    bool
	takesAsHCL bool // whether text from a flag or the environment is an expression
}

func (m *Module) declare(block *hcl.Block) (problems hcl.Diagnostics) {
	name := block.Labels[0]
	v := m.Variables[name]
	if v == nil {
		v = &Variable{Name: name, Block: block, kind: cty.DynamicPseudoType}
		m.Variables[name] = v
	}
	constant := func(name string) (cty.Value, bool) {
		attribute := Attribute(block.Body, name)
		if attribute == nil {
			return cty.NilVal, false
		}
		value, diagnostics := attribute.Expr.Value(nil)
		problems = append(problems, diagnostics...)
		return value, !diagnostics.HasErrors()
	}
	if value, ok := constant("default"); ok {
		v.fallback = &value
	}
	v.Sensitive = v.Sensitive || IsTrue(block.Body, "sensitive")
	if value, ok := constant("nullable"); ok {
		v.notNull = value.RawEquals(cty.False)
	}
	if attribute := Attribute(block.Body, "type"); attribute != nil {
		problems = append(problems, v.setType(attribute.Expr)...)
	}
	return problems
}

func (v *Variable) setType(expression hcl.Expression) (problems hcl.Diagnostics) {
	// Terraform 0.11 quoted a type, and had no types of elements.
	switch cmp.Or(Text(expression), hcl.ExprAsKeyword(expression)) {
	case "string":
		v.kind = cty.String
	case "list":
		v.kind = cty.List(cty.DynamicPseudoType)
	case "map":
		v.kind = cty.Map(cty.DynamicPseudoType)
	default:
		v.kind, v.optional, problems = typeexpr.TypeConstraintWithDefaults(expression)
	}
	v.takesAsHCL = !v.kind.IsPrimitiveType()
	return problems
}

// Resolve returns the value that the module sees when given is what its caller
// passed: of the declared type, or the default if given is nil.
func (v *Variable) Resolve(given *cty.Value) (cty.Value, error) {
	if given == nil || given.IsNull() && v.notNull {
		given = v.fallback
	}
	if given == nil {
		return cty.DynamicVal, fmt.Errorf("%s: the variable %q needs a value", Position(v.Block.DefRange), v.Name)
	}
	value := *given
	if v.optional != nil && !value.IsNull() {
		value = v.optional.Apply(value)
	}
	value, err := convert.Convert(value, v.kind)
	if err != nil {
		return cty.DynamicVal, fmt.Errorf("%s: the value of the variable %q does not fit its type: %w",
			Position(v.Block.DefRange), v.Name, err)
	}
	return value, nil
}

func (v *Variable) parse(text, origin string) (cty.Value, error) {
	if !v.takesAsHCL {
		return cty.StringVal(text), nil
	}
	return Constant(text, origin)
}

// Constant evaluates an expression that refers to nothing. Errors call it origin.
func Constant(text, origin string) (cty.Value, error) {
	expression, diagnostics := hclsyntax.ParseExpression([]byte(text), origin, hcl.InitialPos)
	if diagnostics.HasErrors() {
		return cty.NilVal, Error(diagnostics[:1])
	}
	value, diagnostics := expression.Value(nil)
	return value, Error(diagnostics)
}

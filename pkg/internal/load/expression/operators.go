package expression

import (
	"errors"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/functions"
)

// adaptOperators changes what HCL does in the places where it would give a chart a wrong value, or print a secret.
func adaptOperators(syntax hclsyntax.Expression, secrets *redact.Redactor) {
	for node := range nodesOf(syntax) {
		switch node := node.(type) {
		case *hclsyntax.ConditionalExpr:
			written := *node
			node.Condition = &hclsyntax.LiteralValueExpr{Val: cty.True}
			node.TrueResult, node.FalseResult = choice{&written}, &hclsyntax.LiteralValueExpr{Val: cty.DynamicVal}
		case *hclsyntax.BinaryOpExpr:
			if node.Op == hclsyntax.OpEqual || node.Op == hclsyntax.OpNotEqual {
				node.Op = comparingText(node.Op)
			}
		case *hclsyntax.ForExpr:
			if node.KeyExpr != nil {
				node.KeyExpr = key{parenthesized(node.KeyExpr), secrets}
			}
		case *hclsyntax.ObjectConsExpr:
			for i, item := range node.Items {
				node.Items[i].KeyExpr = key{parenthesized(item.KeyExpr), secrets}
			}
		}
	}
}

// parenthesized is what a wrapper embeds, so that HCL still finds the nodes within.
func parenthesized(inner hclsyntax.Expression) *hclsyntax.ParenthesesExpr {
	return &hclsyntax.ParenthesesExpr{Expression: inner, SrcRange: inner.Range()}
}

// choice gives the branch that it takes as it is. HCL would convert both to one type, and so make "false" of false.
type choice struct{ *hclsyntax.ConditionalExpr }

func (c choice) Value(scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	taken, marks, problems := c.taken(scope)
	if taken == nil {
		return cty.DynamicVal, problems
	}
	value, problems := taken.Value(scope)
	return value.WithMarks(marks), problems
}

// taken returns nil while the condition is not known, or is wrong.
func (c choice) taken(scope *hcl.EvalContext) (hclsyntax.Expression, cty.ValueMarks, hcl.Diagnostics) {
	condition, problems := c.Condition.Value(scope)
	if problems.HasErrors() || !condition.IsKnown() {
		return nil, nil, problems
	}
	condition, marks := condition.Unmark()
	switch holds, err := convert.Convert(condition, cty.Bool); {
	case err != nil || holds.IsNull():
		return nil, nil, hcl.Diagnostics{
			{
				Severity: hcl.DiagError,
				Summary:  "Incorrect condition",
				Detail:   "It must be true or false.",
				Subject:  c.Condition.Range().Ptr(),
			},
		}
	case holds.True():
		return c.TrueResult, marks, nil
	default:
		return c.FalseResult, marks, nil
	}
}

// comparingText returns == or != such that a text is read as the boolean or the number on the other side. A variable
// without a default gets text from a flag, and HCL would find "true" and true unequal without a word.
func comparingText(plain *hclsyntax.Operation) *hclsyntax.Operation {
	return &hclsyntax.Operation{Type: cty.Bool, Impl: functions.Of(func(args []cty.Value) (cty.Value, error) {
		for i, arg := range args {
			other := args[1-i].Type()
			if arg.Type() != cty.String || arg.IsNull() || (other != cty.Bool && other != cty.Number) {
				continue
			}
			if converted, err := convert.Convert(arg, other); err == nil && sizeOf(converted) < maxLength {
				args[i] = converted
			} else if other == cty.Bool {
				return cty.NilVal, errors.New(`a text other than "true" and "false" is compared with a boolean`)
			}
		}
		return plain.Impl.Call(args)
	}, cty.DynamicPseudoType, cty.DynamicPseudoType)}
}

// key declares a sensitive key of a map, since only values carry their sensitivity out of an expression.
type key struct {
	*hclsyntax.ParenthesesExpr

	secrets *redact.Redactor
}

func (k key) Value(scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	value, problems := k.Expression.Value(scope)
	if plain, _ := value.Unmark(); value.IsMarked() && plain.IsWhollyKnown() {
		data, _ := fromCty(plain)
		k.secrets.Declare(data)
	}
	return value, problems
}

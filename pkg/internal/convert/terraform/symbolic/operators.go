package symbolic

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

func signOf(op *hclsyntax.Operation) string {
	return map[*hclsyntax.Operation]string{
		hclsyntax.OpLogicalOr: "||", hclsyntax.OpLogicalAnd: "&&", hclsyntax.OpLogicalNot: "!",
		hclsyntax.OpEqual: "==", hclsyntax.OpNotEqual: "!=",
		hclsyntax.OpGreaterThan: ">", hclsyntax.OpGreaterThanOrEqual: ">=",
		hclsyntax.OpLessThan: "<", hclsyntax.OpLessThanOrEqual: "<=",
		hclsyntax.OpAdd: "+", hclsyntax.OpSubtract: "-", hclsyntax.OpNegate: "-",
		hclsyntax.OpMultiply: "*", hclsyntax.OpDivide: "/", hclsyntax.OpModulo: "%",
	}[op]
}

func (r *Run) unary(e *hclsyntax.UnaryOpExpr, scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	operand, problems := r.Evaluate(e.Val, scope)
	if problems.HasErrors() {
		return cty.DynamicVal, problems
	}
	return r.operate(operation{
		do: func(operands []cty.Value) (cty.Value, hcl.Diagnostics) {
			unary := *e
			unary.Val = fixed(e.Val, operands[0])
			return unary.Value(scope)
		},
		write: func(texts []string) string { return "(" + signOf(e.Op) + texts[0] + ")" },
	}, operand)
}

func (r *Run) binary(e *hclsyntax.BinaryOpExpr, scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	left, leftProblems := r.Evaluate(e.LHS, scope)
	right, rightProblems := r.Evaluate(e.RHS, scope)
	operands := []cty.Value{left, right}
	for i, operand := range operands {
		if result, ok := r.decidedBy(e.Op, operand, operands[1-i]); ok && !leftProblems.HasErrors() &&
			(i == 0 && operand.Type() == cty.Bool || !rightProblems.HasErrors()) {
			return result, nil
		}
	}
	if leftProblems.HasErrors() || rightProblems.HasErrors() {
		// Whether || and && pass over the error depends on the other side.
		left, right = r.Decide(left), r.Decide(right)
	}
	return r.operate(operation{
		do: func(operands []cty.Value) (cty.Value, hcl.Diagnostics) {
			binary := *e
			binary.LHS, binary.RHS = fixed(e.LHS, operands[0], leftProblems...), fixed(e.RHS, operands[1], rightProblems...)
			return binary.Value(scope)
		},
		write: func(texts []string) string { return "(" + texts[0] + " " + signOf(e.Op) + " " + texts[1] + ")" },
	}, left, right)
}

// decidedBy returns the result of an operator if one plain operand settles it, whatever the other's secrets are.
func (r *Run) decidedBy(op *hclsyntax.Operation, plain, other cty.Value) (cty.Value, bool) {
	switch op {
	case hclsyntax.OpLogicalOr, hclsyntax.OpLogicalAnd:
		result := cty.BoolVal(op == hclsyntax.OpLogicalOr)
		return result, plain.RawEquals(result)
	case hclsyntax.OpEqual, hclsyntax.OpNotEqual:
		secret := r.Of(other)
		differs := plain.IsNull() && !isLeaf(other) || secret != nil && IsEmpty(plain) && r.isNeverEmpty(secret)
		return cty.BoolVal(op == hclsyntax.OpNotEqual), differs
	default:
		return cty.NilVal, false
	}
}

func (r *Run) conditional(e *hclsyntax.ConditionalExpr, scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	condition, problems := r.tracked(e.Condition, r.Settle).Value(scope)
	if problems.HasErrors() {
		return cty.DynamicVal, problems
	}
	yes, no := r.branchOf(e.TrueResult, scope), r.branchOf(e.FalseResult, scope)
	secret := r.Of(condition)
	// A choice between parts of a document is made now, so that the document's other values stay plain.
	if secret != nil && (yes.problems.HasErrors() || no.problems.HasErrors() ||
		secret.Given && (!r.isWord(yes.value) || !r.isWord(no.value))) {
		condition, secret = r.Decide(condition), nil
	}
	if condition.IsKnown() {
		return r.choose(e, condition, yes, no)
	}
	ifTrue, problems := r.choose(e, cty.True, yes, no)
	ifFalse, more := r.choose(e, cty.False, yes, no)
	if secret == nil {
		r.Settle(cty.TupleVal([]cty.Value{ifTrue, ifFalse})) // So that what they lack is named in this run.
		return cty.DynamicVal, nil
	}
	if problems = slices.Concat(problems, more); problems.HasErrors() {
		return cty.DynamicVal, problems
	}
	return r.operate(operation{
		do: func(operands []cty.Value) (cty.Value, hcl.Diagnostics) {
			return r.choose(e, operands[0], branch{value: operands[1]}, branch{value: operands[2]})
		},
		write: func(texts []string) string { return "(" + texts[0] + " ? " + texts[1] + " : " + texts[2] + ")" },
	}, condition, ifTrue, ifFalse)
}

// branch is one result of a conditional. Its problems and needs count only if it is taken.
type branch struct {
	value    cty.Value
	problems hcl.Diagnostics
	needs    []string
}

func (r *Run) branchOf(node hclsyntax.Expression, scope *hcl.EvalContext) branch {
	inner := &Run{Secrets: r.Secrets, at: r.at, depth: r.depth}
	value, problems := inner.Evaluate(node, scope)
	return branch{value, problems, inner.Needs}
}

// isWord reports whether a value is a number, a boolean or a text of one line that is no document.
func (r *Run) isWord(value cty.Value) bool {
	if secret := r.Of(value); secret != nil && secret.encoded != nil {
		return false
	}
	value = r.Tokenize(value)
	return isLeaf(value) &&
		(value.IsNull() || !value.IsKnown() || value.Type() != cty.String || !strings.Contains(value.AsString(), "\n"))
}

// choose has HCL convert the branch that is taken to the type that both have in common.
func (r *Run) choose(e *hclsyntax.ConditionalExpr, condition cty.Value, yes, no branch) (cty.Value, hcl.Diagnostics) {
	taken := no
	if holds, err := convert.Convert(condition, cty.Bool); err == nil && holds.RawEquals(cty.True) {
		taken = yes
	}
	r.Needs = append(r.Needs, taken.needs...)
	// HCL would give the result the marks of both.
	ifTrue, _ := yes.value.Unmark()
	ifFalse, _ := no.value.Unmark()
	conditional := *e
	conditional.Condition = fixed(e.Condition, condition)
	conditional.TrueResult = fixed(e.TrueResult, ifTrue, yes.problems...)
	conditional.FalseResult = fixed(e.FalseResult, ifFalse, no.problems...)
	value, problems := conditional.Value(nil)
	if value = value.WithSameMarks(taken.value); condition.IsKnown() && !problems.HasErrors() && IsMissing(value) {
		return taken.value, nil // The conversion has lost a placeholder.
	}
	return value, problems
}

package symbolic

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Evaluate is the expression's Value, for a scope that holds placeholders. HCL still does all the computing, on copies
// of the nodes whose operands have been replaced.
func (r *Run) Evaluate(expression hcl.Expression, scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	switch e := expression.(type) {
	case *hclsyntax.ParenthesesExpr:
		return r.Evaluate(e.Expression, scope)
	case *hclsyntax.TemplateWrapExpr:
		return r.Evaluate(e.Wrapped, scope)
	case *hclsyntax.ScopeTraversalExpr:
		root, problems := e.Traversal[:1].TraverseAbs(scope)
		return r.traverse(root, problems, e.Traversal[1:])
	case *hclsyntax.RelativeTraversalExpr:
		source, problems := r.Evaluate(e.Source, scope)
		return r.traverse(source, problems, e.Traversal)
	case *hclsyntax.IndexExpr:
		operands, problems := r.evaluateAll(scope, e.Collection, e.Key)
		return r.traverse(operands[0], problems, hcl.Traversal{hcl.TraverseIndex{Key: operands[1], SrcRange: e.BracketRange}})
	case *hclsyntax.TupleConsExpr:
		items, problems := r.evaluateAll(scope, e.Exprs...)
		return cty.TupleVal(items), problems
	case *hclsyntax.ObjectConsExpr:
		return r.object(e, scope)
	case *hclsyntax.ForExpr:
		return r.loop(e, scope)
	case *hclsyntax.SplatExpr:
		return r.splat(e, scope)
	case *hclsyntax.TemplateExpr:
		parts, problems := r.evaluateAll(scope, e.Parts...)
		return r.concatenate(e, parts, problems)
	case *hclsyntax.TemplateJoinExpr:
		parts, problems := r.Evaluate(e.Tuple, scope)
		if !parts.IsKnown() {
			return cty.DynamicVal, problems
		}
		return r.concatenate(e, parts.AsValueSlice(), problems)
	case *hclsyntax.ConditionalExpr:
		return r.conditional(e, scope)
	case *hclsyntax.BinaryOpExpr:
		return r.binary(e, scope)
	case *hclsyntax.UnaryOpExpr:
		return r.unary(e, scope)
	case *hclsyntax.FunctionCallExpr:
		return r.call(e, scope)
	case hclsyntax.Expression:
		return e.Value(scope)
	default:
		native, problems := fromJSON(e)
		if problems.HasErrors() {
			return cty.DynamicVal, problems
		}
		return r.Evaluate(native, scope)
	}
}

func (r *Run) evaluateAll(scope *hcl.EvalContext, all ...hclsyntax.Expression) ([]cty.Value, hcl.Diagnostics) {
	values := make([]cty.Value, len(all))
	var problems hcl.Diagnostics
	for i, expression := range all {
		value, more := r.Evaluate(expression, scope)
		values[i], problems = value, append(problems, more...)
	}
	return values, problems
}

// replaced is a node with another way to get its value.
type replaced struct {
	hclsyntax.Expression

	value func(*hcl.EvalContext) (cty.Value, hcl.Diagnostics)
}

func (n replaced) Value(scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) { return n.value(scope) }

func fixed(node hclsyntax.Expression, value cty.Value, problems ...*hcl.Diagnostic) hclsyntax.Expression {
	return replaced{node, func(*hcl.EvalContext) (cty.Value, hcl.Diagnostics) { return value, problems }}
}

// tracked returns a node that is evaluated here, and whose value then passes through the functions.
func (r *Run) tracked(node hclsyntax.Expression, then ...func(cty.Value) cty.Value) hclsyntax.Expression {
	if node == nil {
		return nil
	}
	return replaced{node, func(scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
		value, problems := r.Evaluate(node, scope)
		for _, change := range then {
			value = change(value)
		}
		return value, problems
	}}
}

func (r *Run) traverse(value cty.Value, problems hcl.Diagnostics, steps hcl.Traversal) (cty.Value, hcl.Diagnostics) {
	for _, step := range steps {
		if problems.HasErrors() {
			return cty.DynamicVal, problems
		}
		key, isIndex := cty.NilVal, false
		switch step := step.(type) {
		case hcl.TraverseAttr:
			key = cty.StringVal(step.Name)
		case hcl.TraverseIndex:
			key, isIndex = r.Settle(step.Key), true
		}
		value, problems = r.part(value, key, func(operands []cty.Value) (cty.Value, hcl.Diagnostics) {
			if isIndex {
				return hcl.Index(operands[0], operands[1], step.SourceRange().Ptr())
			}
			return step.TraversalStep(operands[0])
		})
	}
	return value, problems
}

func (r *Run) part(
	whole, key cty.Value,
	get func([]cty.Value) (cty.Value, hcl.Diagnostics),
) (cty.Value, hcl.Diagnostics) {
	pending, isPending := markOf[Pending](whole)
	switch secret := r.Of(whole); {
	case IsMissing(key):
		return cty.DynamicVal, nil
	case key.IsMarked():
		return r.operate(operation{get, func(texts []string) string { return texts[0] + "[" + texts[1] + "]" }}, whole, key)
	case key.IsNull() || !key.Type().IsPrimitiveType():
		return cty.DynamicVal, r.problem("a key must be a string or a number")
	case isPending:
		part, err := pending.Part(key)
		if err != nil {
			return cty.DynamicVal, r.problem("%v", err)
		}
		return part, nil
	case secret != nil:
		result, problems := r.operate(operation{get, func(texts []string) string { return texts[0] + Access(key) }},
			whole, key)
		if part := r.Of(result); part != nil {
			result = r.partOf(secret, part.expression, part.Value)
		}
		return result, problems
	default:
		return get([]cty.Value{whole, key})
	}
}

// concatenate gives the text of a template, which is a secret if any part is.
func (r *Run) concatenate(
	node hclsyntax.Expression,
	parts []cty.Value,
	problems hcl.Diagnostics,
) (cty.Value, hcl.Diagnostics) {
	template := &hclsyntax.TemplateExpr{SrcRange: node.Range()}
	for _, part := range parts {
		template.Parts = append(template.Parts, fixed(node, r.Tokenize(r.Settle(part))))
	}
	text, more := template.Value(nil)
	if problems = slices.Concat(problems, more); problems.HasErrors() || !text.IsKnown() {
		return cty.UnknownVal(cty.String), problems
	}
	return r.asText(text.AsString()), problems
}

// fromJSON returns what an expression of a .tf.json file would be in a .tf file.
func fromJSON(expression hcl.Expression) (hclsyntax.Expression, hcl.Diagnostics) {
	var problems hcl.Diagnostics
	child := func(expression hcl.Expression) hclsyntax.Expression {
		native, more := fromJSON(expression)
		problems = append(problems, more...)
		return native
	}
	at := expression.Range()
	if items, notList := hcl.ExprList(expression); !notList.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: at}
		for _, item := range items {
			tuple.Exprs = append(tuple.Exprs, child(item))
		}
		return tuple, problems
	}
	if pairs, notMap := hcl.ExprMap(expression); !notMap.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{SrcRange: at}
		for _, pair := range pairs {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: child(pair.Key), ValueExpr: child(pair.Value)})
		}
		return object, problems
	}
	value, problems := expression.Value(nil) // Without a scope, a string is not read as a template.
	if value.Type() == cty.String {
		return hclsyntax.ParseTemplate([]byte(value.AsString()), at.Filename, at.Start)
	}
	return &hclsyntax.LiteralValueExpr{Val: value, SrcRange: at}, problems
}

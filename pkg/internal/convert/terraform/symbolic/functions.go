package symbolic

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

const maxTemplateDepth = 64

// call is a function call whose arguments have been evaluated.
type call struct {
	name      string
	arguments []cty.Value
	node      *hclsyntax.FunctionCallExpr
	scope     *hcl.EvalContext
}

// with has HCL make the call with other arguments.
func (c call) with(arguments []cty.Value) (cty.Value, hcl.Diagnostics) {
	node := *c.node
	node.Name, node.Args, node.ExpandFinal = c.name, nil, false
	for i, argument := range arguments {
		node.Args = append(node.Args, fixed(c.node.Args[min(i, len(c.node.Args)-1)], argument))
	}
	return node.Value(c.scope)
}

func (r *Run) call(e *hclsyntax.FunctionCallExpr, scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	c := call{name: strings.TrimPrefix(e.Name, "core::"), node: e, scope: scope}
	if (c.name == "try" || c.name == "can") && len(e.Args) > 0 && !e.ExpandFinal {
		return r.attempt(c.name, e.Args, scope)
	}
	var problems hcl.Diagnostics
	if c.arguments, problems = r.evaluateAll(scope, e.Args...); problems.HasErrors() {
		return cty.DynamicVal, problems
	}
	if last := len(c.arguments) - 1; e.ExpandFinal {
		items := r.Open(c.arguments[last])
		if !items.IsKnown() {
			return cty.DynamicVal, nil
		} else if isLeaf(items) || isMap(items) {
			return cty.DynamicVal, r.problem("the argument before ... must be a list")
		}
		c.arguments = append(c.arguments[:last], items.AsValueSlice()...)
	}
	switch count := len(c.arguments); {
	case c.name == "sensitive" && count == 1:
		return r.Conceal(r.Settle(c.arguments[0]), "the sensitive value at "+module.Position(e.Range())), nil
	case c.name == "nonsensitive" && count == 1: // People use it to loop over secrets, which they still are.
		return c.arguments[0], nil
	case c.name == "issensitive" && count == 1:
		return c.with([]cty.Value{r.settleOutermost(c.arguments[0])})
	case c.name == "ephemeralasnull" && count == 1:
		return r.withoutEphemeral(r.Settle(c.arguments[0])), nil
	case (c.name == "templatefile" || c.name == "templatestring") && count == 2:
		return r.template(c)
	default:
		return r.callOther(c)
	}
}

func (r *Run) callOther(c call) (cty.Value, hcl.Diagnostics) {
	for i, argument := range c.arguments {
		c.arguments[i] = r.settleOutermost(argument)
	}
	if !cty.TupleVal(c.arguments).ContainsMarked() {
		return c.with(c.arguments)
	}
	if c.onlyMoves() {
		return r.move(c)
	}
	if c.arguments = r.Settle(cty.TupleVal(c.arguments)).AsValueSlice(); r.onlyMovesTexts(c) {
		value, problems := c.with(r.Tokenize(cty.TupleVal(c.arguments)).AsValueSlice())
		return r.restore(value), problems
	}
	if secret := r.Of(c.arguments[0]); (c.name == "yamldecode" || c.name == "jsondecode") && len(c.arguments) == 1 &&
		secret != nil && secret.Value.Type() == cty.String {
		value, err := r.Parse(c.arguments[0], c.name, func(text string) (cty.Value, error) {
			value, problems := c.with([]cty.Value{cty.StringVal(text)})
			return value, module.Error(problems)
		})
		if err != nil {
			return cty.DynamicVal, r.problem("%s: %v", c.name, err)
		}
		return value, nil
	}
	value, problems := r.operate(operation{c.with, func(texts []string) string {
		return c.name + "(" + strings.Join(texts, ", ") + ")"
	}}, c.arguments...)
	if secret := r.Of(value); secret != nil && (c.name == "yamlencode" || c.name == "jsonencode") {
		secret.encoded = &c.arguments[0]
	}
	return value, problems
}

// onlyMoves reports whether a call rearranges the items of collections, and looks at none that is a placeholder.
func (c call) onlyMoves() bool {
	looksAt := c.arguments
	switch c.name {
	case "lookup":
		looksAt = looksAt[:min(2, len(looksAt))]
	case "zipmap":
		if c.arguments[0].ContainsMarked() {
			return false
		}
	case "merge", "concat", "keys", "values", "element", "slice", "one", "reverse", "chunklist", "coalescelist", "length":
	default:
		return false
	}
	return !slices.ContainsFunc(looksAt, cty.Value.IsMarked)
}

// move makes a call with a label in place of each placeholder, since a function would spread its mark to the result.
func (r *Run) move(c call) (cty.Value, hcl.Diagnostics) {
	byLabel := map[string]cty.Value{}
	value, problems := c.with(MapLeaves(cty.TupleVal(c.arguments), func(_ []cty.Value, leaf cty.Value) cty.Value {
		if !leaf.IsMarked() {
			return leaf
		}
		label := fmt.Sprintf("%s-%d", r.prefix, len(byLabel))
		byLabel[label] = leaf
		return cty.StringVal(label)
	}).AsValueSlice())
	return MapLeaves(value, func(_ []cty.Value, leaf cty.Value) cty.Value {
		if leaf.IsKnown() && !leaf.IsNull() && leaf.Type() == cty.String && strings.HasPrefix(leaf.AsString(), r.prefix+"-") {
			return byLabel[leaf.AsString()]
		}
		return leaf
	}), problems
}

// onlyMovesTexts is onlyMoves for the functions that look at the type of an item, or at whether it is empty.
func (r *Run) onlyMovesTexts(c call) bool {
	dropsEmpty := c.name == "compact" || c.name == "coalesce"
	return (dropsEmpty || slices.Contains([]string{"flatten", "tolist", "tomap", "tostring", "join"}, c.name)) &&
		!hasLeaf(cty.TupleVal(c.arguments), func(leaf cty.Value) bool {
			secret := r.Of(leaf)
			return secret != nil &&
				(secret.Value.Type() != cty.String || secret.Value.IsNull() || dropsEmpty && !r.isNeverEmpty(secret))
		})
}

func (r *Run) withoutEphemeral(value cty.Value) cty.Value {
	return MapLeaves(value, func(_ []cty.Value, leaf cty.Value) cty.Value {
		if secret := r.Of(leaf); secret != nil &&
			slices.ContainsFunc(secret.Sources, func(source *Source) bool { return source.IsEphemeral }) {
			return cty.NullVal(cty.DynamicPseudoType)
		}
		return leaf
	})
}

// attempt is try and can.
func (r *Run) attempt(
	name string,
	choices []hclsyntax.Expression,
	scope *hcl.EvalContext,
) (cty.Value, hcl.Diagnostics) {
	first := r.branchOf(choices[0], scope)
	switch {
	case first.problems.HasErrors() && name == "can":
		return cty.False, nil
	case first.problems.HasErrors() && len(choices) > 1:
		return r.attempt(name, choices[1:], scope)
	case first.problems.HasErrors():
		return cty.DynamicVal, first.problems
	}
	r.Needs = append(r.Needs, first.needs...)
	if name == "can" {
		first.value = r.settleOutermost(first.value)
	}
	switch secret := r.Of(first.value); {
	case secret != nil && !secret.Given && !r.isNeverEmpty(secret) && !secret.IsSource:
		// Only the real value can tell whether it fails.
		if name == "can" {
			return r.Apply(name, first.value, cty.True), nil
		} else if len(choices) == 1 {
			return first.value, nil
		}
		rest, problems := r.attempt(name, choices[1:], scope)
		if rest = r.Settle(rest); problems.HasErrors() || IsMissing(rest) {
			return rest, problems
		}
		return r.Apply(name, first.value, secret.Value, rest), nil
	case name == "try":
		return first.value, nil
	case IsMissing(first.value):
		return cty.UnknownVal(cty.Bool), nil
	default:
		return cty.True, nil
	}
}

// template evaluates a template here, and not in its function, so that the placeholders in its variables stay apart.
func (r *Run) template(c call) (cty.Value, hcl.Diagnostics) {
	source, variables := r.Settle(c.arguments[0]), r.Open(c.arguments[1])
	if source.IsMarked() || !source.IsKnown() || isLeaf(variables) || !isMap(variables) || !variables.ContainsMarked() {
		return r.callOther(c)
	}
	name, text := "template", source
	if c.name == "templatefile" {
		var problems hcl.Diagnostics
		if text, problems = (call{name: "file", node: c.node, scope: c.scope}).with(c.arguments[:1]); problems.HasErrors() {
			return cty.DynamicVal, problems
		}
		name = strings.Trim(Literal(source), `"`)
	}
	if text.IsNull() || text.Type() != cty.String {
		return cty.DynamicVal, r.problem("a template must be a string")
	} else if r.depth == maxTemplateDepth {
		return cty.DynamicVal, r.problem("the template includes itself")
	}
	template, problems := hclsyntax.ParseTemplate([]byte(text.AsString()), name, hcl.InitialPos)
	if problems.HasErrors() {
		return cty.DynamicVal, problems
	}
	root := c.scope
	for root.Parent() != nil {
		root = root.Parent()
	}
	r.depth++
	defer func() { r.depth-- }()
	return r.Evaluate(template, &hcl.EvalContext{Variables: variables.AsValueMap(), Functions: root.Functions})
}

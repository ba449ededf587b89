package symbolic

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

func (r *Run) object(e *hclsyntax.ObjectConsExpr, scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	object := *e
	object.Items = nil
	for _, item := range e.Items {
		key := item.KeyExpr
		// A bare name is the key itself.
		if written, ok := key.(*hclsyntax.ObjectConsKeyExpr); !ok {
			key = r.tracked(key, r.Settle, r.Tokenize)
		} else if _, isName := written.Wrapped.(*hclsyntax.ScopeTraversalExpr); !isName || written.ForceNonLiteral {
			key = r.tracked(written.Wrapped, r.Settle, r.Tokenize)
		}
		object.Items = append(object.Items, hclsyntax.ObjectConsItem{KeyExpr: key, ValueExpr: r.tracked(item.ValueExpr)})
	}
	value, problems := object.Value(scope)
	return r.withSecretKeys(value), problems
}

func (r *Run) loop(e *hclsyntax.ForExpr, scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	items, problems := r.tracked(e.CollExpr, r.Open).Value(scope)
	if problems.HasErrors() {
		return cty.DynamicVal, problems
	}
	if !items.IsKnown() {
		// The body is evaluated all the same, so that what it lacks is named in this run.
		inner := scope.NewChild()
		inner.Variables = map[string]cty.Value{e.KeyVar: cty.DynamicVal, e.ValVar: cty.DynamicVal}
		_, _ = r.tracked(e.ValExpr, r.Settle).Value(inner)
		return cty.DynamicVal, nil
	}
	loop := *e
	loop.CollExpr, loop.CondExpr = fixed(e.CollExpr, items), r.tracked(e.CondExpr, r.Decide)
	loop.KeyExpr, loop.ValExpr = r.tracked(e.KeyExpr, r.Settle, r.Tokenize), r.tracked(e.ValExpr)
	value, problems := loop.Value(scope)
	return r.withSecretKeys(value), problems
}

func (r *Run) splat(e *hclsyntax.SplatExpr, scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	source, problems := r.Evaluate(e.Source, scope)
	if problems.HasErrors() {
		return cty.DynamicVal, problems
	}
	splat := *e
	if pending, ok := markOf[Pending](source); ok {
		if source, ok = pending.Items(); !ok {
			// The one result stands for the whole list.
			splat.Source, splat.Each = fixed(e.Source, cty.TupleVal([]cty.Value{source})), r.tracked(e.Each, r.Settle)
			results, problems := splat.Value(scope)
			return r.traverse(results, problems, hcl.Traversal{hcl.TraverseIndex{Key: cty.Zero}})
		}
	}
	if source = r.Open(source); source.IsMarked() { // a text, which is a list of itself unless it is null
		if source = cty.TupleVal([]cty.Value{source}); r.Decide(source).Index(cty.Zero).IsNull() {
			source = cty.EmptyTupleVal
		}
	}
	if !source.IsKnown() {
		return cty.DynamicVal, nil
	}
	if source.ContainsMarked() && !isMap(source) {
		source = cty.TupleVal(source.AsValueSlice()) // The results of a list's items would have to have one type.
	}
	splat.Source, splat.Each = fixed(e.Source, source), r.tracked(e.Each)
	return splat.Value(scope)
}

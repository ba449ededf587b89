package eval

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/symbolic"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

const maxInstances = 10_000

// repeat returns an instance, with its key and symbols, for each of count or for_each. While that is not known, it
// returns one that stands for them.
func (s *scope) repeat(block *hcl.Block, into *Result) (instances []*Instance, isKnown bool) {
	if count := module.Attribute(block.Body, "count"); count != nil {
		return s.count(count, into)
	}
	if forEach := module.Attribute(block.Body, "for_each"); forEach != nil {
		return s.forEach(forEach, into)
	}
	return []*Instance{{}}, true
}

func (s *scope) count(count *hcl.Attribute, into *Result) (instances []*Instance, isKnown bool) {
	result, n := s.evaluate(count.Expr, nil, (*symbolic.Run).Decide), 1
	number, err := convert.Convert(into.absorb(result), cty.Number)
	if result.Err() != nil {
		into.absorb(failed(result.Err()))
	} else if err != nil || gocty.FromCtyValue(number, &n) != nil || n < 0 || n > maxInstances {
		into.absorb(failedAt(count.Range, "count must be a whole number from 0 to %d", maxInstances))
		return nil, true
	}
	for i := range int64(n) {
		index := cty.NumberIntVal(i)
		symbol := Result{Value: cty.ObjectVal(map[string]cty.Value{"index": index})}
		instances = append(instances, &Instance{key: index, symbols: symbols{"count": symbol}})
	}
	return instances, result.Err() == nil
}

func (s *scope) forEach(forEach *hcl.Attribute, into *Result) (instances []*Instance, isKnown bool) {
	result := s.evaluate(forEach.Expr, nil, withPlainKeys)
	add := func(key, value cty.Value) {
		symbol := result
		symbol.Value, symbol.err = cty.ObjectVal(map[string]cty.Value{"key": key, "value": value}), nil
		instances = append(instances, &Instance{key: key, symbols: symbols{"each": symbol}})
	}
	items := into.absorb(result)
	kind := items.Type()
	if !items.IsMarked() && (!items.IsKnown() || kind.IsSetType() && !items.IsWhollyKnown()) {
		into.absorb(failed(result.Err()))
		add(cty.DynamicVal, cty.DynamicVal)
		return instances, false
	}
	isValid := !items.IsNull() && (kind.IsMapType() || kind.IsObjectType() || kind.IsSetType())
	if isValid {
		for key, value := range items.Elements() {
			isValid = isValid && key.Type() == cty.String && !key.IsNull()
			add(key, value)
		}
	}
	if !isValid {
		into.absorb(failedAt(forEach.Range, "for_each must be a map, or a set of strings"))
		return nil, true
	}
	return instances, true
}

// withPlainKeys reveals the items of a set too: Terraform takes none that is sensitive, and shows them in addresses.
func withPlainKeys(run *symbolic.Run, value cty.Value) cty.Value {
	if secret := run.Of(value); secret != nil && secret.Value.Type().IsSetType() {
		return run.Decide(value)
	}
	return run.Open(value)
}

package symbolic

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// Run is the evaluation of one expression.
type Run struct {
	*Secrets

	// Needs says what the user has to give for the unknown values that were met.
	Needs []string

	at    hcl.Range
	depth int
}

// At begins the evaluation of what is written at a place.
func (s *Secrets) At(at hcl.Range) *Run { return &Run{Secrets: s, at: at} }

func (r *Run) note(text string) {
	if text = module.Position(r.at) + ": " + text; !slices.Contains(r.Decisions, text) {
		r.Decisions = append(r.Decisions, text)
	}
}

// Settle replaces all that is pending in a value.
func (r *Run) Settle(value cty.Value) cty.Value {
	return MapLeaves(value, func(_ []cty.Value, leaf cty.Value) cty.Value { return r.settleOutermost(leaf) })
}

func (r *Run) settleOutermost(value cty.Value) cty.Value {
	pending, ok := markOf[Pending](value)
	if !ok {
		return value
	}
	value, need := pending.Value()
	if need != "" {
		r.Needs = append(r.Needs, need)
	}
	return value
}

// Decide returns the real value, for a place in which a bootstrap file has no room for a secret's expression.
func (r *Run) Decide(value cty.Value) cty.Value {
	return MapLeaves(r.Settle(value), func(_ []cty.Value, leaf cty.Value) cty.Value {
		secret := r.Of(leaf)
		if secret == nil {
			return leaf
		}
		var origins []string
		for _, source := range secret.Sources {
			if origins = append(origins, source.Origin); source.Need != "" {
				r.Needs = append(r.Needs, source.Need)
			}
		}
		if !secret.Given {
			return cty.DynamicVal
		}
		r.note("what this gives depends on " + strings.Join(origins, " and ") +
			", and the file is written for the present value: convert again if a new one would change it")
		return secret.Value
	})
}

// Open returns a value that can be iterated, if it is a collection. A secret's items are secrets, and its keys are not.
func (r *Run) Open(value cty.Value) cty.Value {
	value = r.settleOutermost(value)
	secret := r.Of(value)
	if secret == nil || secret.Value.Type().IsPrimitiveType() {
		return value
	}
	actual := r.Decide(value)
	if isLeaf(actual) {
		return actual
	}
	whole := secret.expression
	if actual.Type().IsSetType() {
		whole = "tolist(toset(" + whole + "))"
	}
	return mapItems(actual, func(key, item cty.Value) cty.Value {
		return r.partOf(secret, whole+Access(key), item)
	})
}

// partOf makes a source of a part of a parsed secret, unless that is read from a variable that the user sets already.
// It is easier to supply one password than the document that has it.
func (r *Run) partOf(whole *Secret, expression string, part cty.Value) cty.Value {
	derived := r.derive(expression, part, whole.Placeholder())
	if whole.Given && isLeaf(part) && !IsEmpty(part) && len(whole.Sources) == 1 && whole.Sources[0].Variable == "" &&
		strings.HasSuffix(strings.SplitN(expression, "(", 2)[0], "decode") {
		return r.Add(Source{Origin: derived.Origin(), Value: part})
	}
	return derived.Placeholder()
}

// operation is something that HCL does with its operands, and how it is written.
type operation struct {
	do    func(operands []cty.Value) (cty.Value, hcl.Diagnostics)
	write func(operands []string) string
}

// operate gives a secret if any is among the operands.
func (r *Run) operate(op operation, operands ...cty.Value) (cty.Value, hcl.Diagnostics) {
	all := r.Settle(cty.TupleVal(operands))
	switch {
	case !HasSecret(all):
		return op.do(all.AsValueSlice())
	case IsMissing(all):
		return cty.DynamicVal, nil
	}
	actual, given := r.Actual(all)
	value, problems := op.do(actual.AsValueSlice())
	if problems.HasErrors() && given {
		return cty.DynamicVal, r.problem("%s; the details are left out, since it uses a secret", problems[0].Summary)
	} else if problems.HasErrors() {
		value = cty.DynamicVal
	}
	return r.derive(op.write(r.expressionsOf(all.AsValueSlice())), value, all).Placeholder(), nil
}

func (r *Run) problem(format string, args ...any) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: fmt.Sprintf(format, args...), Subject: &r.at}}
}

package load

import (
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
)

// needs is what a variable may use, itself or through others.
type needs struct {
	outputs []outputUse
	// step says that it uses each or self, so that it has a value for each step.
	step bool
}

// outputUse is the name of a step, as it is written in a scope.
type outputUse struct {
	scope *scope
	name  string
}

func (n *needs) add(more needs) {
	n.step = n.step || more.step
	for _, use := range more.outputs {
		if !slices.Contains(n.outputs, use) {
			n.outputs = append(n.outputs, use)
		}
	}
}

func (s *scope) neededFor(refs ...reference.Reference) (all needs) {
	for _, ref := range refs {
		switch ref.Root {
		case reference.Output:
			all.add(needs{outputs: []outputUse{{s, ref.Step}}})
		case reference.Condition:
			inExpression, _ := s.expressions.References(ref.Keys[0]) // It has been checked.
			all.add(s.neededFor(inExpression...))
		case reference.Each, reference.Self:
			all.step = true
		case reference.Variable:
			if v := s.variable(ref.Keys[0]); v != nil {
				all.add(v.neededAtMost())
			}
		default:
		}
	}
	return all
}

// neededAtMost goes by what is written, and reads nothing.
func (v *variable) neededAtMost() needs {
	if v.needs != nil {
		return *v.needs
	}
	v.needs = &needs{} // A variable that depends on itself is an error when it is read.
	for _, source := range v.layers() {
		data := source.values[v.name]
		text, _ := data.(string)
		if source.writtenIn != nil {
			v.needs.add(source.writtenIn.neededFor(reference.FindInData(data, "")...))
		}
		if _, isMap := data.(map[string]any); source.replaces || (!isMap && source.within == nil && !reference.Is(text)) {
			return *v.needs
		}
	}
	refs, _ := reference.Find(v.Variable)
	if v.Expr != "" {
		inExpression, _ := v.scope.expressions.References(v.Expr) // It has been checked.
		refs = append(refs, inExpression...)
	}
	if v.needs.add(v.scope.neededFor(refs...)); v.inherits() {
		v.needs.add(v.outer.neededAtMost())
	}
	return *v.needs
}

package eval

import (
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/leak"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/symbolic"
)

// learnSecrets finds those that no converted block refers to, since one may come by way of a resource. The state has no
// mark on an attribute that a provider has made of a sensitive one.
func (s *scope) learnSecrets() (marked []string) {
	for _, name := range slices.Sorted(maps.Keys(s.module.Variables)) {
		if declared := s.module.Variables[name]; isSecret(declared) {
			s.variable(name, declared.Block.DefRange)
		}
	}
	for _, resource := range s.config.State {
		symbolic.MapLeaves(resource, func(_ []cty.Value, leaf cty.Value) cty.Value {
			value, _ := leaf.Unmark()
			// What holds a variable is found later, and gets a reference to it.
			if leaf.IsMarked() && value.Type() == cty.String && !value.IsNull() &&
				len(value.AsString()) >= leak.MinLength && !s.config.Secrets.Redactor.Taints(value.AsString()) {
				marked = append(marked, value.AsString())
			}
			return leaf
		})
	}
	return marked
}

// holdsMarked reports whether a value has a text in it that the state calls sensitive elsewhere.
func (e *Evaluation) holdsMarked(value cty.Value) bool {
	return value.Type() == cty.String &&
		slices.ContainsFunc(e.marked, func(text string) bool { return strings.Contains(value.AsString(), text) })
}

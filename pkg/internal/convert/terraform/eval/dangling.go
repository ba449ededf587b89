package eval

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// Dangling names each reference to one of the Instances from a block that stays, at which Terraform would fail once
// the instance's block is gone.
func (e *Evaluation) Dangling() (lines []string) {
	var scopes []*scope
	known := map[*hcl.Block]bool{}
	for _, instance := range e.Instances {
		if known[instance.Block] = true; !slices.Contains(scopes, instance.scope) {
			scopes = append(scopes, instance.scope)
		}
	}
	for _, s := range scopes {
		for _, block := range s.module.Blocks {
			for _, reference := range referencesIn(block.Body) {
				path, _ := steps(reference)
				if target, _ := s.blockAt(path); known[target] && !known[block] {
					lines = append(lines, fmt.Sprintf("%s: %s still refers to %s: change it when you remove that block",
						module.Position(reference.SourceRange()), addressOf(block), addressOf(target)))
				}
			}
		}
	}
	return union(lines, nil)
}

func referencesIn(body hcl.Body) (references []hcl.Traversal) {
	attributes, _ := body.JustAttributes() // it objects to blocks, which are read below
	for _, attribute := range attributes {
		references = append(references, attribute.Expr.Variables()...)
	}
	if native, ok := body.(*hclsyntax.Body); ok {
		for _, block := range native.Blocks {
			references = append(references, referencesIn(block.Body)...)
		}
	}
	return references
}

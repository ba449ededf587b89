package eval

import (
	"cmp"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// Provider returns the block that configures the named provider for an instance, or nil if there is none.
func (i *Instance) Provider(name string) *Instance {
	if chosen := module.Attribute(i.Block.Body, "provider"); chosen != nil {
		name = providerAddress(chosen.Expr)
	}
	return i.passes(name)
}

// passes returns the provider that a resource, or the module that is called, knows by an address.
func (i *Instance) passes(address string) *Instance {
	if passed := module.Attribute(i.Block.Body, "providers"); passed != nil {
		pairs, _ := hcl.ExprMap(passed.Expr)
		for _, pair := range pairs {
			if providerAddress(pair.Key) == address {
				address = providerAddress(pair.Value)
				break
			}
		}
	}
	provider := i.scope.providers[address]
	// An empty block in a module only says that it expects one from its caller.
	if i.scope.call != nil && (provider == nil || len(provider.Arguments) == 0) {
		return cmp.Or(i.scope.call.passes(address), provider)
	}
	return provider
}

// providerAddress reads helm.prod, which Terraform 0.11 quoted.
func providerAddress(expression hcl.Expression) string {
	if reference, problems := hcl.AbsTraversalForExpr(expression); !problems.HasErrors() {
		_, address := steps(reference)
		return address
	}
	return module.Text(expression)
}

func (s *scope) declareProvider(block *hcl.Block) {
	provider := &Instance{Block: block, Arguments: s.arguments(block.Body, nil)}
	delete(provider.Arguments, "alias")
	s.providers[strings.TrimSuffix(block.Labels[0]+"."+module.Literal(block.Body, "alias"), ".")] = provider
	s.Providers = append(s.Providers, provider)
}

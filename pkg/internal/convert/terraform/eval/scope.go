package eval

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// scope is one instance of a module.
type scope struct {
	*Evaluation
	module *module.Module
	// prefix starts the addresses in it, and path is its folder from the root's.
	prefix, path string
	// call is the instance of the module block that made it, and nil for the root.
	call *Instance

	known    map[string]*Result
	expanded map[*hcl.Block]*expansion
	// providers holds the module's own blocks, by NAME or NAME.ALIAS.
	providers map[string]*Instance
}

func (e *Evaluation) newScope(loaded *module.Module, path string) *scope {
	return &scope{
		Evaluation: e, module: loaded, path: path,
		known: map[string]*Result{}, expanded: map[*hcl.Block]*expansion{}, providers: map[string]*Instance{},
	}
}

// symbols are the names that hold within one block: count, each, and the iterators of dynamic blocks.
type symbols map[string]Result

func (s symbols) with(name string, value Result) symbols {
	all := symbols{}
	maps.Copy(all, s)
	all[name] = value
	return all
}

func (s *scope) evaluate(expression hcl.Expression, local symbols) Result {
	var result Result
	names := tree{}
	for _, reference := range expression.Variables() {
		if symbol, ok := local[reference.RootName()]; ok {
			names[reference.RootName()] = result.absorb(symbol)
		} else {
			s.resolve(reference, names, &result)
		}
	}
	if result.err != nil {
		result.Value = cty.DynamicVal
		return result
	}
	value, problems := expression.Value(&hcl.EvalContext{Variables: names.attributes(), Functions: s.functions})
	result.Value, result.err = value, module.Error(problems)
	if result.err != nil {
		result.Value = cty.DynamicVal
	} else if value.IsWhollyKnown() {
		result.needs = nil
	}
	return result
}

// once remembers a named result, and finds cycles.
func (s *scope) once(name string, at hcl.Range, compute func() Result) Result {
	if result, seen := s.known[name]; result != nil {
		return *result
	} else if seen {
		return failedAt(at, "%s%s depends on itself", s.prefix, name)
	}
	s.known[name] = nil
	result := compute()
	s.known[name] = &result
	return result
}

func (s *scope) variable(name string, at hcl.Range) Result {
	declared := s.module.Variables[name]
	if declared == nil {
		return failedAt(at, "no variable %q is declared", name)
	}
	return s.once("var."+name, at, func() Result {
		var result Result
		var given *cty.Value
		rootName := ""
		if s.call == nil {
			if value, ok := s.config.Variables[name]; ok {
				given = &value
			}
			rootName = name
		} else if argument := module.Attribute(s.call.Block.Body, name); argument != nil {
			given = new(result.absorb(s.call.scope.evaluate(argument.Expr, s.call.symbols)))
		}
		value, err := declared.Resolve(given)
		result.Value, result.err = value, cmp.Or(result.err, err)
		if declared.Sensitive && result.err == nil {
			result.Value = s.config.Sensitive(rootName, value)
		} else if result.err == nil {
			result.err = s.validate(declared, value)
		}
		return result
	})
}

// validate checks the rules that speak of the variable alone.
func (s *scope) validate(declared *module.Variable, value cty.Value) error {
	content, _, _ := declared.Block.Body.PartialContent(
		&hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{{Type: "validation"}}},
	)
	context := &hcl.EvalContext{Variables: tree{"var": tree{declared.Name: value}}.attributes(), Functions: s.functions}
	for _, rule := range content.Blocks {
		if condition := module.Attribute(rule.Body, "condition"); condition != nil {
			if holds, _ := condition.Expr.Value(context); holds.RawEquals(cty.False) {
				return fmt.Errorf("%s: the variable %q is not valid: %s", module.Position(condition.Range), declared.Name,
					module.Literal(rule.Body, "error_message"))
			}
		}
	}
	return nil
}

func (s *scope) local(name string, at hcl.Range) Result {
	for _, block := range s.module.Blocks.OfType("locals") {
		if attribute := module.Attribute(block.Body, name); attribute != nil {
			return s.once("local."+name, at, func() Result { return s.evaluate(attribute.Expr, nil) })
		}
	}
	return failedAt(at, "no local value %q is declared", name)
}

func (s *scope) output(block *hcl.Block) Result {
	return s.once("output."+block.Labels[0], block.DefRange, func() Result {
		value := module.Attribute(block.Body, "value")
		if value == nil {
			return failedAt(block.DefRange, "the output has no value")
		}
		result := s.evaluate(value.Expr, nil)
		result.absorb(s.dependsOn(block))
		if module.IsTrue(block.Body, "sensitive") {
			result.Value = s.config.Sensitive("", result.Value)
		}
		return result
	})
}

func (s *scope) paths() cty.Value {
	root, _ := filepath.Abs(s.config.Module.Dir)
	return cty.ObjectVal(map[string]cty.Value{
		"module": cty.StringVal(s.path),
		"root":   cty.StringVal("."),
		"cwd":    cty.StringVal(filepath.ToSlash(root)),
	})
}

// workspace returns the one that terraform workspace select has chosen.
func (s *scope) workspace() string {
	data := cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform")
	if !filepath.IsAbs(data) {
		data = filepath.Join(s.config.Module.Dir, data)
	}
	selected, _ := os.ReadFile(filepath.Join(data, "environment"))
	return cmp.Or(os.Getenv("TF_WORKSPACE"), strings.TrimSpace(string(selected)), "default")
}

func (s *scope) find(kind string, labels ...string) *hcl.Block {
	for _, block := range s.module.Blocks {
		if block.Type == kind && slices.Equal(block.Labels, labels) {
			return block
		}
	}
	return nil
}

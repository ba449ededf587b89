package eval

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/symbolic"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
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
	// isRemote says that it lies in a remote module, of which nothing is converted.
	isRemote bool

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

// evaluate returns a value that may hold placeholders. The functions then replace those that the caller cannot use.
func (s *scope) evaluate(
	expression hcl.Expression,
	local symbols,
	then ...func(*symbolic.Run, cty.Value) cty.Value,
) Result {
	var result Result
	names := tree{}
	for _, reference := range expression.Variables() {
		if symbol, ok := local[reference.RootName()]; ok {
			names[reference.RootName()] = result.absorb(symbol)
		} else {
			s.resolve(reference, names, &result)
		}
	}
	// It goes on after an error, to name all that is missing.
	run := s.config.Secrets.At(expression.Range())
	value, problems := run.Evaluate(expression, &hcl.EvalContext{Variables: names.attributes(), Functions: s.functions})
	if result.err = cmp.Or(result.err, module.Error(problems)); !problems.HasErrors() {
		for _, replace := range then {
			value = replace(run, value)
		}
	}
	result.Value, result.needs = value, union(result.needs, run.Needs)
	if result.err != nil {
		result.Value = cty.DynamicVal
	} else if !symbolic.IsMissing(value) {
		result.needs = nil
	}
	return result
}

// exports returns nil for a block that is not converted.
func (s *scope) exports(block *hcl.Block) func(Arguments) cty.Value {
	if s.isRemote {
		return nil
	}
	return s.config.Exports(block)
}

// hasAddress reports whether the keys of all the modules that lead here are known.
func (s *scope) hasAddress() bool {
	return s.call == nil || s.call.key.IsKnown() && s.call.scope.hasAddress()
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
			result = s.conceal(result, block.DefRange, "output."+block.Labels[0])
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

// dataDir is where terraform init keeps what it has chosen and downloaded.
func (s *scope) dataDir() string {
	return settings.Anchored(s.config.Module.Dir, cmp.Or(os.Getenv("TF_DATA_DIR"), ".terraform"))
}

// workspace returns the one that terraform workspace select has chosen.
func (s *scope) workspace() string {
	selected, _ := os.ReadFile(filepath.Join(s.dataDir(), "environment"))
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

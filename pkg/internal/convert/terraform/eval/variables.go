package eval

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/symbolic"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

func (s *scope) variable(name string, at hcl.Range) Result {
	declared := s.module.Variables[name]
	if declared == nil {
		return failedAt(at, "no variable %q is declared", name)
	}
	return s.once("var."+name, at, func() Result {
		if s.call == nil {
			return s.rootVariable(declared)
		}
		return s.moduleVariable(declared)
	})
}

func isSecret(declared *module.Variable) bool {
	return declared.Sensitive || module.IsTrue(declared.Block.Body, "ephemeral")
}

func (s *scope) rootVariable(declared *module.Variable) Result {
	var given *cty.Value
	if value, ok := s.config.Variables[declared.Name]; ok {
		given = &value
	}
	value, err := declared.Resolve(given)
	source := symbolic.Source{
		Variable: declared.Name, Origin: "var." + declared.Name, Value: value,
		IsEphemeral: module.IsTrue(declared.Block.Body, "ephemeral"),
	}
	switch {
	case err != nil && given != nil:
		return failed(err)
	case err != nil:
		source.Need = fmt.Sprintf("%v: pass --var '%s=VALUE'", err, declared.Name)
		if !isSecret(declared) || s.config.NeedsSecrets {
			return Result{Value: cty.DynamicVal, needs: []string{source.Need}}
		}
		// A variable without a type gets text from the environment.
		if source.Value, _ = declared.Resolve(&cty.DynamicVal); source.Value.Type() == cty.DynamicPseudoType {
			source.Value = cty.UnknownVal(cty.String)
		}
	case !isSecret(declared):
		return Result{Value: value, err: s.validate(declared, value)}
	}
	source.Decoder = s.decoderOf(declared, source.Value)
	return Result{Value: s.config.Secrets.Add(source)}
}

func (s *scope) moduleVariable(declared *module.Variable) (result Result) {
	var given *cty.Value
	if argument := module.Attribute(s.call.Block.Body, declared.Name); argument != nil {
		given = new(result.absorb(s.call.scope.evaluate(argument.Expr, s.call.symbols)))
	}
	value, err := declared.Resolve(given)
	if err == nil && given != nil && given.ContainsMarked() && !s.keepsPlaceholders(declared, *given, value) {
		// The type makes something else of a secret or of what is pending, so it is applied to the real value.
		run := s.config.Secrets.At(declared.Block.DefRange)
		settled := run.Settle(*given)
		value, err = declared.Resolve(new(run.Decide(settled)))
		if result.needs = union(result.needs, run.Needs); symbolic.HasSecret(settled) {
			value = s.config.Secrets.Conceal(value, s.prefix+"var."+declared.Name)
		}
	}
	result.Value = result.absorb(Result{Value: value, err: err})
	if isSecret(declared) {
		result = s.conceal(result, declared.Block.DefRange, "var."+declared.Name)
	} else if result.err == nil && !value.ContainsMarked() {
		result.err = s.validate(declared, value)
	}
	return result
}

// keepsPlaceholders reports whether a variable's type has changed a value as it would have changed the real one.
func (s *scope) keepsPlaceholders(declared *module.Variable, given, resolved cty.Value) bool {
	if symbolic.IsMissing(resolved) {
		return symbolic.IsMissing(given)
	}
	before, isGiven := s.config.Secrets.Actual(given)
	if !isGiven || !before.IsWhollyKnown() {
		return true
	}
	want, err := declared.Resolve(&before)
	got, _ := s.config.Secrets.Actual(resolved)
	return err == nil && symbolic.SameData(want, got)
}

// conceal makes a secret of all that is plain in a result.
func (s *scope) conceal(result Result, at hcl.Range, name string) Result {
	run := s.config.Secrets.At(at)
	result.Value = run.Conceal(run.Settle(result.Value), s.prefix+name)
	result.needs = union(result.needs, run.Needs)
	return result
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

package expression

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/functions"
)

// Evaluator evaluates expressions. Its zero value is ready. It is not safe for concurrent use.
type Evaluator struct {
	// functions holds those of each folder.
	functions map[string]functions.Table
}

// Evaluate returns the value of an expression, whose paths start at dir. It looks up only what it needs: nothing in
// the branch that a condition does not take.
func (e *Evaluator) Evaluate(
	ctx context.Context,
	text, dir string,
	lookup reference.Lookup,
	secrets *redact.Redactor,
) (reference.Value, error) {
	syntax, uses, err := e.parse(text)
	if err != nil {
		return reference.Value{}, err
	}
	limit := limitWork(ctx, syntax)
	if limit.err != nil {
		return reference.Value{}, limit.err
	}
	adaptOperators(syntax, secrets)
	in := inputs{secrets: secrets, values: tree{}, functions: e.functionsFor(dir)}
	for _, next := range uses {
		if in.isPassedOver(syntax, next) {
			continue
		}
		if err := in.read(next, lookup); err != nil {
			return reference.Value{}, err
		}
	}
	result, problems := syntax.Value(in.context())
	switch {
	case limit.err != nil:
		return reference.Value{}, limit.err
	case problems.HasErrors():
		return reference.Value{}, in.explain(problems)
	case !result.IsWhollyKnown():
		return reference.Value{Unknown: true, After: in.after, Files: in.filesIn(syntax, dir)}, nil
	case limit.spend(result) != nil:
		return reference.Value{}, limit.err
	}
	data, err := fromCty(result)
	return reference.Value{Data: data}, err
}

// inputs is what an expression has looked up.
type inputs struct {
	values    tree
	functions functions.Table
	secrets   *redact.Redactor
	// missing holds the uses that have no value. That is an error only outside try and can.
	missing     []missingUse
	after       []string
	isSensitive bool
}

type missingUse struct {
	at  hcl.Range
	err error
}

func (in *inputs) context() *hcl.EvalContext {
	return &hcl.EvalContext{Variables: in.values.attributes(), Functions: in.functions}
}

// isPassedOver reports whether a use lies in a branch that is not taken. A condition is written before its branches,
// so what it uses has been read.
func (in *inputs) isPassedOver(syntax hclsyntax.Expression, next use) bool {
	at := next.traversal.SourceRange().Start.Byte
	for node := range nodesOf(syntax) {
		found, isChoice := node.(choice)
		if !isChoice || !found.Range().ContainsOffset(at) || found.Condition.Range().ContainsOffset(at) {
			continue
		}
		// A condition that uses the variable of a loop cannot be evaluated here, so both of its branches are read.
		if taken, _, _ := found.taken(in.context()); taken != nil && !taken.Range().ContainsOffset(at) {
			return true
		}
	}
	return false
}

func (in *inputs) read(next use, lookup reference.Lookup) error {
	path := slices.DeleteFunc(slices.Concat([]string{string(next.Root), next.Step}, next.Keys),
		func(key string) bool { return key == "" })
	value, err := lookup(next.Reference)
	switch {
	case reference.IsNoValue(err):
		in.missing = append(in.missing, missingUse{next.traversal.SourceRange(), err})
	case err != nil:
		return err
	case value.Undefined:
		return errUndefined(next.Root)
	case value.Unknown:
		in.values.put(path, cty.DynamicVal)
		in.after = append(in.after, value.After...)
	default:
		converted, err := toCty(value.Data)
		if err != nil {
			return err
		}
		in.values.put(path, converted)
		if _, secrets := reference.Reveal(value.Data); len(secrets) > 0 {
			in.isSensitive = true
			in.secrets.Declare(secrets)
		}
	}
	return nil
}

// filesIn returns the paths that an expression gives to file functions, in branches that it cannot choose yet too.
func (in *inputs) filesIn(syntax hclsyntax.Expression, dir string) (paths []string) {
	for node := range nodesOf(syntax) {
		if call, isCall := node.(*hclsyntax.FunctionCallExpr); isCall && strings.Contains(call.Name, "file") &&
			len(call.Args) > 0 {
			path, _ := call.Args[0].Value(in.context())
			if path, _ = path.Unmark(); path.IsKnown() && !path.IsNull() && path.Type() == cty.String {
				paths = append(paths, settings.Anchored(dir, path.AsString()))
			}
		}
	}
	return paths
}

func errUndefined(root reference.Root) error {
	return fmt.Errorf("%s is known only %s", root, map[reference.Root]string{
		reference.Environment: "in a file that has environments",
		reference.Each:        "in a step that has forEach",
		reference.Self:        "in a step that has defaults",
	}[root])
}

func (in *inputs) explain(problems hcl.Diagnostics) error {
	for _, missing := range in.missing {
		if slices.ContainsFunc(problems, func(p *hcl.Diagnostic) bool {
			return p.Subject != nil && p.Subject.Overlaps(missing.at)
		}) {
			return missing.err
		}
	}
	return describe(problems[:1], !in.isSensitive)
}

// tree holds a value, or a further tree, for each key.
type tree map[string]*branch

type branch struct {
	value cty.Value
	below tree
}

func (t tree) put(path []string, value cty.Value) {
	if len(path) == 1 {
		t[path[0]] = &branch{value: value}
		return
	}
	if t[path[0]] == nil {
		t[path[0]] = &branch{below: tree{}}
	}
	// Otherwise a whole that has this part is there already.
	if below := t[path[0]].below; below != nil {
		below.put(path[1:], value)
	}
}

func (t tree) attributes() map[string]cty.Value {
	attributes := map[string]cty.Value{}
	for key, found := range t {
		if attributes[key] = found.value; found.below != nil {
			attributes[key] = cty.ObjectVal(found.below.attributes())
		}
	}
	return attributes
}

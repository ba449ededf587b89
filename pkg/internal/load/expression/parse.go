// Package expression evaluates the HCL of a bootstrap file's expr, when and forEach.
package expression

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
)

// maxLength also bounds how deep the parser recurses.
const maxLength = 16 << 10

// use is a reference in an expression.
type use struct {
	reference.Reference

	traversal hcl.Traversal
}

// References checks an expression, and returns what it refers to. That is as far as the keys are written out.
func (e *Evaluator) References(text string) ([]reference.Reference, error) {
	_, uses, err := e.parse(text)
	refs := make([]reference.Reference, len(uses))
	for i, found := range uses {
		refs[i] = found.Reference
	}
	return refs, err
}

// parse returns the uses in the order in which they are written.
func (e *Evaluator) parse(text string) (hclsyntax.Expression, []use, error) {
	if len(text) > maxLength {
		return nil, nil, fmt.Errorf("the expression is longer than the limit of %d KiB", maxLength>>10)
	}
	if strings.HasPrefix(strings.TrimSpace(text), "${") {
		return nil, nil, errors.New("an expression is written without ${ and }, as in var.enabled")
	}
	syntax, problems := hclsyntax.ParseExpression([]byte(text+"\n"), "", hcl.InitialPos)
	if problems.HasErrors() {
		return nil, nil, describe(problems[:1], true)
	}
	var errs []error
	for node := range nodesOf(syntax) {
		if call, isCall := node.(*hclsyntax.FunctionCallExpr); isCall {
			if _, exists := e.functionsFor("")[call.Name]; !exists {
				errs = append(errs, fmt.Errorf("there is no function %q%s", call.Name,
					suggest.Hint(call.Name, slices.Sorted(maps.Keys(e.functionsFor(""))))))
			}
		}
	}
	traversals := syntax.Variables()
	slices.SortFunc(traversals, func(a, b hcl.Traversal) int {
		return a.SourceRange().Start.Byte - b.SourceRange().Start.Byte
	})
	var uses []use
	for _, traversal := range traversals {
		if ref, err := referenceOf(traversal); err != nil {
			errs = append(errs, err)
		} else {
			uses = append(uses, use{ref, traversal})
		}
	}
	return syntax, uses, errors.Join(errs...)
}

func nodesOf(syntax hclsyntax.Expression) iter.Seq[hclsyntax.Node] {
	var all []hclsyntax.Node
	_ = hclsyntax.VisitAll(syntax, func(node hclsyntax.Node) hcl.Diagnostics {
		all = append(all, node)
		return nil
	})
	return slices.Values(all)
}

func referenceOf(traversal hcl.Traversal) (reference.Reference, error) {
	ref, keys := reference.Reference{Root: reference.Root(traversal.RootName())}, keysOf(traversal)
	switch ref.Root {
	case reference.Variable:
		if len(keys) == 0 {
			return ref, errors.New("name a variable, as in var.NAME")
		}
		ref.Keys = keys
	case reference.Output:
		if len(keys) < 2 {
			return ref, errors.New("name a step and its output, as in step.STEP.OUTPUT")
		}
		ref.Step, ref.Keys = keys[0], keys[1:]
	case reference.Environment, reference.Each, reference.Self:
		ref.Keys = keys
	default:
		return ref, fmt.Errorf(
			"%s is not known: a name begins with var, environment, each, self or step, and text has double quotes",
			ref.Root,
		)
	}
	return ref, nil
}

// keysOf returns the names that follow the root.
func keysOf(traversal hcl.Traversal) (keys []string) {
	for _, part := range traversal[1:] {
		if attribute, isAttribute := part.(hcl.TraverseAttr); isAttribute {
			keys = append(keys, attribute.Name)
		} else if index, isIndex := part.(hcl.TraverseIndex); isIndex && index.Key.Type() == cty.String {
			keys = append(keys, index.Key.AsString())
		} else {
			break
		}
	}
	return keys
}

// describe returns HCL's errors. Their details may quote values.
func describe(problems hcl.Diagnostics, withDetails bool) error {
	var errs []error
	for _, problem := range problems {
		text := problem.Summary + "; the details are left out, since it uses a sensitive value"
		if withDetails {
			text = problem.Summary + ": " + problem.Detail
		}
		if problem.Subject != nil && problem.Subject.Start.Line == 1 {
			text = fmt.Sprintf("at column %d: %s", problem.Subject.Start.Column, text)
		}
		errs = append(errs, errors.New(text))
	}
	return errors.Join(errs...)
}

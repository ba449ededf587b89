package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// Input is a value that the user gives for what only Terraform could find out.
type Input struct {
	Address string
	// IsUsed says that something has referred to it.
	IsUsed bool
	// IsAmbiguous says that it is a text which reads as a number or a boolean.
	IsAmbiguous bool

	path  []string
	value cty.Value
	// isSecret is nil unless the user has said.
	isSecret *bool
}

// ParseInput reads ADDRESS=TEXT, ADDRESS=[LIST] or ADDRESS:=HCL. The HCL may be wrapped in sensitive or nonsensitive.
func ParseInput(assignment string) (*Input, error) {
	address, text, found := cutAssignment(assignment)
	if !found {
		return nil, errors.New("write ADDRESS=VALUE")
	}
	address, isHCL := strings.CutSuffix(address, ":")
	input := &Input{Address: address, path: pathOf(address), value: cty.StringVal(text)}
	if input.path == nil {
		return nil, fmt.Errorf("%q is not an address such as aws_vpc.main.id", address)
	}
	if !isHCL && !strings.HasPrefix(text, "[") {
		other, err := module.Constant(text, "")
		input.IsAmbiguous = err == nil && (other.Type() == cty.Bool || other.Type() == cty.Number)
		return input, nil
	}
	if items, ok := unquotedItems(text); ok && !isHCL {
		input.value = items
		return input, nil
	}
	expression, problems := hclsyntax.ParseExpression([]byte(text), "", hcl.InitialPos)
	if call, ok := expression.(*hclsyntax.FunctionCallExpr); ok && len(call.Args) == 1 &&
		(call.Name == "sensitive" || call.Name == "nonsensitive") {
		expression, input.isSecret = call.Args[0], new(call.Name == "sensitive")
	}
	if !problems.HasErrors() {
		input.value, problems = expression.Value(nil)
	}
	if problems.HasErrors() { // Their details may quote a secret.
		return nil, fmt.Errorf(`the value of %s is not HCL such as true, 3, "text", ["a"] or {a = 1}`, address)
	}
	return input, nil
}

// unquotedItems reads a list such as [a-1, 007] as texts. One of numbers and booleans alone is left to HCL.
func unquotedItems(text string) (cty.Value, bool) {
	inner, isClosed := strings.CutSuffix(strings.TrimPrefix(text, "["), "]")
	if !isClosed || strings.ContainsAny(inner, `"[{`) || json.Valid([]byte(text)) {
		return cty.NilVal, false
	}
	var items []cty.Value
	for item := range strings.SplitSeq(strings.TrimRight(inner, ", "), ",") {
		items = append(items, cty.StringVal(strings.TrimSpace(item)))
	}
	return cty.TupleVal(items), true
}

// cutAssignment cuts at the first equals sign that is not in a quoted key.
func cutAssignment(text string) (address, value string, found bool) {
	isQuoted := false
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == '"':
			isQuoted = !isQuoted
		case text[i] == '=' && !isQuoted:
			return text[:i], text[i+1:], true
		}
	}
	return "", "", false
}

// pathOf returns the names and keys of an address, or nil if it is none.
func pathOf(address string) []string {
	traversal, problems := hclsyntax.ParseTraversalPartial([]byte(address), "", hcl.InitialPos)
	if problems.HasErrors() {
		return nil
	}
	path, _ := steps(traversal)
	return path
}

func (f *foreign) input() (value cty.Value, given bool) {
	path := pathOf(f.address)
	for _, input := range slices.Backward(f.scope.config.Inputs) {
		if slices.Equal(input.path, path) {
			return f.use(input), true
		}
	}
	return cty.NilVal, false
}

func (f *foreign) use(input *Input) cty.Value {
	input.IsUsed = true
	return f.conceal(input.value, func(t trait) bool {
		if input.isSecret != nil {
			return *input.isSecret
		}
		return t.isMarked || t.mayBeSecret()
	})
}

// inputsBelow visits the inputs for parts of f, by the rest of their paths. Those for a splat are no parts.
func (f *foreign) inputsBelow(visit func(rest []string, input *Input)) {
	path := pathOf(f.address)
	for _, input := range f.scope.config.Inputs {
		if len(input.path) > len(path) && slices.Equal(input.path[:len(path)], path) &&
			!slices.Contains(input.path[len(path):], "*") {
			visit(input.path[len(path):], input)
		}
	}
}

func (f *foreign) hasInputs() (has bool) {
	f.inputsBelow(func([]string, *Input) { has = true })
	return has
}

// fromInputsBelow returns a value that has the parts that the user has given, and no others.
func (f *foreign) fromInputsBelow() (cty.Value, bool) {
	parts := tree{}
	f.inputsBelow(func(rest []string, input *Input) {
		part := f
		for _, name := range rest {
			part = part.child(cty.StringVal(name))
		}
		parts.set(rest, part.use(input))
	})
	return parts.value(), len(parts) > 0
}

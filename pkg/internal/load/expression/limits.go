package expression

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
)

// maxWork bounds the size of all the values that an expression makes on its way.
const maxWork = 4 * reference.MaxSize

// valueSize is what any value counts besides its text.
const valueSize = 128

var errTooMuchWork = fmt.Errorf("the values that the expression makes pass the limit of %d MiB", maxWork>>20)

// workLimit ends an evaluation that has made too much, or has been interrupted.
type workLimit struct {
	ctx   context.Context
	spent float64
	// err outlasts the evaluation, in which try may have passed over it.
	err error
}

// limitWork has each turn of a loop, and each argument of a function, count against a limit.
func limitWork(ctx context.Context, syntax hclsyntax.Expression) *workLimit {
	limit := &workLimit{ctx: ctx}
	for node := range nodesOf(syntax) {
		switch node := node.(type) {
		case *hclsyntax.LiteralValueExpr:
			_ = limit.spend(node.Val) // A number such as 1e999999999 is short only as it is written.
		case *hclsyntax.ForExpr:
			node.CollExpr, node.ValExpr = counted(node.CollExpr, limit), counted(node.ValExpr, limit)
		case *hclsyntax.FunctionCallExpr:
			for i, argument := range node.Args {
				node.Args[i] = counted(argument, limit)
			}
		}
	}
	return limit
}

func (l *workLimit) spend(value cty.Value) error {
	if l.spent += sizeOf(value); l.spent > maxWork {
		l.err = errTooMuchWork
	}
	l.err = cmp.Or(l.err, context.Cause(l.ctx))
	return l.err
}

type countedExpression struct {
	*hclsyntax.ParenthesesExpr

	limit *workLimit
}

func counted(inner hclsyntax.Expression, limit *workLimit) hclsyntax.Expression {
	return countedExpression{parenthesized(inner), limit}
}

func (c countedExpression) Value(scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if c.limit.err == nil {
		if value, problems := c.Expression.Value(scope); c.limit.spend(value) == nil {
			return value, problems
		}
	}
	return cty.DynamicVal, nil // The limit holds the error, where try cannot pass over it.
}

func sizeOf(value cty.Value) float64 {
	value, _ = value.Unmark()
	size := float64(valueSize)
	switch {
	case !value.IsKnown() || value.IsNull():
	case value.Type() == cty.String:
		size += float64(len(value.AsString()))
	case value.Type() == cty.Number:
		// Printing its digits takes quadratic time.
		size += math.Pow(float64(value.AsBigFloat().MantExp(nil))/10, 2)
	case value.CanIterateElements():
		for _, item := range value.Elements() {
			size += sizeOf(item)
		}
	}
	return size
}

// estimates returns, for the functions that can make far more than they get, the size of the result at most.
func estimates() map[string]func([]cty.Value) float64 {
	count := func(value cty.Value) float64 {
		if value.CanIterateElements() {
			return float64(value.LengthInt())
		}
		return 1
	}
	widths := func(args []cty.Value) (size float64) {
		most := 1.0
		for _, arg := range args[1:] {
			most = max(most, count(arg))
		}
		for _, verb := range regexp.MustCompile(`%[-+# ]*(\d*)(?:\.(\d+))?`).FindAllStringSubmatch(args[0].AsString(), -1) {
			width, _ := strconv.ParseFloat(verb[1], 64)
			precision, _ := strconv.ParseFloat(verb[2], 64)
			size += width + precision
		}
		return size * most
	}
	return map[string]func([]cty.Value) float64{
		"format": widths, "formatlist": widths,
		"indent": func(args []cty.Value) float64 {
			spaces, _ := args[0].AsBigFloat().Float64()
			return spaces * float64(1+strings.Count(args[1].AsString(), "\n"))
		},
		"join": func(args []cty.Value) (size float64) {
			for _, list := range args[1:] {
				size += count(list) * float64(len(args[0].AsString()))
			}
			return size
		},
		"replace": func(args []cty.Value) float64 {
			text, old := args[0].AsString(), args[1].AsString()
			if len(old) > 1 && strings.HasPrefix(old, "/") && strings.HasSuffix(old, "/") {
				old = "" // A regular expression may match at every place.
			}
			return float64(strings.Count(text, old)) * float64(len(args[2].AsString()))
		},
		"setproduct": func(args []cty.Value) float64 {
			size := float64(valueSize * len(args))
			for _, set := range args {
				size *= count(set)
			}
			return size
		},
	}
}

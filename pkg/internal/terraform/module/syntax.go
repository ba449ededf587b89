package module

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// Attribute returns a block's argument, or nil.
func Attribute(body hcl.Body, name string) *hcl.Attribute {
	content, _, _ := body.PartialContent(&hcl.BodySchema{Attributes: []hcl.AttributeSchema{{Name: name}}})
	return content.Attributes[name]
}

// Literal returns an argument that is a constant string, or "".
func Literal(body hcl.Body, name string) string {
	if attribute := Attribute(body, name); attribute != nil {
		return Text(attribute.Expr)
	}
	return ""
}

// Text returns an expression that is a constant string, or "".
func Text(expression hcl.Expression) string {
	if value, _ := expression.Value(nil); value.IsKnown() && !value.IsNull() && value.Type() == cty.String {
		return value.AsString()
	}
	return ""
}

// IsTrue tells whether an argument is the constant true, which Terraform 0.11 let people quote.
func IsTrue(body hcl.Body, name string) bool {
	attribute := Attribute(body, name)
	if attribute == nil {
		return false
	}
	value, _ := attribute.Expr.Value(nil)
	return value.RawEquals(cty.True) || value.RawEquals(cty.StringVal("true"))
}

// IsLocalSource tells whether a module's source is a folder.
func IsLocalSource(source string) bool {
	return strings.HasPrefix(source, "./") || strings.HasPrefix(source, "../")
}

// Position returns FILE:LINE.
func Position(r hcl.Range) string {
	return fmt.Sprintf("%s:%d", r.Filename, r.Start.Line)
}

// Error returns the errors among the diagnostics, a line each, or nil.
func Error(diagnostics hcl.Diagnostics) error {
	var lines []string
	for _, d := range diagnostics {
		line := strings.TrimSuffix(d.Summary+": "+d.Detail, ": ")
		if d.Subject != nil {
			line = Position(*d.Subject) + ": " + line
		}
		if d.Severity == hcl.DiagError && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return nil
	}
	return errors.New(strings.Join(lines, "\n"))
}

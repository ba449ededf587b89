package eval

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/leak"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/symbolic"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

// decoding writes the expression that makes of a variable's TF_VAR what Terraform makes of it.
type decoding struct {
	// hasOptional says that the type has an optional attribute. withheld names those whose defaults are secrets.
	hasOptional bool
	withheld    []string
}

// decoderOf returns "" where jsondecode is all that it takes.
func (s *scope) decoderOf(declared *module.Variable, value cty.Value) string {
	attribute := module.Attribute(declared.Block.Body, "type")
	if attribute == nil {
		return ""
	}
	kind, defaults, problems := typeexpr.TypeConstraintWithDefaults(attribute.Expr)
	if problems.HasErrors() { // It is one of Terraform 0.11, which has no attributes.
		kind = value.Type()
	}
	if kind == cty.String || kind == cty.DynamicPseudoType {
		return ""
	}
	given, parsed := os.Getenv("TF_VAR_"+declared.Name), "var."+declared.Name
	switch {
	case kind.IsPrimitiveType():
	case given == "" || json.Valid([]byte(given)):
		parsed = "jsondecode(" + parsed + ")"
	default:
		parsed = `provider::terraform::decode_tfvars("v = ${` + parsed + `}").v`
	}
	var d decoding
	expression := d.conform(parsed, kind, defaults)
	if len(d.withheld) > 0 {
		s.config.Secrets.Decisions = append(s.config.Secrets.Decisions, fmt.Sprintf(
			"%s: the default of %s may be a secret, and is not written: TF_VAR_%s must have it",
			module.Position(attribute.Range), strings.Join(d.withheld, " and "), declared.Name))
	}
	var decoded ctyjson.SimpleJSONValue
	if !d.hasOptional && (given == "" || json.Valid([]byte(given)) && decoded.UnmarshalJSON([]byte(given)) == nil &&
		symbolic.SameData(decoded.Value, value)) {
		return ""
	}
	return expression
}

// conform returns the expression that gives another's value a type, with the defaults of its optional attributes.
func (d *decoding) conform(expression string, kind cty.Type, defaults *typeexpr.Defaults) string {
	var inner string
	switch {
	case kind == cty.DynamicPseudoType:
		return expression
	case kind.IsPrimitiveType():
		return "to" + kind.FriendlyName() + "(" + expression + ")"
	case kind.IsObjectType():
		inner = d.object(kind, defaults)
	case kind.IsTupleType():
		var items []string
		for i, item := range kind.TupleElementTypes() {
			items = append(items, d.conform(fmt.Sprintf("v[%d]", i), item, childOf(defaults, fmt.Sprint(i))))
		}
		inner = "[" + strings.Join(items, ", ") + "]"
	case kind.IsMapType():
		inner = "{for key, item in v : key => " + d.conform("item", kind.ElementType(), childOf(defaults, "")) + "}"
	default:
		inner = "[for item in v : " + d.conform("item", kind.ElementType(), childOf(defaults, "")) + "]"
		if kind.IsSetType() {
			inner = "toset(" + inner + ")"
		}
	}
	// The loop gives the value a short name, and lets null stay null.
	return "one([for v in [" + expression + "] : " + inner + " if v != null])"
}

func (d *decoding) object(kind cty.Type, defaults *typeexpr.Defaults) string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(kind.AttributeTypes())) {
		part := "v" + symbolic.Access(cty.StringVal(name))
		if kind.AttributeOptional(name) {
			d.hasOptional, part = true, d.optional(name, part, defaults)
		}
		entries = append(entries, fmt.Sprintf("%q = %s", name,
			d.conform(part, kind.AttributeType(name), childOf(defaults, name))))
	}
	return "{" + strings.Join(entries, ", ") + "}"
}

func (d *decoding) optional(name, part string, defaults *typeexpr.Defaults) string {
	var fallback cty.Value
	if defaults != nil {
		fallback = defaults.DefaultValues[name]
	}
	switch {
	case fallback.IsNull():
		return "try(" + part + ", null)"
	case hasSecretText(name, fallback):
		d.withheld = append(d.withheld, name)
		return part
	default:
		return "try(" + part + ", null) == null ? " + symbolic.Literal(fallback) + " : " + part
	}
}

func hasSecretText(name string, value cty.Value) (has bool) {
	symbolic.MapLeaves(value, func(keys []cty.Value, leaf cty.Value) cty.Value {
		path := name
		for _, key := range keys {
			path += symbolic.Access(key)
		}
		if leaf.Type() == cty.String && !symbolic.IsEmpty(leaf) {
			has = has || secretWord.MatchString(path) || leak.HasCredential(leaf.AsString())
		}
		return leaf
	})
	return has
}

func childOf(defaults *typeexpr.Defaults, key string) *typeexpr.Defaults {
	if defaults == nil {
		return nil
	}
	return defaults.Children[key]
}

// Package symbolic evaluates HCL in which some values are placeholders. A secret keeps the expression that computes it,
// so that a file can hold that and not the result. A reference to what only Terraform knows keeps its address, so that
// the user can be asked for exactly what is used.
//
// A placeholder is an unknown value with one mark, a *Secret or a Pending. Maps and lists carry it unchanged.
package symbolic

import (
	"bytes"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// Pending is a part of a block that only Terraform can evaluate.
type Pending interface {
	// Part returns an attribute or an element, which may be pending too.
	Part(key cty.Value) (cty.Value, error)
	// Items returns the list that a splat goes over. If that is not known, it returns what stands for every item.
	Items() (items cty.Value, known bool)
	// Value returns all of it, or an unknown value and what the user is to give.
	Value() (value cty.Value, need string)
}

// Placeholder returns the value that stands for p.
func Placeholder(p Pending) cty.Value { return cty.DynamicVal.Mark(p) }

func markOf[T any](value cty.Value) (found T, ok bool) {
	if marks := value.Marks(); len(marks) == 1 && !value.IsKnown() {
		for mark := range marks {
			found, ok = mark.(T)
		}
	}
	return found, ok
}

// IsMissing reports whether a part of a value is unknown, and no placeholder.
func IsMissing(value cty.Value) bool {
	return hasLeaf(value, func(leaf cty.Value) bool {
		_, isSecret := markOf[*Secret](leaf)
		_, isPending := markOf[Pending](leaf)
		return !isSecret && !isPending && (!leaf.IsKnown() || leaf.IsMarked())
	})
}

// HasSecret reports whether a part of a value is a secret.
func HasSecret(value cty.Value) bool {
	return hasLeaf(value, func(leaf cty.Value) bool {
		_, isSecret := markOf[*Secret](leaf)
		return isSecret
	})
}

func isLeaf(value cty.Value) bool {
	return value.IsMarked() || !value.IsKnown() || value.IsNull() || !value.CanIterateElements()
}

func isMap(value cty.Value) bool { return value.Type().IsObjectType() || value.Type().IsMapType() }

func hasLeaf(value cty.Value, matches func(cty.Value) bool) bool {
	if isLeaf(value) {
		return matches(value)
	}
	for _, item := range value.Elements() {
		if hasLeaf(item, matches) {
			return true
		}
	}
	return false
}

// MapLeaves replaces what is no map or list. A collection in which something changes becomes an object or a tuple,
// since its items may no longer have one type.
func MapLeaves(value cty.Value, replace func(keys []cty.Value, leaf cty.Value) cty.Value) cty.Value {
	var walk func(keys []cty.Value, value cty.Value) cty.Value
	walk = func(keys []cty.Value, value cty.Value) cty.Value {
		if isLeaf(value) {
			return replace(keys, value)
		}
		changed := false
		mapped := mapItems(value, func(key, item cty.Value) cty.Value {
			next := walk(append(keys[:len(keys):len(keys)], key), item)
			changed = changed || !next.RawEquals(item)
			return next
		})
		if !changed {
			return value
		}
		return mapped
	}
	return walk(nil, value)
}

// mapItems gives an item of a set its position as the key.
func mapItems(collection cty.Value, replace func(key, item cty.Value) cty.Value) cty.Value {
	if isMap(collection) {
		attributes := map[string]cty.Value{}
		for key, item := range collection.Elements() {
			attributes[key.AsString()] = replace(key, item)
		}
		return cty.ObjectVal(attributes)
	}
	items := collection.AsValueSlice()
	for i, item := range items {
		items[i] = replace(cty.NumberIntVal(int64(i)), item)
	}
	return cty.TupleVal(items)
}

// expressionOf writes a value as HCL, with each secret's expression in its place.
func (s *Secrets) expressionOf(value cty.Value) string {
	if secret := s.Of(value); secret != nil {
		return secret.expression
	}
	if isLeaf(value) {
		return Literal(value)
	}
	var items []string
	for key, item := range value.Elements() {
		text := s.expressionOf(item)
		if isMap(value) {
			text = Literal(key) + " = " + text
		}
		items = append(items, text)
	}
	switch list := strings.Join(items, ", "); {
	case isMap(value):
		return "{" + list + "}"
	case value.Type().IsSetType():
		return "toset([" + list + "])"
	default:
		return "[" + list + "]"
	}
}

// Literal writes a known value as HCL.
func Literal(value cty.Value) string { return string(hclwrite.TokensForValue(value).Bytes()) }

// Access writes the step to an attribute or an element: .name, ["a b"] or [0].
func Access(key cty.Value) string {
	if key.Type() == cty.String && hclsyntax.ValidIdentifier(key.AsString()) {
		return "." + key.AsString()
	}
	return "[" + Literal(key) + "]"
}

// SameData reports whether two known values would be the same in JSON.
func SameData(a, b cty.Value) bool {
	first, errFirst := ctyjson.SimpleJSONValue{Value: a}.MarshalJSON()
	second, errSecond := ctyjson.SimpleJSONValue{Value: b}.MarshalJSON()
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}

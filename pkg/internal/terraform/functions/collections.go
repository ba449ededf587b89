package functions

import (
	"errors"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

func forCollections() Table {
	anything, texts := cty.DynamicPseudoType, cty.List(cty.String)
	return Table{
		"alltrue": whenKnown(func(args []cty.Value) (cty.Value, error) {
			return cty.BoolVal(count(args[0], cty.True) == args[0].LengthInt()), nil
		}, cty.List(cty.Bool)),
		"anytrue": whenKnown(
			func(args []cty.Value) (cty.Value, error) { return cty.BoolVal(count(args[0], cty.True) > 0), nil },
			cty.List(cty.Bool),
		),
		"index":     whenKnown(index, anything, anything),
		"matchkeys": whenKnown(matchKeys, cty.List(anything), cty.List(anything), cty.List(anything)),
		"sum":       whenKnown(sum, cty.List(cty.Number)),
		"transpose": whenKnown(transpose, cty.Map(texts)),
		"length":    Of(length, anything),
		"one":       Of(one, cty.List(anything)),
		"lookup":    variadic(lookup),

		// Terraform 0.11 had no other way to write these inside a string.
		"list": variadic(func(args []cty.Value) (cty.Value, error) { return cty.TupleVal(args), nil }),
		"map":  variadic(mapOfPairs),
	}
}

// whenKnown is Of for a function that looks at its arguments' elements.
func whenKnown(call func([]cty.Value) (cty.Value, error), types ...cty.Type) function.Function {
	return Of(func(args []cty.Value) (cty.Value, error) {
		if !cty.TupleVal(args).IsWhollyKnown() {
			return cty.DynamicVal, nil
		}
		return call(args)
	}, types...)
}

func count(list, wanted cty.Value) (found int) {
	for _, item := range list.Elements() {
		if item.RawEquals(wanted) {
			found++
		}
	}
	return found
}

func index(args []cty.Value) (cty.Value, error) {
	if kind := args[0].Type(); args[0].IsNull() || !kind.IsListType() && !kind.IsTupleType() {
		return cty.NilVal, errors.New("it takes a list and an item")
	}
	if i := slices.IndexFunc(args[0].AsValueSlice(), args[1].RawEquals); i >= 0 {
		return cty.NumberIntVal(int64(i)), nil
	}
	return cty.NilVal, errors.New("the item is not in the list")
}

func matchKeys(args []cty.Value) (cty.Value, error) {
	values, keys := args[0].AsValueSlice(), args[1].AsValueSlice()
	if len(values) != len(keys) {
		return cty.NilVal, errors.New("there must be as many keys as values")
	}
	var matched []cty.Value
	for i, key := range keys {
		if count(args[2], key) > 0 {
			matched = append(matched, values[i])
		}
	}
	return convert.Convert(cty.TupleVal(matched), args[0].Type())
}

func sum(args []cty.Value) (total cty.Value, err error) {
	if args[0].LengthInt() == 0 {
		return cty.NilVal, errors.New("the list is empty")
	}
	total = cty.Zero
	for _, item := range args[0].Elements() {
		if total, err = stdlib.Add(total, item); err != nil {
			break
		}
	}
	return total, err
}

func transpose(args []cty.Value) (cty.Value, error) {
	lists := map[string]cty.Value{}
	for key, items := range args[0].Elements() {
		for _, item := range items.Elements() {
			var keys []cty.Value
			if earlier, ok := lists[item.AsString()]; ok {
				keys = earlier.AsValueSlice()
			}
			lists[item.AsString()] = cty.ListVal(append(keys, key))
		}
	}
	return convert.Convert(cty.ObjectVal(lists), args[0].Type())
}

func length(args []cty.Value) (cty.Value, error) {
	switch value := args[0]; {
	case value.Type() == cty.String:
		return stdlib.Strlen(value)
	case value.Type().IsObjectType():
		return cty.NumberIntVal(int64(len(value.Type().AttributeTypes()))), nil
	default:
		return stdlib.Length(value)
	}
}

func one(args []cty.Value) (cty.Value, error) {
	switch items := args[0].AsValueSlice(); len(items) {
	case 0:
		return cty.NullVal(cty.DynamicPseudoType), nil
	case 1:
		return items[0], nil
	default:
		return cty.NilVal, errors.New("there is more than one element")
	}
}

// lookup differs from the library's: its default may be null, or left out.
func lookup(args []cty.Value) (cty.Value, error) {
	if len(args) < 2 || len(args) > 3 || args[0].IsNull() ||
		!args[0].Type().IsObjectType() && !args[0].Type().IsMapType() {
		return cty.NilVal, errors.New("it takes a map, a key and a default")
	}
	key, err := convert.Convert(args[1], cty.String)
	if err != nil || key.IsNull() {
		return cty.NilVal, errors.New("the key must be a string")
	}
	if value, found := args[0].AsValueMap()[key.AsString()]; found {
		return value, nil
	}
	switch {
	case len(args) == 2:
		return cty.NilVal, fmt.Errorf("the map has no key %q", key.AsString())
	case args[0].Type().IsMapType():
		return convert.Convert(args[2], args[0].Type().ElementType())
	default:
		return args[2], nil
	}
}

func mapOfPairs(args []cty.Value) (cty.Value, error) {
	entries := map[string]cty.Value{}
	for pair := range slices.Chunk(args, 2) {
		if len(pair) != 2 || pair[0].Type() != cty.String || pair[0].IsNull() {
			return cty.NilVal, errors.New("it takes pairs of a string and a value")
		}
		entries[pair[0].AsString()] = pair[1]
	}
	return cty.ObjectVal(entries), nil
}

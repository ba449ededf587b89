package expression

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
)

// sensitive marks what a reference.Secret has gone into.
type sensitive struct{}

func toCty(data any) (value cty.Value, err error) {
	switch data := data.(type) {
	case string:
		return cty.StringVal(data), nil
	case reference.Secret:
		if value, err = toCty(data.Data); err != nil {
			return value, err
		}
		return value.Mark(sensitive{}), nil
	case map[string]any:
		attributes := make(map[string]cty.Value, len(data))
		for key, item := range data {
			if attributes[key], err = toCty(item); err != nil {
				return value, err
			}
		}
		return cty.ObjectVal(attributes), nil
	case []any:
		items := make([]cty.Value, len(data))
		for i, item := range data {
			if items[i], err = toCty(item); err != nil {
				return value, err
			}
		}
		return cty.TupleVal(items), nil
	default:
		var simple ctyjson.SimpleJSONValue
		text, err := json.Marshal(data)
		if err == nil {
			err = simple.UnmarshalJSON(text)
		}
		return simple.Value, err
	}
}

func fromCty(value cty.Value) (data any, err error) {
	switch kind := value.Type(); {
	case value.IsMarked():
		value, _ = value.Unmark()
		data, err = fromCty(value)
		return reference.Conceal(data), err
	case value.IsNull():
		return nil, nil
	case kind == cty.String:
		return value.AsString(), nil
	case kind == cty.Bool:
		return value.True(), nil
	case kind == cty.Number:
		return fromNumber(value.AsBigFloat())
	case kind.IsMapType() || kind.IsObjectType():
		entries := map[string]any{}
		for key, item := range value.Elements() {
			if entries[key.AsString()], err = fromCty(item); err != nil {
				return nil, err
			}
		}
		return entries, nil
	default:
		items := make([]any, value.LengthInt())
		for i, item := range value.AsValueSlice() {
			if items[i], err = fromCty(item); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
}

func fromNumber(number *big.Float) (json.Number, error) {
	if number.IsInt() {
		return json.Number(number.Text('f', 0)), nil
	}
	nearest, _ := number.Float64()
	if math.IsInf(nearest, 0) {
		return "", errors.New("the result is infinite, as after a division by zero")
	}
	return json.Number(fmt.Sprint(nearest)), nil
}

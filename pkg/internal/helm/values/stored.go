package values

import (
	"bytes"
	"encoding/json"
	"slices"
)

// largestExactFloat is the integer from which on a float64 skips some.
const largestExactFloat = 1 << 53

// Stored is the values in a stored revision. As in Helm its numbers are floats, except for those that would lose
// digits.
type Stored map[string]any

// UnmarshalJSON implements json.Unmarshaler.
func (s *Stored) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var read map[string]any
	if err := decoder.Decode(&read); err != nil {
		return err
	}
	*s, _ = transform(read, "", func(_ string, leaf any) any {
		number, isNumber := leaf.(json.Number)
		if !isNumber {
			return leaf
		}
		if whole, err := number.Int64(); err == nil && (whole > largestExactFloat || whole < -largestExactFloat) {
			return whole
		}
		rounded, _ := number.Float64()
		return rounded
	}).(map[string]any)
	return nil
}

// Integers returns a JSON pointer to each integer, in order. A template prints 10000000 as a float as 1e+07.
func Integers(values map[string]any) (paths []string) {
	walk(values, func(path string, leaf any) {
		if _, isInteger := leaf.(int64); isInteger {
			paths = append(paths, path)
		}
	})
	slices.Sort(paths)
	return paths
}

// WithIntegers returns a copy of stored values in which the numbers at paths, from Integers, are integers and no others
// are.
func WithIntegers(values map[string]any, paths []string) map[string]any {
	restored, _ := transform(values, "", func(path string, leaf any) any {
		_, wasInteger := slices.BinarySearch(paths, path)
		if number, isFloat := leaf.(float64); isFloat && wasInteger {
			return int64(number)
		}
		if number, isInteger := leaf.(int64); isInteger && !wasInteger {
			return float64(number)
		}
		return leaf
	}).(map[string]any)
	return restored
}

// Equal reports whether two sets of values would be stored alike.
func Equal(a, b map[string]any) bool {
	first, _ := json.Marshal(Copy(a))
	second, _ := json.Marshal(Copy(b))
	return bytes.Equal(first, second)
}

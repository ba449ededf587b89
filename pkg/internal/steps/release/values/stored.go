package values

import (
	"bytes"
	"encoding/json"
)

// largestExactFloat is the integer from which on a float64 skips some.
const largestExactFloat = 1 << 53

// Stored is the values in a release's record. As in Helm its numbers are floats, except for those that would lose digits.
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

// Equal reports whether two sets of values would be stored alike.
func Equal(a, b map[string]any) bool {
	first, _ := json.Marshal(Copy(a))
	second, _ := json.Marshal(Copy(b))
	return bytes.Equal(first, second)
}

package spec

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Duration is a length of time written as Go does, "5m", or in seconds, 300.
type Duration time.Duration

// Set parses text. With String and Type it makes a Duration a flag.Value and a pflag.Value.
func (d *Duration) Set(text string) error {
	withUnit := text
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		withUnit += "s"
	}
	parsed, err := time.ParseDuration(withUnit)
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is not a length of time such as 5m, or 300 for seconds", text)
	}
	*d = Duration(parsed)
	return nil
}

// String returns the Duration as [time.Duration] prints it.
func (d Duration) String() string { return time.Duration(d).String() }

// Type names the flag's value in help.
func (Duration) Type() string { return "duration" }

// MarshalJSON implements json.Marshaler.
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(d.String()) }

// UnmarshalJSON implements json.Unmarshaler.
func (d *Duration) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	return d.Set(strings.Trim(string(data), `"`))
}

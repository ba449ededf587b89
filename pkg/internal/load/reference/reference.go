// Package reference replaces ${var.NAME} and ${step.STEP.OUTPUT} in a spec that
// has been parsed already, so that a value can never add structure.
package reference

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

const escape = "$${"

// pattern matches an escape, or a reference with its step, if any, and its keys.
var pattern = regexp.MustCompile(`\$\$\{|\$\{(?:var|step\.([\w-]+))\.([\w-]+(?:\.[\w-]+)*)\}`)

// Reference is one use of a variable or an output.
type Reference struct {
	// Step is empty for a variable.
	Step string
	// Keys is the name of the variable or the output, and then the keys within it.
	Keys []string
	// Field is the path of the field that holds the reference.
	Field string
}

func (r Reference) String() string {
	if r.Step == "" {
		return "${var." + strings.Join(r.Keys, ".") + "}"
	}
	return "${step." + r.Step + "." + strings.Join(r.Keys, ".") + "}"
}

// Value is what a reference stands for.
type Value struct {
	Data      any
	Sensitive bool
	// Unknown says that there is no Data yet.
	Unknown bool
}

// Lookup returns the value of a reference.
type Lookup func(Reference) (Value, error)

// Is reports whether text is one reference and nothing else.
func Is(text string) bool {
	return strings.HasPrefix(text, "${") && pattern.FindString(text) == text
}

// parse reads a text of which Is is true.
func parse(text string) Reference {
	parts := pattern.FindStringSubmatch(text)
	return Reference{Step: parts[1], Keys: strings.Split(parts[2], ".")}
}

// expand replaces the references in text. One that stands alone keeps its type.
func expand(text, field string, lookup Lookup) (result Value, err error) {
	if !strings.Contains(text, "${") {
		return Value{Data: text}, nil
	}
	find := func(match string) (Value, error) {
		ref := parse(match)
		ref.Field = field
		value, err := lookup(ref)
		if value.Unknown {
			value.Data = UnknownPrefix + ref.Step + ")"
		}
		return value, err
	}
	if Is(text) {
		return find(text)
	}
	result.Data = pattern.ReplaceAllStringFunc(text, func(match string) string {
		if match == escape {
			return "${"
		}
		value, lookupErr := find(match)
		piece, isScalar := asText(value.Data)
		if lookupErr == nil && !isScalar {
			lookupErr = fmt.Errorf("%s is a map or a list, which cannot be part of a text", match)
		}
		if err == nil {
			err = lookupErr
		}
		result.Sensitive, result.Unknown = result.Sensitive || value.Sensitive, result.Unknown || value.Unknown
		return piece
	})
	return result, err
}

func asText(value any) (text string, isScalar bool) {
	switch value := value.(type) {
	case nil:
		return "", true
	case string:
		return value, true
	case map[string]any, []any:
		return "", false
	default:
		data, _ := json.Marshal(value)
		return string(data), true
	}
}

// Descend returns what keys lead to within a value.
func Descend(value any, keys []string) (found any, ok bool) {
	for _, key := range keys {
		switch tree := value.(type) {
		case map[string]any:
			if value, ok = tree[key]; !ok {
				return nil, false
			}
		case []any:
			i, err := strconv.Atoi(key)
			if err != nil || i < 0 || i >= len(tree) {
				return nil, false
			}
			value = tree[i]
		default:
			return nil, false
		}
	}
	return value, true
}

// UnknownPrefix starts the text that stands in for a value that is not known yet.
const UnknownPrefix = "(known after "

// HasPlaceholder reports whether a name holds a value that is not known yet. Two such names may be alike, and
// still turn out to differ.
func HasPlaceholder(ref object.Ref) bool {
	return strings.Contains(ref.Namespace+ref.String(), UnknownPrefix)
}

// Package reference replaces references such as ${var.NAME} and ${step.STEP.OUTPUT} in what has been
// parsed already, so that a value can never add structure.
package reference

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
)

const escape = "$${"

// pattern matches an escape, or a reference with its root or its step, and its keys.
var pattern = regexp.MustCompile(`\$\$\{|\$\{(?:(var|environment|each|self)|step\.([\w-]+))\.([\w-]+(?:\.[\w-]+)*)\}`)

// Root is the first word of a reference.
type Root string

// The last three count only where the field that defines them is present: environments, forEach and defaults.
const (
	Variable    Root = "var"
	Output      Root = "step"
	Environment Root = "environment"
	Each        Root = "each"
	Self        Root = "self"
)

// Condition is the Root by which Resolve asks whether a part of a step counts. The one key is the expression.
const Condition Root = "when"

// Reference is one use of a variable, an output, or a fact about the environment or the step.
type Reference struct {
	Root Root
	// Step is the one whose output it is. For a variable it is empty, or one that the variable's value waits for.
	Step string
	// Keys is the name of the variable or the output, and then the keys within it.
	Keys []string
	// Field is the path of the field that holds the reference.
	Field string
}

func (r Reference) String() string {
	if r.Root == Condition {
		return r.Field
	}
	if r.Root == Output {
		return "${step." + r.Step + "." + strings.Join(r.Keys, ".") + "}"
	}
	return "${" + string(r.Root) + "." + strings.Join(r.Keys, ".") + "}"
}

// Undeclared returns the error for a variable that is not among the declared ones.
func (r Reference) Undeclared(origin yamlfile.Origin, declared []string) error {
	return origin.Errorf(r.Field, "%s is not declared under vars%s", r, suggest.Hint(r.Keys[0], declared))
}

// Lookup returns the value of a reference.
type Lookup func(Reference) (Value, error)

// Is reports whether text is one reference and nothing else.
func Is(text string) bool {
	return strings.HasPrefix(text, "${") && pattern.FindString(text) == text
}

// Has reports whether text has a reference in it.
func Has(text string) bool {
	return slices.ContainsFunc(pattern.FindAllString(text, -1), func(found string) bool { return found != escape })
}

// parse reads a text of which Is is true.
func parse(text string) Reference {
	parts := pattern.FindStringSubmatch(text)
	return Reference{Root: cmp.Or(Root(parts[1]), Output), Step: parts[2], Keys: strings.Split(parts[3], ".")}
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
		switch {
		case value.Undefined:
			value.Data = match
		case value.Unknown:
			value.Data = UnknownPrefix + cmp.Or(strings.Join(value.After, ", "), ref.Step) + ")"
		}
		return value, err
	}
	if Is(text) {
		return find(text)
	}
	var isSensitive bool
	result.Data = pattern.ReplaceAllStringFunc(text, func(match string) string {
		if match == escape {
			return "${"
		}
		value, lookupErr := find(match)
		data, secrets := Reveal(value.Data)
		piece, isScalar := AsText(data)
		if lookupErr == nil && !isScalar {
			lookupErr = fmt.Errorf("%s is a map or a list, which cannot be part of a text", match)
		}
		if err == nil {
			err = lookupErr
		}
		isSensitive, result.Unknown = isSensitive || len(secrets) > 0, result.Unknown || value.Unknown
		return piece
	})
	if isSensitive {
		result.Data = Secret{result.Data}
	}
	return result, err
}

// AsText returns how a value reads as a part of a text.
func AsText(value any) (text string, isScalar bool) {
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

// UnknownPrefix starts the text that stands in for a value that is not known yet.
const UnknownPrefix = "(known after "

// HasPlaceholder reports whether a name holds a value that is not known yet. Two such names may be alike, and
// still turn out to differ.
func HasPlaceholder(ref object.Ref) bool {
	return strings.Contains(ref.Namespace+ref.String(), UnknownPrefix)
}

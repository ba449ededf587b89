package load

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/sops"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
)

// keepText returns a value with each number and boolean as it was written, where the default has text in its place.
// Where the default has nothing, and YAML would change the spelling, isText decides.
func keepText(value any, written *yamlfile.Node, example any, isText func(*yamlfile.Node) bool) any {
	switch value := value.(type) {
	case map[string]any:
		examples, _ := example.(map[string]any)
		value = maps.Clone(value)
		for key, node := range written.Fields() {
			value[key] = keepText(value[key], node, examples[key], isText)
		}
		return value
	case []any:
		var first any
		value = slices.Clone(value)
		if examples, _ := example.([]any); len(examples) > 0 {
			first = examples[0]
		}
		for i, item := range written.Items() {
			value[i] = keepText(value[i], item, first, isText)
		}
		return value
	case bool, json.Number:
		text, hasText := example.(string)
		// A reference may stand for any type.
		hasText = hasText && !reference.Is(text)
		if written.IsText() &&
			(hasText || (example == nil && !strings.EqualFold(fmt.Sprint(value), written.Text()) && isText(written))) {
			return written.Text()
		}
	}
	return value
}

// likeDefault reads text as the type of a variable's default, so that --var operators=false is not the text "false".
// Any other value stays as it is.
func likeDefault(value, example any) (any, error) {
	if secret, isSecret := value.(reference.Secret); isSecret {
		value, err := likeDefault(secret.Data, example)
		return reference.Conceal(value), err
	}
	text, isText := value.(string)
	if !isText || typeName(example) == "text" {
		return value, nil
	}
	var parsed any
	_, mistakes, err := yamlfile.Read("", []byte(text), &parsed, nil)
	if err != nil || len(mistakes) > 0 || typeName(parsed) != typeName(example) {
		return nil, fmt.Errorf("must be %s, as its default is", typeName(example))
	}
	return parsed, nil
}

// guessType returns an example for the value of a new key. As with Helm's --set, a boolean or a whole number is one.
func guessType(value any) any {
	text, _ := value.(string)
	if number, err := strconv.Atoi(text); err == nil && strconv.Itoa(number) == text {
		return number
	}
	if text == "true" || text == "false" {
		return true
	}
	return nil
}

func typeName(value any) string {
	if _, isText := value.(string); isText || value == nil {
		return "text"
	}
	switch reflect.TypeOf(value).Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.Map:
		return "a map"
	case reflect.Slice:
		return "a list"
	default:
		return "a number"
	}
}

// example returns the default as it is written, whose type a given text takes.
func (v *variable) example() any {
	if v.inherits() {
		return v.outer.example()
	}
	return v.Default
}

// exampleBelow returns the value that a given text replaces, so that --var on=false is false where an environment or
// an expression has true. It runs no command and decrypts nothing that it need not.
func (r *reader) exampleBelow(v *variable, below []*layer, keys []string, given any) any {
	below = slices.DeleteFunc(slices.Clone(below), func(l *layer) bool {
		return keys == nil && (l.replaces || (l.encrypted != nil && sops.HasCiphertext(l.values[v.name])))
	})
	if _, isText := given.(string); !isText || (keys == nil && len(below) == 0 && v.Expr == "") {
		return nil
	}
	if keys == nil && len(below) == 0 {
		return r.exampleOfExpression(v)
	}
	value, _ := r.lenient().merge(v, below)
	example, _, _ := descend(r.ctx, value.Data, keys)
	example, _ = reference.Reveal(example)
	return example
}

func (r *reader) exampleOfExpression(v *variable) any {
	value, _ := r.lenient().evaluate(v.scope, yamlfile.Origin{}, "expr", v.Expr)
	example, _ := reference.Reveal(value.Data)
	return example
}

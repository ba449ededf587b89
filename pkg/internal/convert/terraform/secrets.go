package terraform

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

var (
	secretAddress = regexp.MustCompile(`(?i)password|secret|token|private_key|credential|^ephemeral\.`)
	word          = regexp.MustCompile(`[A-Za-z0-9]+`)
)

// secrets keeps sensitive values out of the file. The configuration is
// translated twice, the second time with every sensitive value in disguise.
// What comes out the same cannot depend on one, however it was templated,
// encoded or hashed; the rest becomes variables.
type secrets struct {
	// texts holds each sensitive root variable that is a string, by its disguise.
	texts    map[string]source
	redactor redact.Redactor

	declared fields
	values   map[string]any
}

type source struct{ name, text string }

// secret is a value that its place makes sensitive.
type secret struct{ value any }

// newSecrets lets a file be written without the secrets that it will run with.
func newSecrets(loaded *module.Module, variables map[string]cty.Value, needValues bool) *secrets {
	s := &secrets{texts: map[string]source{}, declared: fields{}, values: map[string]any{}}
	for name, variable := range loaded.Variables {
		if _, given := variables[name]; given || needValues || !variable.Sensitive {
			continue
		}
		standIn := cty.StringVal(disguiseOf("", name))
		_, noDefault := variable.Resolve(nil)
		// Text cannot stand in for a map or a number, so those still need their value.
		if _, noText := variable.Resolve(&standIn); noDefault != nil && noText == nil {
			variables[name] = standIn
		}
	}
	return s
}

// disguiseOf is plain in YAML, URLs and --set, and valid base64.
func disguiseOf(name, text string) string {
	return fmt.Sprintf("secret%.13x", sha256.Sum256([]byte(name+"="+text)))
}

func (s *secrets) remember(name string, value cty.Value) cty.Value {
	for path, part := range cty.DeepValues(value) {
		if part.IsKnown() && !part.IsNull() && part.Type() == cty.String {
			if s.redactor.Add(part.AsString()); name != "" && len(path) == 0 {
				s.texts[disguiseOf(name, part.AsString())] = source{name: name, text: part.AsString()}
			}
		}
	}
	return value
}

// disguise leaves alone what decides on structure and says nothing: true, false and emptiness.
func (s *secrets) disguise(name string, value cty.Value) cty.Value {
	disguised, _ := cty.Transform(value, func(_ cty.Path, part cty.Value) (cty.Value, error) {
		switch {
		case !part.IsKnown() || part.IsNull():
		case part.Type() == cty.Number:
			return part.Add(cty.NumberIntVal(1)), nil
		case part.Type() == cty.String && part.AsString() != "" && s.texts[part.AsString()].name == "":
			return cty.StringVal(disguiseOf(name, part.AsString())), nil
		}
		return part, nil
	})
	return disguised
}

func (s *secrets) mask(err error) error { return errors.New(s.redactor.String(err.Error())) }

// absent stands where the disguised translation has nothing.
type absent struct{}

// hide returns actual as the file has it. Path names the place, for a new variable.
func (s *secrets) hide(actual, disguised any, path string) any {
	switch actual := actual.(type) {
	case fields:
		return s.hideFields(actual, disguised, path)
	case []any:
		others, _ := disguised.([]any)
		hidden := make([]any, len(actual))
		for i, item := range actual {
			var other any = absent{}
			if i < len(others) {
				other = others[i]
			}
			hidden[i] = s.hide(item, other, path)
		}
		return hidden
	case secret:
		other, _ := disguised.(secret)
		if reflect.DeepEqual(actual.value, other.value) {
			return s.declare(path, actual.value)
		}
		return s.hide(actual.value, other.value, path)
	}
	text, isText := actual.(string)
	switch other, _ := disguised.(string); {
	case actual == disguised && isText:
		return escape(text)
	case actual == disguised, actual == nil:
		return actual
	case isText && s.undisguise(other) == text && !strings.Contains(other, "$secret"):
		return s.referTo(escape(other))
	default:
		return s.declare(path, actual)
	}
}

func (s *secrets) hideFields(actual fields, disguised any, path string) fields {
	others, _ := disguised.(fields)
	hidden := fields{}
	for _, key := range slices.Sorted(maps.Keys(actual)) {
		switch other, found := others[key]; {
		case found:
			hidden[escape(key)] = s.hide(actual[key], other, path+"_"+s.placeOf(actual, key))
		case s.redactor.Taints(key):
			hidden[s.declare(path+"_key", key)] = s.hide(actual[key], absent{}, path+"_value")
		default:
			hidden[escape(key)] = s.hide(actual[key], absent{}, path+"_"+s.placeOf(actual, key))
		}
	}
	return hidden
}

// placeOf keeps the names of variables short: shop_db_password.
func (s *secrets) placeOf(parent fields, key string) string {
	if name, ok := parent["name"].(string); ok && key == "value" && !s.redactor.Taints(name) {
		return name
	}
	if slices.Contains([]string{"release", "values", "set", "setList", "setSensitive"}, key) {
		return ""
	}
	return key
}

func escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

func (s *secrets) undisguise(text string) string {
	for disguise, source := range s.texts {
		text = strings.ReplaceAll(text, disguise, source.text)
	}
	return text
}

// referTo turns the disguises in a text into references to their variables.
func (s *secrets) referTo(text string) string {
	for disguise, source := range s.texts {
		if strings.Contains(text, disguise) {
			text = strings.ReplaceAll(text, disguise, "${var."+source.name+"}")
			s.declared[source.name], s.values[source.name] = fields{
				"env":       "TF_VAR_" + source.name,
				"sensitive": true,
			}, source.text
		}
	}
	return text
}

// declare makes a variable for a value that is no sensitive variable's own text.
func (s *secrets) declare(path string, value any) string {
	base := strings.Join(word.FindAllString(path, -1), "_")
	if strings.IndexAny(base, "0123456789") == 0 {
		base = "v" + base
	}
	name := base
	for n := 2; s.taken(name); n++ {
		name = fmt.Sprintf("%s_%d", base, n)
	}
	s.declared[name], s.values[name] = fields{"env": strings.ToUpper(name), "sensitive": true}, value
	return "${var." + name + "}"
}

func (s *secrets) taken(name string) bool {
	same := func(other string) bool { return strings.EqualFold(other, name) }
	return slices.ContainsFunc(slices.Collect(maps.Keys(s.declared)), same) ||
		slices.ContainsFunc(slices.Collect(maps.Values(s.texts)), func(other source) bool { return same(other.name) })
}

func (s *secrets) environment() (names []string) {
	for _, declaration := range s.declared {
		name, _ := declaration.(fields)["env"].(string)
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

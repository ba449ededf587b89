package symbolic

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
)

// Source is a secret that comes from outside, and so becomes a variable that is read from the environment.
type Source struct {
	// Variable is the name of the root module's variable, if it is one.
	Variable string
	// Origin tells the user where the value comes from.
	Origin string
	// Value is unknown if the user has not given it. Need then says how to.
	Value cty.Value
	Need  string
	// Decoder, if set, is the expression that makes the value of the variable's text, which is otherwise JSON.
	Decoder string
	// IsEphemeral says that Terraform would not store it.
	IsEphemeral bool

	marker string
}

// Secret is a Source, or what is computed from some.
type Secret struct {
	// Value is the real one if it is Given. Otherwise it is computed from samples, and may be unknown.
	Value   cty.Value
	Given   bool
	Sources []*Source
	// IsSource says that it is the whole of its one source.
	IsSource bool

	// expression has the markers of its sources in it.
	expression string
	// token stands for it in a text. That of a template is its text, with the tokens of its parts.
	token string
	// encoded is the value of which it is the YAML or the JSON, or else nil.
	encoded *cty.Value
}

// Expression returns the HCL that computes the secret, given that of each source.
func (s *Secret) Expression(of func(*Source) string) string {
	text := s.expression
	for _, source := range s.Sources {
		text = strings.ReplaceAll(text, source.marker, of(source))
	}
	return text
}

// Origin tells the user how the secret is computed.
func (s *Secret) Origin() string {
	return s.Expression(func(source *Source) string { return source.Origin })
}

// Placeholder returns the value that stands for the secret.
func (s *Secret) Placeholder() cty.Value {
	if kind := s.Value.Type(); kind.IsPrimitiveType() {
		return cty.UnknownVal(kind).Mark(s)
	}
	return cty.DynamicVal.Mark(s)
}

// Secrets holds those of one conversion.
type Secrets struct {
	// Redactor knows the real values.
	Redactor redact.Redactor
	// Decisions says where the result holds only for the present value of a secret.
	Decisions []string

	sources []*Secret
	byToken map[string]*Secret
	// prefix begins every token. A token is plain in YAML and in Helm's --set.
	prefix string
	tokens *regexp.Regexp
}

// NewSecrets returns an empty set.
func NewSecrets() *Secrets {
	prefix := "secret" + strings.ToLower(rand.Text())
	return &Secrets{byToken: map[string]*Secret{}, prefix: prefix, tokens: regexp.MustCompile(prefix + `\d+x`)}
}

// Add returns the placeholder for a source. Unless it is a variable, one with the same value takes its place.
func (s *Secrets) Add(source Source) cty.Value {
	for _, known := range s.sources {
		if source.Variable == "" && known.Given && known.Value.RawEquals(source.Value) {
			return known.Placeholder()
		}
	}
	// No HCL that is written from values has this character in it.
	source.marker = fmt.Sprintf("\x00%d\x00", len(s.sources))
	secret := &Secret{
		Value: source.Value, Given: source.Value.IsKnown(), Sources: []*Source{&source}, IsSource: true,
		expression: source.marker,
	}
	if !secret.Given {
		secret.Value = sampleOf(source.Value.Type())
	}
	s.sources = append(s.sources, secret)
	return s.register(secret).Placeholder()
}

func sampleOf(kind cty.Type) cty.Value {
	switch kind {
	case cty.String:
		return cty.StringVal("c2FtcGxl") // valid base64
	case cty.Number:
		return cty.NumberIntVal(1)
	case cty.Bool:
		return cty.True
	default:
		return cty.UnknownVal(kind)
	}
}

// Conceal makes a source of each text and number in a value. What is empty, true or false gives nothing away.
func (s *Secrets) Conceal(value cty.Value, origin string) cty.Value {
	return MapLeaves(value, func(keys []cty.Value, leaf cty.Value) cty.Value {
		if !leaf.IsKnown() || leaf.Type() == cty.Bool || IsEmpty(leaf) {
			return leaf
		}
		place := origin
		for _, key := range keys {
			place += Access(key)
		}
		return s.Add(Source{Origin: place, Value: leaf})
	})
}

// IsEmpty reports whether a known value is null, or has no characters or items.
func IsEmpty(value cty.Value) bool {
	return value.IsKnown() &&
		(value.IsNull() || value.RawEquals(cty.StringVal("")) || value.CanIterateElements() && value.LengthInt() == 0)
}

func (s *Secrets) register(secret *Secret) *Secret {
	if secret.token == "" {
		secret.token = fmt.Sprintf("%s%dx", s.prefix, len(s.byToken))
	}
	s.byToken[secret.token] = secret
	for _, part := range cty.DeepValues(secret.Value) {
		if secret.Given && part.IsKnown() && !part.IsNull() && part.Type() == cty.String {
			s.Redactor.Add(part.AsString())
		}
	}
	return secret
}

// derive returns the secret that an expression makes of those in its operands.
func (s *Secrets) derive(expression string, value cty.Value, operands ...cty.Value) *Secret {
	return s.register(s.combine(expression, value, operands))
}

func (s *Secrets) combine(expression string, value cty.Value, operands []cty.Value) *Secret {
	derived := &Secret{Value: value, Given: true, expression: expression}
	hasLeaf(cty.TupleVal(operands), func(leaf cty.Value) bool {
		if secret, ok := markOf[*Secret](leaf); ok {
			derived.Given = derived.Given && secret.Given
			for _, source := range secret.Sources {
				if !slices.Contains(derived.Sources, source) {
					derived.Sources = append(derived.Sources, source)
				}
			}
		}
		return false
	})
	return derived
}

// Of returns the secret that a value stands for, or nil. HCL converts a placeholder by changing its type alone, so the
// conversion is added to the expression here.
func (s *Secrets) Of(value cty.Value) *Secret {
	secret, ok := markOf[*Secret](value)
	if !ok || !value.Type().IsPrimitiveType() || value.Type() == secret.Value.Type() {
		return secret
	}
	converted, err := convert.Convert(secret.Value, value.Type())
	if err != nil {
		converted = cty.UnknownVal(value.Type())
	}
	return s.derive("to"+value.Type().FriendlyName()+"("+secret.expression+")", converted, value)
}

// Actual returns a value with that of each secret in its place, and whether all of them are real.
func (s *Secrets) Actual(value cty.Value) (actual cty.Value, given bool) {
	given = true
	return MapLeaves(value, func(_ []cty.Value, leaf cty.Value) cty.Value {
		if secret := s.Of(leaf); secret != nil {
			given = given && secret.Given
			return secret.Value
		}
		return leaf
	}), given
}

// isNeverEmpty reports whether a secret has some text whenever the file runs. The file refuses to run without a source,
// unless that was empty when it was written.
func (s *Secrets) isNeverEmpty(secret *Secret) bool {
	return secret.encoded != nil || s.tokens.ReplaceAllString(secret.token, "") != "" ||
		secret.IsSource && secret.Value.Type() == cty.String && !IsEmpty(secret.Value)
}

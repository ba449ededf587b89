package symbolic

import (
	"errors"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// Parser reads YAML or JSON.
type Parser func(text string) (cty.Value, error)

// Parse reads a document that has secrets in it. They stay placeholders, and all else becomes plain values. Where a
// secret gives the document some of its structure, the whole result is one secret, which the named function decodes.
func (r *Run) Parse(document cty.Value, function string, parse Parser) (cty.Value, error) {
	secret := r.Of(document)
	if secret.encoded != nil {
		tokenized := r.Tokenize(*secret.encoded)
		text, _ := ctyjson.Marshal(tokenized, tokenized.Type()) // It has been encoded before.
		parsed, err := parse(string(text))
		return r.restore(parsed), err
	}
	actual := cty.DynamicVal
	if secret.Value.IsKnown() && !secret.Value.IsNull() {
		if parsed, err := parse(secret.Value.AsString()); err == nil {
			actual = parsed
		} else if secret.Given {
			return cty.DynamicVal, errors.New("the text cannot be parsed; the details are left out, since it holds a secret")
		}
	}
	if parsed, err := parse(secret.token); err == nil && !isLeaf(parsed) {
		if fitted, ok := r.fit(parsed, actual, parse); ok {
			r.noteUnquoted(secret, parsed, parse)
			return fitted, nil
		}
	}
	if !secret.Given {
		actual = cty.DynamicVal // A sample says nothing of the type.
	}
	return r.Apply(function, document, actual), nil
}

// restore undoes Tokenize.
func (s *Secrets) restore(value cty.Value) cty.Value {
	return MapLeaves(value, func(_ []cty.Value, leaf cty.Value) cty.Value {
		if !leaf.IsKnown() || leaf.IsNull() || leaf.Type() != cty.String {
			return leaf
		}
		return s.Untokenize(leaf.AsString())
	})
}

// fit turns the tokens of a parsed document into the secrets that give what the real document has in their place.
func (r *Run) fit(parsed, actual cty.Value, parse Parser) (fitted cty.Value, ok bool) {
	if isLeaf(parsed) {
		return r.fitLeaf(parsed, actual, parse)
	}
	if actual.IsKnown() && (isLeaf(actual) || isMap(actual) != isMap(parsed) || actual.LengthInt() != parsed.LengthInt()) {
		return parsed, false
	}
	ok = true
	fitted = mapItems(parsed, func(key, item cty.Value) cty.Value {
		other, found := cty.DynamicVal, true
		if actual.IsKnown() && isMap(actual) {
			name, _ := r.ActualText(key.AsString())
			other, found = actual.AsValueMap()[name]
		} else if actual.IsKnown() {
			other = actual.Index(key)
		}
		if found {
			item, found = r.fit(item, other, parse)
		}
		ok = ok && found
		return item
	})
	return r.withSecretKeys(fitted), ok
}

func (s *Secrets) fitLeaf(parsed, actual cty.Value, parse Parser) (cty.Value, bool) {
	restored := s.restore(parsed)
	if s.Of(restored) == nil || !actual.IsKnown() {
		return restored, !actual.IsKnown() || parsed.RawEquals(actual)
	}
	text := s.asText(parsed.AsString())
	for _, candidate := range []cty.Value{restored, text} {
		if s.Of(candidate).Value.RawEquals(actual) {
			return candidate, true
		}
	}
	// The secret is a number, or brings its own quotes.
	decoded, err := parse(s.Of(text).Value.AsString())
	return s.Apply("yamldecode", text, actual), err == nil && decoded.RawEquals(actual)
}

// noteUnquoted warns of a text whose value is not given, and which YAML might read as a number or a boolean.
func (r *Run) noteUnquoted(document *Secret, parsed cty.Value, parse Parser) {
	for _, source := range document.Sources {
		if source.Value.IsKnown() || source.Value.Type() != cty.String {
			continue
		}
		other, err := parse(r.ReplaceTokens(document.token, func(part *Secret) string {
			if part.IsSource && part.Sources[0] == source {
				return "1"
			}
			return part.token
		}))
		if err == nil && !other.Type().Equals(parsed.Type()) {
			r.note(source.Origin + " has no quotes around it in this YAML, and the file takes it as text. If it is a " +
				"number, a boolean or more YAML, give convert its value, which is not written")
		}
	}
}

package symbolic

import (
	"github.com/zclconf/go-cty/cty"
)

// Known returns a secret for each text and number in the sources whose values are given.
func (s *Secrets) Known() (known []*Secret) {
	for _, source := range s.sources {
		if !source.Given {
			continue
		}
		MapLeaves(source.Value, func(keys []cty.Value, leaf cty.Value) cty.Value {
			switch {
			case IsEmpty(leaf) || leaf.Type() != cty.String && leaf.Type() != cty.Number:
			case len(keys) == 0:
				known = append(known, source)
			default:
				known = append(known, s.derive(accessAll(source, keys), leaf, source.Placeholder()))
			}
			return leaf
		})
	}
	return known
}

// accessAll returns the expression for a part of a secret. An item of a set has its position as the key.
func accessAll(secret *Secret, keys []cty.Value) string {
	expression, value := secret.expression, secret.Value
	for _, key := range keys {
		if value.Type().IsSetType() {
			expression, value = "tolist(toset("+expression+"))", cty.TupleVal(value.AsValueSlice())
		}
		if expression += Access(key); isMap(value) {
			value = value.AsValueMap()[key.AsString()]
		} else {
			value = value.Index(key)
		}
	}
	return expression
}

// FromFile returns a secret that needs no source, since the expression reads it from a file.
func (s *Secrets) FromFile(expression, content string) *Secret {
	return s.derive(expression, cty.StringVal(content))
}

// TextToken returns the token for a secret as a text, even if it is a number.
func (s *Secrets) TextToken(secret *Secret) string { return s.Of(s.asText(secret.token)).token }

// ReplacePlain rewrites each part of a text that is between its tokens.
func (s *Secrets) ReplacePlain(text string, replace func(string) string) (replaced string) {
	tokens := append(s.tokens.FindAllString(text, -1), "")
	for i, plain := range s.tokens.Split(text, -1) {
		replaced += replace(plain) + tokens[i]
	}
	return replaced
}

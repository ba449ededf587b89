package symbolic

import (
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

// Tokenize returns a value with a token in place of each secret, for code that moves texts and does not look into them.
func (s *Secrets) Tokenize(value cty.Value) cty.Value {
	return MapLeaves(value, func(_ []cty.Value, leaf cty.Value) cty.Value {
		if secret := s.Of(leaf); secret != nil {
			return cty.StringVal(secret.token)
		}
		return leaf
	})
}

// ReplaceTokens rewrites each token in a text.
func (s *Secrets) ReplaceTokens(text string, replace func(*Secret) string) string {
	return s.tokens.ReplaceAllStringFunc(text, func(token string) string { return replace(s.byToken[token]) })
}

// Untokenize returns the value that a text stands for: itself if it has no token, and else a secret.
func (s *Secrets) Untokenize(text string) cty.Value {
	if secret := s.byToken[text]; secret != nil {
		return secret.Placeholder()
	}
	tokens := s.tokens.FindAllString(text, -1)
	if len(tokens) == 0 {
		return cty.StringVal(text)
	}
	var expression string
	var parts []cty.Value
	for i, plain := range s.tokens.Split(text, -1) {
		quoted := Literal(cty.StringVal(plain))
		if strings.HasSuffix(plain, "$") { // which would escape the next ${
			expression += "${" + quoted + "}"
		} else {
			expression += quoted[1 : len(quoted)-1]
		}
		if i < len(tokens) {
			expression += "${" + s.byToken[tokens[i]].expression + "}"
			parts = append(parts, s.byToken[tokens[i]].Placeholder())
		}
	}
	template := s.combine(`"`+expression+`"`, cty.UnknownVal(cty.String), parts)
	if actual, ok := s.ActualText(text); ok {
		template.Value = cty.StringVal(actual)
	}
	template.token = text
	return s.register(template).Placeholder()
}

// ActualText returns a text with each secret's value or sample in place of its token, if they all have one.
func (s *Secrets) ActualText(text string) (actual string, ok bool) {
	ok = true
	return s.ReplaceTokens(text, func(secret *Secret) string {
		value, err := convert.Convert(secret.Value, cty.String)
		if err != nil || !value.IsKnown() {
			ok = false
			return ""
		} else if value.IsNull() {
			return ""
		}
		return value.AsString()
	}), ok
}

// asText is Untokenize for a text that stays one even if it is a single secret of another type.
func (s *Secrets) asText(text string) cty.Value {
	value, _ := convert.Convert(s.Untokenize(text), cty.String)
	return value
}

// Apply returns the secret that a function of a bootstrap file makes of another. The arguments follow it.
func (s *Secrets) Apply(function string, secret, result cty.Value, arguments ...cty.Value) cty.Value {
	operands := append([]cty.Value{secret}, arguments...)
	return s.derive(function+"("+strings.Join(s.expressionsOf(operands), ", ")+")", result, operands...).Placeholder()
}

func (s *Secrets) expressionsOf(values []cty.Value) []string {
	texts := make([]string, len(values))
	for i, value := range values {
		texts[i] = s.expressionOf(value)
	}
	return texts
}

// withSecretKeys makes a secret of a whole object that has a token in a key, since a key cannot be a placeholder.
func (r *Run) withSecretKeys(object cty.Value) cty.Value {
	if isLeaf(object) || !isMap(object) ||
		!slices.ContainsFunc(slices.Collect(maps.Keys(object.AsValueMap())), r.tokens.MatchString) {
		return object
	}
	if object = r.Settle(object); IsMissing(object) {
		return cty.DynamicVal
	}
	var operands []cty.Value
	var entries []string
	actual, isKnown := map[string]cty.Value{}, true
	for key, item := range object.Elements() {
		name := r.Untokenize(key.AsString())
		operands = append(operands, name, item)
		entries = append(entries, "("+r.expressionOf(name)+") = "+r.expressionOf(item))
		text, ok := r.ActualText(key.AsString())
		actual[text], _ = r.Actual(item)
		isKnown = isKnown && ok
	}
	value := cty.DynamicVal
	if isKnown {
		value = cty.ObjectVal(actual)
	}
	return r.derive("{"+strings.Join(entries, ", ")+"}", value, operands...).Placeholder()
}

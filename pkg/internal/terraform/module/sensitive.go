package module

import "github.com/zclconf/go-cty/cty"

// VariablePrefix begins the name of an environment variable that gives an input variable its value.
const VariablePrefix = "TF_VAR_"

// SensitiveTexts returns the texts that an environment gives to the variables which are marked as sensitive.
func (m *Module) SensitiveTexts(environment map[string]string) (texts []string) {
	for name, variable := range m.Variables {
		text, isSet := environment[VariablePrefix+name]
		if !isSet || !variable.Sensitive {
			continue
		}
		if value, err := variable.parse(text, name); err == nil {
			texts = append(texts, Texts(value)...)
		} else {
			texts = append(texts, text) // Terraform's error may quote it
		}
	}
	return texts
}

// Texts returns the strings and numbers in a value.
func Texts(value cty.Value) (texts []string) {
	for _, part := range cty.DeepValues(value) {
		switch {
		case part.IsNull() || !part.IsKnown():
		case part.Type() == cty.String:
			texts = append(texts, part.AsString())
		case part.Type() == cty.Number:
			texts = append(texts, part.AsBigFloat().Text('f', -1))
		}
	}
	return texts
}

package helmfile

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// action matches what a template has between double braces.
	action = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
	// operand matches the texts, variables and fields in an action. The names that are left are those of functions.
	operand      = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`|[$.][\\w.]*")
	functionName = regexp.MustCompile(`\b[a-zA-Z]\w*|:=`)
	control      = regexp.MustCompile(`^\{\{-?\s*(if|else|end|with|range|/\*)`)
)

// carried returns the function of a bootstrap file that does what one of a template does, or "".
func carried(function string) string {
	return map[string]string{
		"b64enc": "base64encode", "b64dec": "base64decode", "sha256sum": "sha256", "urlquery": "urlencode",
		"trim": "trimspace",
	}[function]
}

// changesIn returns an action's functions, without those that only fetch a value or print it.
func changesIn(text string) []string {
	neutral := strings.Fields(`env requiredEnv readFile fromYaml fromJson get index default required quote squote
		toString toYaml toJson indent nindent print printf include template true false nil`)
	return slices.DeleteFunc(functionName.FindAllString(operand.ReplaceAllString(text, " "), -1), func(name string) bool {
		return slices.Contains(neutral, name)
	})
}

// printedBy returns the actions of some lines that print something, in their order.
func printedBy(lines []line) (actions []string) {
	for _, l := range lines {
		actions = append(actions, slices.DeleteFunc(action.FindAllString(l.value, -1), control.MatchString)...)
	}
	return actions
}

package object

import "regexp"

// WithoutInput returns the message of a YAML parser's error, less what it quotes of the input.
// That is often a part of a password that lacks its quotes, which no masking would recognise.
func WithoutInput(err error) string {
	message := err.Error()
	for _, rule := range [][2]string{
		{`unknown anchor '.*' referenced`, "a value begins with *, and no anchor has that name; put it in quotes"},
		{`anchor '.*' value contains itself`, "an anchor contains itself"},
		{"(?s)(cannot (?:decode|unmarshal) !\\S*) `.*`", "$1"},
		{
			`(?s)(invalid map key|unsupported map key).*`,
			"a key is a map or a list; put a value that begins with { or [ in quotes",
		},
		// These are Kustomize's.
		{`(?s),? node contents:.*`, ""},
		{`(?s) in object \{.*`, " in an object"},
	} {
		message = regexp.MustCompile(rule[0]).ReplaceAllString(message, rule[1])
	}
	return message
}

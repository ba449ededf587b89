package ui

import "strings"

// Name is what the user types to run the plugin.
type Name string

// The plugin's names. All text is written with the first.
const (
	UnderKubectl Name = "kubectl bootstrap"
	UnderHelm    Name = "helm bootstrap"
)

// InHints puts the name into the commands that a message quotes.
func (n Name) InHints(message string) string {
	if n != "" && n != UnderKubectl {
		for _, quote := range []string{"`", `"`} {
			message = strings.ReplaceAll(message, quote+string(UnderKubectl)+" ", quote+string(n)+" ")
		}
	}
	return message
}

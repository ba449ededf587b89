package helmfile

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
)

// reading is a place at which a template reads an environment variable.
type reading struct {
	name, path string
	number     int
	// isPlain says that it is printed as it is, or through one function that a bootstrap file has too.
	isPlain bool
	// isFollowed says that the file reads the variable for what that line gives.
	isFollowed bool
}

func isPublicVariable(name string) bool {
	return publicName.MatchString(name) && !secretName.MatchString(name) && !strings.Contains(os.Getenv(name), "@")
}

func (t *target) addEnvironmentVariables(s *source) {
	for _, path := range slices.Sorted(maps.Keys(s.templates)) {
		text := s.templates[path]
		for _, at := range action.FindAllStringIndex(text, -1) {
			changes := changesIn(text[at[0]:at[1]])
			for _, match := range envCall.FindAllStringSubmatch(text[at[0]:at[1]], -1) {
				t.addReading(reading{
					name: match[1] + match[2], path: path, number: 1 + strings.Count(text[:at[0]], "\n"),
					isPlain: len(changes) == 0 || len(changes) == 1 && carried(changes[0]) != "",
				})
			}
		}
	}
	for _, match := range envCall.FindAllStringSubmatch(s.text, -1) {
		t.addEnvironmentVariable(match[1] + match[2])
	}
}

func (c *converter) addReading(found reading) {
	if !slices.ContainsFunc(c.readings, func(known reading) bool { known.isFollowed = false; return known == found }) {
		c.readings = append(c.readings, found)
	}
}

func (t *target) addEnvironmentVariable(name string) {
	if slices.ContainsFunc(t.inputs, func(known input) bool { return known.name == `"`+name+`"` }) {
		return
	}
	value, declaration := os.Getenv(name), fields{"env": name, "sensitive": true}
	if isPublicVariable(name) {
		t.addPublic(value)
		declaration = fields{"env": name, "default": writer.Escape(value)}
	}
	t.inputs = append(t.inputs, input{
		value: value, name: `"` + name + `"`, path: name, isSecret: !isPublicVariable(name),
		declare: func() []string { return []string{t.declare(strings.ToLower(name), declaration)} },
	})
}

// addSecretEnvironment is for the variables whose names a template puts together.
func (t *target) addSecretEnvironment() {
	for _, variable := range slices.Sorted(slices.Values(os.Environ())) {
		if name, value, _ := strings.Cut(variable, "="); secretName.MatchString(name) && !t.isPublic(value) {
			t.inputs = append(t.inputs, input{value: value, name: name, path: name, isSecret: true, declare: func() []string {
				return []string{t.declare(strings.ToLower(name), fields{"env": name, "sensitive": true})}
			}})
		}
	}
}

func (c *converter) markFollowed(in input, lines []line) {
	for i, r := range c.readings {
		if r.name == in.path && slices.ContainsFunc(lines, func(l line) bool {
			return l.path == r.path && l.number <= r.number && r.number <= l.last
		}) {
			c.readings[i].isFollowed = true
		}
	}
}

// noteFrozenVariables names each place at which a new value of an environment variable would change nothing.
func (c *converter) noteFrozenVariables() {
	needs, unread := c.needs(), map[string]bool{}
	for _, r := range c.readings {
		switch place := c.place(r.path, r.number); {
		case unread[r.name]:
		case !slices.Contains(needs, r.name):
			unread[r.name] = true
			c.note(place, "the file does not read %s, and has what the helmfile gives with it %s", r.name,
				map[bool]string{true: "unset", false: "as it is now"}[os.Getenv(r.name) == ""])
		// A secret is found by its value, wherever it has been put.
		case !r.isPlain || !r.isFollowed && isPublicVariable(r.name):
			c.note(place, "the file reads %s, but not for this line, whose result stays the same when it changes", r.name)
		}
	}
}

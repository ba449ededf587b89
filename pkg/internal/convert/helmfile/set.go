package helmfile

import (
	"regexp"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
)

// set adds what helmfile gives to --set, and then to --set-string, which wins.
func (b *builder) set(to fields) {
	for _, kind := range []string{"set", "setString"} {
		for _, given := range map[string][]setValue{"set": b.Set, "setString": b.SetString}[kind] {
			field, entry := "set", fields{"name": writer.Escape(strings.ReplaceAll(given.Name, ",", `\,`))}
			s := b.scrubber
			s.step += "_" + given.Name
			s.source = b.source.ofSetEntry(given.Name)
			switch {
			case given.Value != "":
				entry["value"] = s.text(unescape(given.Value), "value")
			case given.File != "":
				entry["value"] = b.fromFile(settings.Anchored(b.state.dir(), given.File), s.step)
				entry["type"] = "string"
			case len(given.Values) > 0:
				field = "setList"
				for _, item := range given.Values {
					writer.Add(entry, "value", s.text(unescape(item), "values"))
				}
			default:
				continue // helmfile passes over it too.
			}
			if kind == "setString" {
				entry["type"] = "string"
			}
			writer.Add(to, field, entry)
		}
	}
	for _, given := range b.Env {
		writer.Add(to, "set", fields{
			"name":  writer.Escape(given.Name),
			"value": b.refer(strings.ToLower(given.Value), fields{"env": given.Value, "sensitive": true}),
		})
	}
}

// ofSetEntry narrows the lines to those that follow a name, since all entries of set have the same keys.
func (s *source) ofSetEntry(name string) *source {
	narrowed := &source{text: s.text, read: s.read}
	for i, l := range s.lines[:max(len(s.lines)-1, 0)] {
		if written := strings.Trim(l.value, `"'`); l.keys[len(l.keys)-1] == "name" &&
			(written == name || strings.ReplaceAll(written, `\\`, `\`) == name) {
			narrowed.lines = append(narrowed.lines, s.lines[i+1])
		}
	}
	return narrowed
}

var escaped = regexp.MustCompile(`(?s)\\(.?)`)

// unescape reads a value as Helm's --set does. helmfile has escaped its commas and braces, and not its backslashes.
func unescape(value string) string { return escaped.ReplaceAllString(value, "$1") }

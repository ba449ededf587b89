package helmfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
)

// set adds what helmfile gives to Helm, which applies --set, then --set-string and then --set-file.
func (b *builder) set(to fields) {
	isFile := func(given setValue) bool { return given.Value == "" && given.File != "" }
	for _, given := range slices.DeleteFunc(slices.Clone(b.Set), isFile) {
		b.addSet(to, given, false)
	}
	for _, given := range b.Env {
		writer.Add(to, "set", fields{
			"name":  writer.Escape(given.Name),
			"value": b.refer(strings.ToLower(given.Value), fields{"env": given.Value, "sensitive": true}),
		})
	}
	for _, given := range slices.DeleteFunc(slices.Clone(b.SetString), isFile) {
		b.addSet(to, given, true)
	}
	for _, given := range slices.Concat(b.Set, b.SetString) {
		if isFile(given) {
			b.addSet(to, given, true)
		}
	}
}

func (b *builder) addSet(to fields, given setValue, asString bool) {
	entry := fields{"name": writer.Escape(strings.ReplaceAll(given.Name, ",", `\,`))}
	if asString {
		entry["type"] = "string"
	}
	s := b.scrubber
	s.step += "_" + given.Name
	s.source = b.source.ofSetEntry(given.Name)
	switch {
	case given.Value != "":
		entry["value"] = s.text(unescape(given.Value), "value")
	case given.File != "":
		entry["value"] = b.fromFile(settings.Anchored(b.state.dir(), given.File), s.step)
	case len(given.Values) > 0:
		for _, item := range given.Values {
			writer.Add(entry, "value", s.text(unescape(item), "values"))
		}
		writer.Add(to, "setList", entry)
		return
	default:
		return // helmfile passes over it too.
	}
	if !b.amendList(to, entry) {
		writer.Add(to, "set", entry)
	}
}

// amendList reports whether it has put an entry into an earlier list. A bootstrap file applies setList after set, so
// the list would otherwise win.
func (b *builder) amendList(to, entry fields) bool {
	name := textOf(entry["name"])
	lists, _ := to["setList"].([]any)
	lists = slices.DeleteFunc(lists, func(list any) bool { return writer.IsWithin(textOf(list.(fields)["name"]), name) })
	if to["setList"] = lists; len(lists) == 0 {
		delete(to, "setList")
	}
	for _, item := range slices.Backward(lists) {
		list, _ := item.(fields)
		items, _ := list["value"].([]any)
		if !writer.IsWithin(name, textOf(list["name"])) {
			continue
		}
		for i := range len(items) + 1 {
			if name == fmt.Sprintf("%s[%d]", list["name"], i) && list["type"] == entry["type"] {
				list["value"] = slices.Replace(items, i, min(i+1, len(items)), entry["value"])
				return true
			}
		}
		b.note(b.placeOf("set"), "%s of %s changes the list %s, which is set after it here: give the whole list once",
			name, b.Name, list["name"])
		break
	}
	return false
}

// ofSetEntry narrows the lines to those that follow a name, since all entries of set have the same keys.
func (s *source) ofSetEntry(name string) *source {
	narrowed := &source{text: s.text, templates: s.templates, read: s.read}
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

package helmfile

import (
	"regexp"
	"slices"
	"strings"
)

// use is an input in one of its forms.
type use struct {
	input
	form
}

// isNamedIn reports whether an action names an input in full.
func (in input) isNamedIn(action string) bool {
	action = strings.ReplaceAll(action, `" "`, ".") // as index takes a path
	return regexp.MustCompile(`(Values\.|")`+regexp.QuoteMeta(in.path)+`[^\w.-]`).MatchString(action) ||
		in.path == in.file && strings.Contains(action, in.name)
}

// originOf tells which input, and which function of it, has given a text for the nth time in a value. Several may give
// the same today, and differ once a secret is changed. So the template decides, and a note says where it cannot.
func (s scrubber) originOf(found use, nth int, keys []string) use {
	lines, candidates := s.source.linesOf(keys), s.usesThatGive(found.text)
	var named []use
	var lost []string
	for _, action := range printedBy(lines) {
		if u, others, ok := useIn(action, candidates); ok {
			named, lost = append(named, u), append(lost, others...)
		}
	}
	if len(named) == 0 {
		named = slices.DeleteFunc(candidates, func(u use) bool { return u.function != found.function })
		lost = slices.DeleteFunc(changesIn(strings.Join(printedBy(lines), " ")), func(name string) bool {
			return !found.isSecret || carried(name) == "" || carried(name) == found.function
		})
	} else if len(lines) == 1 {
		named = named[min(nth, len(named)-1):][:1]
	}
	chosen := append(named, found)[0]
	place, what := s.placeOfKeys(keys), strings.Join(keys, ".")+" of "+s.step
	if i := slices.IndexFunc(named, func(u use) bool {
		return u.path != chosen.path || u.function != chosen.function
	}); i >= 0 {
		s.note(place, "%s is taken from %s, but %s gives the same now: check which of them it is", what,
			chosen.describe(), named[i].describe())
	}
	if len(lost) > 0 {
		s.note(place, "%s is taken from %s without %s, which changes nothing now: add it if a new value needs it", what,
			chosen.path, strings.Join(slices.Compact(lost), " and "))
	}
	s.markFollowed(chosen.input, lines)
	return chosen
}

func (u use) describe() string {
	if u.function == "" {
		return u.path
	}
	return u.function + " of " + u.path
}

// usesThatGive leaves out the secrets of other helmfiles if this one has such a secret itself.
func (s scrubber) usesThatGive(text string) (uses []use) {
	for _, in := range s.inputs {
		for _, f := range formsOf(in.value) {
			if f.text == text && in.value != "" {
				uses = append(uses, use{in, f})
			}
		}
	}
	if slices.ContainsFunc(uses, func(u use) bool { return u.state != nil && u.state == s.owner }) {
		uses = slices.DeleteFunc(uses, func(u use) bool { return u.state != nil && u.state != s.owner })
	}
	return uses
}

// useIn returns the candidate that an action names, and the action's functions that it does not account for.
func useIn(action string, candidates []use) (found use, others []string, ok bool) {
	changes := changesIn(action)
	for _, u := range candidates {
		rest := slices.DeleteFunc(slices.Clone(changes), func(name string) bool {
			return u.function != "" && carried(name) == u.function || name == "trim" && u.isTrimmed
		})
		isCalled := u.function == "" || len(rest) < len(changes)
		if u.isNamedIn(action) && isCalled && (!ok || len(rest) < len(others)) {
			found, others, ok = u, rest, true
		}
	}
	return found, others, ok
}

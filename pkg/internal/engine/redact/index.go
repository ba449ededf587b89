package redact

import (
	"slices"
	"strings"

	ahocorasick "github.com/petar-dambovaliev/aho-corasick"
)

const (
	// shortestAnchor keeps the automata small. They take about a hundred bytes for each byte of their patterns.
	shortestAnchor = 8
	// shortestCondensed is what must be left of a spelling without its white space.
	shortestCondensed = 4
)

// index finds many texts in one pass over another. It passes over white space and
// escapes in both, since folding, indenting and quoting, to any depth, change no more than that.
//
// Of each text it searches only for an anchor: as much of its end as no earlier text has taken.
type index struct {
	// levels holds the highest level at which each condensed text was added.
	levels map[string]level
	// texts holds the condensed texts of each anchor.
	texts map[string][]string
	// An automaton cannot be added to. So fresh anchors get their own, which takes
	// in the others up to twice its size. That leaves a logarithmic number of them.
	fresh    []string
	automata []automaton
}

type automaton struct {
	ahocorasick.AhoCorasick
	anchors []string
}

// match is a stretch of the searched text, and the condensed text that is there.
type match struct {
	start, end int
	text       string
	level      level
}

func (x *index) add(spelling string, at level) {
	text := condense(spelling, nil)
	if len(spelling) < shortest || len(text) < shortestCondensed {
		return
	}
	if x.levels == nil {
		x.levels, x.texts = map[string]level{}, map[string][]string{}
	}
	known := x.levels[text]
	if x.levels[text] = max(known, at); known > 0 {
		return
	}
	anchor := text
	for length := shortestAnchor; length < len(text); length *= 2 {
		if end := text[len(text)-length:]; x.texts[end] == nil {
			anchor = end
			break
		}
	}
	if x.texts[anchor] == nil {
		x.fresh = append(x.fresh, anchor)
	}
	x.texts[anchor] = append(x.texts[anchor], text)
}

func (x *index) addAll(spellings []string, at level) {
	for _, spelling := range spellings {
		x.add(spelling, at)
	}
}

func (x *index) build() {
	anchors := x.fresh
	for last := len(x.automata) - 1; last >= 0 && len(x.automata[last].anchors) <= 2*len(anchors); last-- {
		anchors, x.automata = slices.Concat(x.automata[last].anchors, anchors), x.automata[:last]
	}
	builder := ahocorasick.NewAhoCorasickBuilder(ahocorasick.Opts{MatchKind: ahocorasick.StandardMatch})
	x.automata, x.fresh = append(x.automata, automaton{builder.Build(anchors), anchors}), nil
}

func (x *index) find(original string) (matches []match) {
	if len(original) < shortestCondensed || len(x.texts) == 0 {
		return nil
	}
	if len(x.fresh) > 0 {
		x.build()
	}
	text := condense(original, nil)
	for _, machine := range x.automata {
		hits := machine.IterOverlapping(text)
		for hit := hits.Next(); hit != nil; hit = hits.Next() {
			for _, wanted := range x.texts[machine.anchors[hit.Pattern()]] {
				if strings.HasSuffix(text[:hit.End()], wanted) {
					matches = append(matches,
						match{start: hit.End() - len(wanted), end: hit.End(), text: wanted, level: x.levels[wanted]})
				}
			}
		}
	}
	if len(matches) > 0 {
		places := make([]int, 0, len(text))
		condense(original, func(at int) { places = append(places, at) })
		for i, found := range matches {
			matches[i].start, matches[i].end = places[found.start], places[found.end-1]+1
		}
	}
	return matches
}

// condense drops white space, backslashes and the escapes of white space. Of a run of quotes, which is how YAML
// and shells escape one, it leaves a single quote. kept, if set, is told where each of the other bytes was.
func condense(text string, kept func(at int)) string {
	condensed := make([]byte, 0, len(text))
	for i := range len(text) {
		character := text[i]
		if character == '"' {
			character = '\''
		}
		switch {
		case character == ' ', character == '\t', character == '\n', character == '\r', character == '\\':
		case i > 0 && text[i-1] == '\\' && (character == 't' || character == 'n' || character == 'r'):
		case character == '\'' && len(condensed) > 0 && condensed[len(condensed)-1] == '\'':
		default:
			if condensed = append(condensed, character); kept != nil {
				kept(i)
			}
		}
	}
	return string(condensed)
}

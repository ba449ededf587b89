package ui

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// rank is the order in which the pieces of a comment get room.
type rank int

const (
	essential rank = iota
	important
	useful
	stepSection
	objectLine
	diffOfChange
	diffOfNew
)

// comment is Markdown in pieces, of which the less important are left out if it is too long.
type comment struct{ top, all []*piece }

type piece struct {
	rank rank
	// what is the noun by which it is counted if it is left out.
	what string
	// text and end stand around its children. instead stands in its place if it is left out.
	text, end, instead string
	parent             *piece
	children           []*piece
	fits               bool
}

// add appends a piece, whose rank must not come before its parent's.
func (c *comment) add(parent *piece, rank rank, what, text string) *piece {
	added := &piece{rank: rank, what: what, text: text, parent: parent}
	if c.all = append(c.all, added); parent == nil {
		c.top = append(c.top, added)
	} else {
		parent.children = append(parent.children, added)
	}
	return added
}

// within returns as much of the comment as fits in so many bytes, and says below its heading what it has left out.
func (c *comment) within(limit int) string {
	const roomForNotice = 400
	left := c.fit(limit)
	if len(left) > 0 {
		left = c.fit(limit - roomForNotice)
		var counts []string
		for _, what := range slices.Sorted(maps.Keys(left)) {
			counts = append(counts, Count(left[what], what))
		}
		c.top[0].end = "> **Left out to fit a comment:** " + strings.Join(counts, ", ") +
			". The command has printed the whole plan to stderr.\n\n"
	}
	var text strings.Builder
	writePieces(&text, c.top)
	return strings.TrimRight(text.String(), "\n") + "\n"
}

// fit chooses the pieces, and counts the others. Short diffs come first, so that one huge one does not cost all.
func (c *comment) fit(room int) (left map[string]int) {
	left = map[string]int{}
	for _, one := range slices.SortedStableFunc(slices.Values(c.all), func(a, b *piece) int {
		if a.rank == b.rank && a.instead != "" {
			return cmp.Compare(len(a.text), len(b.text))
		}
		return cmp.Compare(a.rank, b.rank)
	}) {
		size := len(one.text) + len(one.end) - len(one.instead)
		for _, child := range one.children {
			size += len(child.instead)
		}
		if one.fits = (one.parent == nil || one.parent.fits) && size <= room; one.fits {
			room -= size
		} else {
			left[one.what]++
		}
	}
	return left
}

func writePieces(text *strings.Builder, pieces []*piece) {
	for _, one := range pieces {
		if !one.fits {
			text.WriteString(one.instead)
			continue
		}
		text.WriteString(one.text)
		writePieces(text, one.children)
		text.WriteString(one.end)
	}
}

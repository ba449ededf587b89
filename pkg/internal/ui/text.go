package ui

import (
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// SGR codes of the few styles in use.
const (
	bold   = "1"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

// palette colours text, or leaves it alone.
type palette bool

func paletteFor(stream io.Writer) palette {
	return palette(IsTerminal(stream) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb")
}

func (p palette) paint(style, text string) string {
	if !p || text == "" || style == "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// IsTerminal reports whether a person is at the other end of a reader or writer.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Width returns how many columns a terminal has, up to a limit that also holds for any other stream.
func Width(stream io.Writer, limit int) int {
	if file, ok := stream.(*os.File); ok {
		if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
			return min(width, limit)
		}
	}
	return limit
}

// Plain spells out the control characters in text from a cluster, a chart or a
// log, so that it cannot drive the terminal.
func Plain(text string) string {
	var plain strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			plain.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			plain.WriteRune(r)
		}
	}
	return plain.String()
}

// indent starts every line of text with prefix, and ends the last.
func indent(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+prefix) + "\n"
}

// hanging indents every line of text but the first.
func hanging(text string) string { return strings.TrimPrefix(indent("  ", text), "  ") }

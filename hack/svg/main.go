// Command svg draws a terminal's screen, read from stdin as `tmux capture-pane -e` prints it.
package main

import (
	"fmt"
	"html"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"
)

const (
	cellWidth  = 8.4
	lineHeight = 18
	margin     = 16
)

func main() {
	screen, err := io.ReadAll(os.Stdin)
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	fmt.Print(draw(string(screen)))
}

func draw(screen string) string {
	var body strings.Builder
	var current style
	var columns int
	lines := strings.Split(strings.TrimRight(screen, "\n"), "\n")
	runs := regexp.MustCompile("\x1b\\[([0-9;]*)m|[^\x1b]+")
	for row, line := range lines {
		var column int
		for _, run := range runs.FindAllStringSubmatch(line, -1) {
			if run[0][0] == '\x1b' {
				current.apply(run[1])
				continue
			}
			// Each run is placed and sized, so that the columns line up in any font.
			length := utf8.RuneCountInString(run[0])
			fmt.Fprintf(&body, "<text x=\"%.1f\" y=\"%d\" textLength=\"%.1f\"%s>%s</text>\n", margin+float64(column)*cellWidth,
				margin+lineHeight*row+13, float64(length)*cellWidth, current,
				html.EscapeString(strings.ReplaceAll(run[0], " ", "\u00a0")))
			column += length
		}
		columns = max(columns, column)
	}
	return fmt.Sprintf(
		`<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d" `+
			`font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14" fill="#d4d8de">
<rect width="100%%" height="100%%" rx="8" fill="#171b22"/>
%s</svg>
`,
		2*margin+float64(columns)*cellWidth,
		2*margin+lineHeight*len(lines),
		&body,
	)
}

// style is what the escape codes so far have set.
type style struct {
	bold   bool
	colour string
}

func (s *style) apply(codes string) {
	colours := map[string]string{
		"31": "#f27a72",
		"32": "#6fd085",
		"33": "#e3bd5d",
		"36": "#63c7d6",
		"39": "",
		"90": "#838c99",
	}
	for code := range strings.SplitSeq(codes, ";") {
		switch colour, known := colours[code]; {
		case code == "" || code == "0":
			*s = style{}
		case code == "1":
			s.bold = true
		case known:
			s.colour = colour
		}
	}
}

func (s style) String() (attributes string) {
	if s.bold {
		attributes = ` font-weight="bold"`
	}
	if s.colour != "" {
		attributes += ` fill="` + s.colour + `"`
	}
	return attributes
}

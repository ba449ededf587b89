package ui

import (
	"strings"
	"unicode/utf8"
)

// cell is one line of text in a table, and its style.
type cell struct{ text, style string }

// formatGrid aligns rows as kubectl does. A tabwriter would count the colours' codes as text.
func formatGrid(colours palette, heads []string, rows [][]cell) string {
	all := [][]cell{nil}
	for _, head := range heads {
		all[0] = append(all[0], cell{text: head})
	}
	all = append(all, rows...)
	widths := make([]int, len(heads))
	for _, row := range all {
		for i := range row {
			row[i].text = oneLine(row[i].text)
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i].text))
		}
	}
	var text strings.Builder
	for _, row := range all {
		var line string
		for i, one := range row {
			line += colours.paint(one.style, one.text) + strings.Repeat(" ", widths[i]+3-utf8.RuneCountInString(one.text))
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return text.String()
}

func oneLine(text string) string { return strings.Join(strings.Fields(Plain(text)), " ") }

package architecture

import (
	"go/ast"
	"go/token"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTroubleshootingQuotesMessagesThatExist(t *testing.T) {
	// Joined, since a long message is split over several literals.
	var messages strings.Builder
	for _, file := range sources(t) {
		if file.isTest || !matches("pkg/...", file.pkg) {
			continue
		}
		for node := range ast.Preorder(file.File) {
			if literal, is := node.(*ast.BasicLit); is && literal.Kind == token.STRING {
				text, _ := strconv.Unquote(literal.Value)
				messages.WriteString(text)
			}
		}
	}
	page, err := os.ReadFile("../../docs/troubleshooting.md")
	require.NoError(t, err)
	headings := regexp.MustCompile("(?m)^### `(.*)`$").FindAllStringSubmatch(string(page), -1)
	require.Len(t, headings, strings.Count(string(page), "\n### "))
	for _, heading := range headings {
		assert.True(t, strings.Contains(messages.String(), heading[1]), "no message has %q", heading[1])
	}
}

package cmd

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/shlex"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	texts := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		texts[path] = string(text)
	}
	return texts
}

func codeBlocks(page, languages string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?ms)^```(?:"+languages+")\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// checkCommandLines parses each use of the plugin in a script, and returns how many there were.
func checkCommandLines(t *testing.T, script string) int {
	t.Helper()
	uses := regexp.MustCompile(`(?m)^[^#\n]*?(?:kubectl|helm) bootstrap ([^|>\n]*)`).FindAllStringSubmatch(strings.ReplaceAll(script, "\\\n", ""), -1)
	for _, use := range uses {
		words, err := shlex.Split(use[1])
		require.NoError(t, err, use[0])
		root := newApp(Program{}).rootCommand()
		root.InitDefaultCompletionCmd()
		cmd, rest, err := root.Find(words)
		require.NoError(t, err, use[0])
		require.NoError(t, cmd.ParseFlags(rest), use[0])
		assert.NoError(t, cmd.ValidateArgs(cmd.Flags().Args()), use[0])
	}
	return len(uses)
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	for _, cmd := range everyCommand(newApp(Program{}).rootCommand()) {
		assert.NotZero(t, checkCommandLines(t, cmd.Example), cmd.CommandPath())
	}
}

func TestExamplesInTheDocsParse(t *testing.T) {
	var commands, files int
	for path, page := range pages(t) {
		for _, block := range codeBlocks(page, "sh|console") {
			commands += checkCommandLines(t, block)
		}
		for _, block := range codeBlocks(page, "yaml") {
			if strings.HasPrefix(block, "apiVersion: bootstrap/v1") {
				_, err := spec.Read(path, strings.NewReader(block))
				assert.NoError(t, err)
				files++
			}
		}
	}
	for _, path := range []string{"../../examples/bootstrap.yaml", "../../examples/platform/bootstrap.yaml"} {
		_, err := spec.ReadFile(path)
		assert.NoError(t, err)
	}
	assert.NotZero(t, commands*files)
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	for path, page := range pages(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)(?:#[^)]*)?\)`).FindAllStringSubmatch(page, -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(path), link[1]))
			assert.NoError(t, err, path)
		}
	}
}

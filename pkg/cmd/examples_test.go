package cmd

import (
	"cmp"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/shlex"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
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
		texts[filepath.Clean(path)] = string(text)
	}
	return texts
}

// checkCommandLines parses each use of the plugin in a script, and returns how many there were.
func checkCommandLines(t *testing.T, script string) int {
	t.Helper()
	uses := regexp.MustCompile(
		`(?m)^[^#\n]*?(?:kubectl|helm) bootstrap ([^|>\n]*)`,
	).FindAllStringSubmatch(strings.ReplaceAll(script, "\\\n", ""), -1)
	for _, use := range uses {
		words, err := shlex.Split(use[1])
		require.NoError(t, err, use[0])
		root := newApp(Program{}).rootCommand()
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

// checkScript checks a script's syntax, its uses of the plugin, and that the targets and scripts that it names exist.
func checkScript(t *testing.T, script string) {
	t.Helper()
	complaint, err := exec.Command("bash", "-n", "-c", script).CombinedOutput()
	require.NoError(t, err, "%s", complaint)
	checkCommandLines(t, script)

	makefile, err := os.ReadFile("../../Makefile")
	require.NoError(t, err)
	for _, use := range regexp.MustCompile(`(?m)^(?:\w+=\S* )*(?:make `+
		`([a-z][\w-]*)|((?:hack|\.ci)/[\w/-]+))`).FindAllStringSubmatch(script, -1) {
		if target := use[1]; target != "" {
			assert.True(t, strings.Contains(string(makefile), "\n"+target+":"), "the Makefile has no target %s", target)
		} else {
			assert.FileExists(t, filepath.Join("../..", use[2]))
		}
	}
}

// checkYAML reads a bootstrap file, which may be shown without its head, and parses any other YAML.
func checkYAML(t *testing.T, text string) {
	t.Helper()
	var fields map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(text), &fields))
	if fields["steps"] == nil || fields["kind"] == report.Kind {
		return
	}
	if fields["kind"] == nil {
		text = "apiVersion: bootstrap/v1\nkind: Bootstrap\nname: example\n" + text
	}
	_, err := spec.Read("the example", strings.NewReader(text))
	assert.NoError(t, err)
}

func checkExample(t *testing.T, language, text string) {
	t.Helper()
	switch language {
	case "", "text": // output, or a diagram
	case "sh":
		checkScript(t, text)
	case "console":
		for _, typed := range regexp.MustCompile(`(?m)^\$ ((?:.*\\\n)*.*)`).FindAllStringSubmatch(text, -1) {
			checkScript(t, typed[1])
		}
	case "yaml", "json":
		checkYAML(t, text)
	case "go":
		_, err := format.Source([]byte(text))
		assert.NoError(t, err)
	case "hcl":
		_, faults := hclsyntax.ParseConfig([]byte(text), "the example", hcl.InitialPos)
		assert.Empty(t, faults)
	default:
		t.Errorf("nothing checks examples in %q", language)
	}
}

func TestExamplesInTheDocsParse(t *testing.T) {
	for path, page := range pages(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			blocks := regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$").FindAllStringSubmatch(page, -1)
			assert.Len(t, blocks, strings.Count(page, "```")/2, "blocks that were found")
			for _, block := range blocks {
				checkExample(t, block[1], block[2])
			}
		})
	}
}

func TestExampleFilesAreValid(t *testing.T) {
	for _, path := range []string{"../../examples/bootstrap.yaml", "../../examples/platform/bootstrap.yaml"} {
		file, err := spec.ReadFile(path)
		require.NoError(t, err)
		for name := range file.Environments {
			_, err := load.Open(t.Context(), file, load.Options{Environment: name}, &redact.Redactor{})
			assert.NoError(t, err)
		}
	}
}

// anchors returns what GitHub makes of a page's headings.
func anchors(page string) (all []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		all = append(all, strings.ReplaceAll(words, " ", "-"))
	}
	return all
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	all := pages(t)
	for path, page := range all {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(page, -1) {
			target := filepath.Join(filepath.Dir(path), cmp.Or(link[1], filepath.Base(path)))
			_, err := os.Stat(target)
			assert.NoError(t, err, path)
			if text, isPage := all[target]; isPage && link[2] != "" {
				assert.Contains(t, anchors(text), link[2], path)
			}
		}
	}
}

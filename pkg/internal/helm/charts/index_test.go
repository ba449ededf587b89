package charts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/mutate"
)

func TestEveryLayoutOfAnIndexReads(t *testing.T) {
	const block = "apiVersion: v1\nentries:\n  db:\n  - version: 2.0.0\n  web:\n  - version: 1.10\n    urls:\n" +
		"    - web.tgz\n  zoo: []\ngenerated: now\n"
	const web = "[{version: '1.10', urls: [web.tgz]}]"
	for name, test := range map[string]struct {
		text string
		cut  bool
	}{
		"as Helm writes it": {block, true},
		"CRLF and a BOM":    {"\ufeff" + strings.ReplaceAll(block, "\n", "\r\n"), true},
		"indented, commented": {"---\napiVersion: v1\nentries:\n# all\n\n    \"web\": # ours\n      -\n" +
			"        version: '1.10'\n# note\n        urls: [web.tgz]", true},
		"JSON": {`{"apiVersion":"v1","entries":{"web":[{"version":"1.10","urls":["web.tgz"]}]}}`, true},
		"a name in a block": {"apiVersion: v1\nentries:\n  db:\n  - description: |\n      web:\n" +
			"      - version: 9\n  web: " + web, true},
		"an alias":        {"apiVersion: v1\nentries:\n  db: &db " + web + "\n  web: *db\n  zoo: []\n", true},
		"flow style":      {"{apiVersion: v1, entries: {web: " + web + "}}", false},
		"a merge key":     {"apiVersion: v1\nx: &x\n  web: " + web + "\nentries:\n  db: []\n  <<: *x\n", false},
		"an explicit key": {"apiVersion: v1\nentries:\n  db: []\n  ? web\n  : " + web, false},
		"an escaped key":  {"apiVersion: v1\nentries:\n  db: []\n  \"w\\x65b\": " + web, false},
		"a name in quotes": {"apiVersion: v1\nentries:\n  db:\n  - description: 'see\n  web: []\n    there'\n  web: " +
			web, false},
		"a top key in quotes": {
			"apiVersion: v1\nentries:\n  db:\n  - description: 'see\ngenerated: there'\n  web: " + web,
			false,
		},
		"an indented document": {"  apiVersion: v1\n  entries:\n    web: " + web, false},
	} {
		t.Run(name, func(t *testing.T) {
			idx := newIndex([]byte(test.text))
			entries, err := idx.entries("web")
			require.NoError(t, err)
			assert.Equal(t, []entry{{Version: "1.10", URLs: []string{"web.tgz"}}}, entries)
			assert.Equal(t, test.cut, idx.cut != nil, "read without parsing the whole")
		})
	}
}

func TestWhatIsNoIndexIsRefused(t *testing.T) {
	for _, text := range []string{"", "<html>Sign in</html>", "{}", "entries: [", "\x00\x01"} {
		_, err := newIndex([]byte(text)).entries("web")
		assert.ErrorContains(t, err, "not a chart repository's index", "%q", text)
	}
}

func TestChooseVersion(t *testing.T) {
	available := []string{"1.2.0", "v1.10.0", "2.0.0-rc.1", "nightly", "1.9.0+build"}
	for wanted, want := range map[string]string{
		"": "v1.10.0", ">0.0.0-0": "2.0.0-rc.1", "1.10.0": "v1.10.0", "~1.2": "1.2.0", "nightly": "nightly",
		"1.9.0": "1.9.0+build",
	} {
		got, err := chooseVersion(t.Context(), available, wanted)
		require.NoError(t, err)
		assert.Equal(t, want, got, wanted)
	}
	_, err := chooseVersion(t.Context(), available, "3")
	require.EqualError(t, err, `no version matches "3"; available: 2.0.0-rc.1, v1.10.0, 1.9.0+build, 1.2.0`)
	_, err = chooseVersion(t.Context(), []string{"1.0.0-rc.1"}, "")
	require.ErrorContains(t, err, "devel: true")
}

func BenchmarkIndex(b *testing.B) {
	text := []byte("apiVersion: v1\nentries:\n")
	for chart := range 100 {
		text = fmt.Appendf(text, "  chart%d:\n", chart)
		for version := range 200 {
			text = fmt.Appendf(text, "  - version: 1.%d.0\n    keywords:\n%s    urls:\n    - chart.tgz\n", version,
				strings.Repeat("    - a-rather-usual-word\n", 18))
		}
	}
	b.Run("cut", func(b *testing.B) {
		for b.Loop() {
			_, err := newIndex(text).entries("chart50")
			require.NoError(b, err)
		}
	})
	b.Run("parsed", func(b *testing.B) {
		for b.Loop() {
			parsed, err := parseYAML(text)
			require.NoError(b, err)
			_, err = parsed.entries("chart50")
			require.NoError(b, err)
		}
	})
}

// Wherever the parser can read an index, cutting it must give the same.
func FuzzCutAgreesWithTheParser(f *testing.F) {
	mutate.Seed(f,
		"apiVersion: v1\nentries:\n  db:\n  - version: 2.0.0\n    description: |\n      web:\n      - version: 9\n"+
			"  \"web\": # ours\n  - version: 1.10\n    description: 'a b'\n    urls:\n    - web.tgz\n  zoo: []\n"+
			"generated: now\n")
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := parseYAML([]byte(text))
		if err != nil {
			return
		}
		for name, decode := range parsed {
			if want, err := decode(); err == nil {
				got, err := newIndex([]byte(text)).entries(name)
				require.NoError(t, err)
				require.Equal(t, want, got)
			}
		}
	})
}

package helmfile

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const oneRelease = "releases:\n- name: a\n  chart: r/c\n  namespace: default\n"

func builtRelease(rest string) map[string]string {
	return map[string]string{"dev": "releases: [{name: a, chart: r/c, namespace: default, " + rest + "}]"}
}

func TestWhatHoldsOnlyForTodaysValueIsNamed(t *testing.T) {
	t.Setenv("GIT_SHA", "abcdef012")
	t.Setenv("A_PASS", "canary1")
	t.Setenv("B_PASS", "canary1")
	t.Setenv("PIN", "837")
	const frozen = "the file reads GIT_SHA, but not for this line"
	for _, c := range []struct{ lines, rendered, want string }{
		{`v: {{ env "GIT_SHA" | default "none" | quote }}`, "v: abcdef012", ""},
		{`v: {{ env "GIT_SHA" | trunc 3 }}`, "v: abc", ":7: " + frozen},
		{"{{ if env \"GIT_SHA\" }}\n    v: 1\n{{ end }}", "v: 1", ":7: " + frozen},
		{`{{ env "GIT_SHA" }}: 1`, "abcdef012: 1", ":7: " + frozen},
		{`v: {{ env "B_PASS" | lower }}`, "v: canary1", ":7: v of a is taken from B_PASS without lower"},
		{`v: {{ env (print "B_" "PASS") }}`, "v: canary1", ":7: v of a is taken from A_PASS, but B_PASS gives the same"},
		{`v: {{ add (env "PIN") 1 }}`, "v: 838", ":7: v of a may hold a secret"},
		{`v: pg://u:canary2@h`, `v: "pg://u:canary2@h"`, ":7: v of a may hold a secret"},
	} {
		_, all := converted(t, oneRelease+"  values:\n  - full: {{ env \"GIT_SHA\" }}\n    "+c.lines,
			builtRelease("values: [{full: abcdef012, "+c.rendered+"}]"))
		assert.Equal(t, c.want != "", strings.Contains(all, "helmfile.yaml.gotmpl:"), c.lines)
		assert.Contains(t, all, c.want, c.lines)
		assert.NotRegexp(t, "canary|: 838", all, c.lines)
	}
}

func TestAPatchThatMergesAListHasItsItemsFirst(t *testing.T) {
	for pod, want := range map[string]bool{
		"{initContainers: [{name: a}]}":                       true,
		"{tolerations: [{key: a}], nodeSelector: {zone: a1}}": false,
	} {
		_, all := converted(t, oneRelease+"  strategicMergePatches: []", builtRelease(
			"strategicMergePatches: [{apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: "+pod+"}}}]"))
		assert.Equal(t, want, strings.Contains(all, "itemsFirst: true"), all)
	}
}

func TestASetThatAListWouldOverwriteIsNamed(t *testing.T) {
	_, all := converted(t, oneRelease+"  set: []",
		builtRelease(`set: [{name: l, values: [a]}], setString: [{name: "l[0]", value: "1"}]`))
	assert.Contains(t, all, ":5: l[0] of a changes the list l")
}

func TestWithoutTheOtherParserADoubtIsSettledByItsLineOrNamed(t *testing.T) {
	template := &source{}
	template.addLines("v.gotmpl", "a: yes\nb: 'no'\nc: {{ .Values.c | quote }}\nd: 2024-01-02\ne: {{ .Values.e }}")
	s := scrubber{target: &target{converter: &converter{}}, source: template, step: "web"}
	assert.Equal(t, fields{"a": true, "b": "no", "c": "on", "d": "2024-01-02", "e": "off"},
		s.asHelmReads(fields{"a": "yes", "b": "no", "c": "on", "d": "2024-01-02T00:00:00Z", "e": "off"}, nil, nil))
	if assert.Len(t, s.notes, 1) {
		assert.Contains(t, s.notes[0], "v.gotmpl:5: e of web is written as text")
	}
}

func TestTheFilesOfAFolderKeepTheirOrderHoweverTheyArePrinted(t *testing.T) {
	dir := t.TempDir()
	a, b := &state{source: filepath.Join(dir, "a.yaml")}, &state{source: filepath.Join(dir, "b.yaml")}
	root := &state{source: filepath.Join(filepath.Dir(dir), "helmfile.yaml"), Helmfiles: []nested{{Path: dir}}}
	assert.Equal(t, []*state{a, b}, runner{path: dir}.inOrder([]*state{b, a}))
	assert.Equal(t, []*state{a, b, root}, runner{path: root.source}.inOrder([]*state{b, a, root}))
}

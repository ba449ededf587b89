package unused

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
)

// files is a chart. Its Chart.yaml needs only what follows the name and the version.
type files map[string]string

func chartOf(defaults, template string) files {
	return files{"values.yaml": defaults, "templates/all.yaml": template}
}

func (f files) with(name, text string) files {
	f = maps.Clone(f)
	f[name] = text
	return f
}

// needing adds a subchart, and further fields of its entry among the dependencies.
func (f files) needing(subchart files, fields string) files {
	f = f.with("Chart.yaml", "dependencies: [{name: db, version: 1.0.0, "+fields+"}]")
	for name, text := range subchart {
		f["charts/db/"+name] = text
	}
	f["charts/db/Chart.yaml"] = "apiVersion: v2\nname: db\nversion: 1.0.0\n" + subchart["Chart.yaml"]
	return f
}

func (f files) rendered(t *testing.T, version helm.Version, given string) Release {
	t.Helper()
	var list []*helm.File
	for name, text := range f.with("Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\n"+f["Chart.yaml"]) {
		list = append(list, &helm.File{Name: name, Data: []byte(text)})
	}
	release := Release{Version: version, Load: func() (*helm.Chart, error) { return version.Load(list) }}
	require.NoError(t, yaml.Unmarshal([]byte(given), &release.Options.Values))
	whole, err := release.Load()
	require.NoError(t, err)
	release.Chart, err = version.EnableDependencies(whole, values.Copy(release.Options.Values))
	require.NoError(t, err)
	output, err := version.RenderTemplates(release.Chart, release.Options)
	require.NoError(t, err)
	release.Manifest = strings.Join(slices.Collect(maps.Values(output)), "\n")
	return release
}

// find describes each value by its path, what it nearly is, and its past.
func find(t *testing.T, release Release) (found []string, _ Result) {
	t.Helper()
	before := values.Copy(release.Options.Values)
	result, err := Find(t.Context(), release)
	require.NoError(t, err)
	assert.Equal(t, before, values.Copy(release.Options.Values))
	for _, value := range result.Values {
		past := map[Past]string{HadEffect: "(had effect)", WasInDefaults: "(was in defaults)"}[value.Past]
		found = append(found, strings.TrimSpace(strings.Join(value.Path, ".")+" "+value.Nearest+past))
	}
	return found, result
}

// computed reads a key in a way that only a rendering shows.
func computed(name string) string {
	return fmt.Sprintf("(get .Values (print `%s` `%s`))", name[:1], name[1:])
}

func TestFind(t *testing.T) {
	web := chartOf("controller: {replicaCount: 1}", "replicas: {{ .Values.controller.replicaCount }}")
	db := chartOf("{port: 1, global: {zone: a}, exports: {shared: {user: a}}}", "port: {{ .Values.port }}")
	ingress := chartOf("ingress: {enabled: false, labels: {a: b}}", `{{ if .Values.ingress.enabled }}
{{ .Values.ingress.class }} {{ toYaml .Values.ingress.labels }}{{ end }}`)
	for name, test := range map[string]struct {
		chart files
		given string
		want  []string
	}{
		"the topmost key, once": {web, "controler: {a: 1, b: 2}", []string{"controler controller"}},
		"a nested typo": {
			web, "controller: {replicaCont: 2, other: null}",
			[]string{"controller.other", "controller.replicaCont replicaCount"},
		},
		"no defaults at all":      {files{"templates/a.yaml": "a: b"}, "a: 1", []string{"a"}},
		"declared and never read": {chartOf("a: 1", ""), "a: 2", nil},
		"under an empty default":  {chartOf("{a: {}, b: null}", ""), "{a: {x: 1}, b: {x: 1}}", nil},
		"a typo under an empty default": {
			chartOf("auth: {}", "{{ .Values.auth.username }}"), "auth: {usernme: a, other: b}",
			[]string{"auth.usernme username"},
		},
		"passed on":            {chartOf("a: {b: 1}", "{{ toYaml .Values.a }}"), "a: {c: 1}", nil},
		"a key not known yet":  {web, "(known after db): 1", nil},
		"only in the notes":    {web.with("templates/NOTES.txt", "{{ "+computed("extra")+" }}"), "extra: a", nil},
		"tested for presence":  {chartOf("", "{{ hasKey .Values (print `ex` `tra`) }}"), "extra: false", nil},
		"tested for equality":  {chartOf("", "{{ eq (toString "+computed("mode")+") `a` }}"), "mode: a", nil},
		"what is assumed":      {chartOf("", "{{ "+computed("port")+" | default 80 }}"), "port: 80", nil},
		"required":             {chartOf("", "{{ $_ := required `no` "+computed("key")+" }}"), "key: a", nil},
		"through tpl, and off": {chartOf("host: a", ""), "{host: '{{ .Values.domain }}', domain: a}", nil},

		"named in a feature that is off": {ingress, "ingress: {class: a, labels: {c: d}}", nil},
		"a typo in its switch":           {ingress, "ingress: {enabeld: true}", []string{"ingress.enabeld enabled"}},
		"in a feature that is on":        {ingress, "ingress: {enabled: true, tls: a}", []string{"ingress.tls"}},
		"in a map that is not read": {
			chartOf("{create: false, labels: {a: b}}", "{{ if .Values.create }}{{ toYaml .Values.labels }}{{ end }}"),
			"labels: {team: d}", nil,
		},
		"named in two steps": {
			chartOf("a: {use: false}", "{{ with .Values.a }}{{ if .use }}{{ .extra }}{{ end }}{{ end }}"),
			"a: {extra: 1, other: 1}",
			[]string{"a.other"},
		},
		"named with index": {
			chartOf("", `{{ if false }}{{ index .Values "a.ini" }}{{ end }}`), "a.ini: 1", nil,
		},
		"named in a comment": {chartOf("", "{{/* .Values.old */}}"), "old: 1", []string{"old"}},
		"only in the schema": {
			web.with("values.schema.json", `{"allOf": [{"$ref": "#/$defs/a"}],
				"$defs": {"a": {"properties": {"extra": {}, "again": {"$ref": "#/$defs/a"}}}}}`),
			"{extra: 1, extar: 1}",
			[]string{"extar extra"},
		},

		"a subchart": {web.needing(db, ""), "db: {port: 2, prot: 2}", []string{"db.prot port"}},
		"an alias":   {web.needing(db, "alias: store"), "{store: {port: 2}, db: {port: 2}}", []string{"db"}},
		"a disabled subchart": {
			web.needing(db, "condition: 'use.db, db.wanted'"), "{use: {db: false}, db: {port: 2, prot: 2, other: 1}}",
			[]string{"db.prot port"},
		},
		"tags": {
			web.needing(db, "tags: [backend]"), "tags: {backend: true, backedn: true}", []string{"tags.backedn backend"},
		},
		"global": {
			web.needing(db, ""), "{global: {zone: b, other: b}, db: {global: {zone: c}}}", []string{"global.other"},
		},
		"imported from a disabled subchart": {
			web.needing(db, "condition: db.use, import-values: [shared, {child: exports, parent: from}]"),
			"{db: {use: false}, user: b, from: {shared: {user: b}}}", nil,
		},
		"named in a library": {
			web.needing(files{
				"Chart.yaml": "type: library", "templates/_a.tpl": `{{ define "a" }}{{ .Values.extra }}{{ end }}`,
			}, ""),
			"extra: 1", nil,
		},

		"a checksum of all values": {chartOf("", "sum: {{ toYaml .Values | sha256sum }}"), "extra: 1", []string{"extra"}},
		"random output and a clock": {
			chartOf("", "a: {{ randAlpha 9 }}\nb: {{ now.UnixNano }} {{ now.Unix }}\nc: {{ "+computed("used")+" }}"),
			"{extra: 1, used: 1}",
			[]string{"extra"},
		},
		"beside a random password in a Secret": {
			chartOf("", "data: {{ printf \"password: %s\\nuser: %v\" (randAlpha 9) "+computed("user")+" | b64enc }}"),
			"{extra: 1, user: a}",
			[]string{"extra"},
		},
	} {
		for _, version := range []helm.Version{helm.V3, helm.V4} {
			t.Run(fmt.Sprint(name, " with Helm ", version), func(t *testing.T) {
				found, _ := find(t, test.chart.rendered(t, version, test.given))
				assert.Equal(t, test.want, found)
			})
		}
	}
}

func TestUpgrades(t *testing.T) {
	old := chartOf("{host: a, tls: {}}", "{{ .Values.host }} {{ toYaml .Values.tls }}")
	library := files{"Chart.yaml": "type: library", "templates/_a.tpl": `{{ define "a" }}{{ . }}{{ end }}`}
	for name, test := range map[string]struct {
		old, next     files
		before, given string
		want          []string
	}{
		"a key that is dropped": {old, chartOf("", ""), "host: b", "host: b", []string{"host (had effect)"}},
		"still in the defaults": {old, chartOf("host: a", ""), "host: b", "host: b", []string{"host (had effect)"}},
		"behind a new switch": {
			old, chartOf("{host: a, use: false}", "{{ if .Values.use }}{{ .Values.host }}{{ end }}"),
			"host: example", "host: example",
			[]string{"host (had effect)"},
		},
		"no longer passed on": {
			old, chartOf("tls: {}", "{{ .Values.tls.secret }}"), "tls: {name: example}", "tls: {name: example}",
			[]string{"tls.name (had effect)"},
		},
		"read in another way": {old, chartOf("", "{{ "+computed("host")+" }}"), "host: b", "host: b", nil},
		"it never had one":    {old, chartOf("", ""), "other: b", "other: b", []string{"other"}},
		"switched off by the user": {
			chartOf("{host: a, use: true}", "{{ if .Values.use }}{{ .Values.host }}{{ end }}"),
			chartOf("{host: a, use: true}", "{{ if .Values.use }}new {{ .Values.host }}{{ end }}"),
			"host: example", "{host: example, use: false}", nil,
		},
		"with a library": {
			chartOf("", `{{ include "a" .Values.host }}`).needing(library, ""), chartOf("", "").needing(library, ""),
			"host: b", "host: b",
			[]string{"host (had effect)"},
		},
		"of a subchart": {
			old.needing(chartOf("port: 1", "{{ .Values.port }}"), ""), old.needing(chartOf("", ""), ""),
			"db: {port: 2}", "db: {port: 2}",
			[]string{"db.port (was in defaults)"},
		},
	} {
		for _, version := range []helm.Version{helm.V3, helm.V4} {
			t.Run(fmt.Sprint(name, " with Helm ", version), func(t *testing.T) {
				before, release := test.old.rendered(t, version, test.before), test.next.rendered(t, version, test.given)
				stored, err := json.Marshal(
					helm.Release{Chart: before.Chart, Config: before.Options.Values, Manifest: before.Manifest})
				require.NoError(t, err)
				require.NoError(t, json.Unmarshal(stored, &release.Earlier))
				found, _ := find(t, release)
				assert.Equal(t, test.want, found)
			})
		}
	}
}

func manyKeys(count int) string {
	var keys []string
	for i := range count {
		keys = append(keys, fmt.Sprintf("key%03d: %d", i, i))
	}
	return strings.Join(keys, ", ")
}

func TestCost(t *testing.T) {
	chart := chartOf("{replicas: 1, config: {a: b}, flags: {a: b}}",
		"{{ .Values.extra }} {{ toYaml .Values.config }} {{ range .Values.flags }}{{ . }}{{ end }}")
	for name, test := range map[string]struct {
		given                 string
		found, mostRenderings int
		isUndecided           bool
	}{
		"declared and named keys":    {given: "{replicas: 2, extra: 1}"},
		"one typo":                   {given: "replcas: 2", found: 1, mostRenderings: 3},
		"hundreds without an effect": {given: "{" + manyKeys(300) + "}", found: 300, mostRenderings: 4},
		"hundreds that are passed on": {
			given: "{replcas: 2, config: {" + manyKeys(300) + "}}", found: 1, mostRenderings: 4,
		},
		"hundreds that only one rendering each shows": {
			given: "{replcas: 2, flags: {" + manyKeys(300) + "}}", found: 1, mostRenderings: mostRenderings + 4,
			isUndecided: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			found, result := find(t, chart.rendered(t, helm.V3, test.given))
			assert.Len(t, found, test.found)
			assert.LessOrEqual(t, result.Renderings, test.mostRenderings)
			assert.Equal(t, test.isUndecided, result.Undecided > 0)
		})
	}
}

func TestDeclaredKeysNeedNoSecondLoad(t *testing.T) {
	release := chartOf("{a: {b: 1}, c: {}}", "").rendered(t, helm.V3, "{a: {b: 2}, c: {d: 1}}")
	release.Load = func() (*helm.Chart, error) { return nil, assert.AnError }
	_, err := Find(t.Context(), release)
	assert.NoError(t, err)
}

func TestWhatIsSure(t *testing.T) {
	chart := chartOf("a: {port: 1}", "{{ .Values.a.port }}{{ if false }}{{ toYaml .Values.a }}{{ end }}")
	found, result := find(t, chart.rendered(t, helm.V3, "{a: {other: 1, prot: 1}, other: 1}"))
	require.Equal(t, []string{"a.other", "a.prot port", "other"}, found)
	for i, want := range []bool{false, true, true} {
		assert.Equal(t, want, result.Values[i].IsSure, found[i])
	}
}

func TestAnInterruptIsNoAnswer(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Find(ctx, chartOf("", "").rendered(t, helm.V3, "a: 1"))
	assert.ErrorIs(t, err, context.Canceled)
}

package unused

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
)

// addNamed adds the keys that the templates of a chart and its subcharts name, whether a rendering reaches them or not.
// Values may be templates too, through tpl.
func (k *key) addNamed(chart *helm.Chart, given map[string]any) {
	s := scanner{
		action: regexp.MustCompile(`(?s){{.*?}}`),
		// A chain of fields, and the quoted keys that index, get or hasKey may look up in it; or a quoted key alone.
		lookup: regexp.MustCompile(`((?:\.\w+|\)\.\w+)+)((?:\s+"[^"\s]+")*)|"([\w.-]+)"`),
	}
	k.eachChart(chart, nil, func(top *key, chart *helm.Chart, path []string) {
		s.scanChart(top, chart)
		own, _ := values.At(given, path)
		for _, leaf := range values.Leaves([]any{chart.Values, own}) {
			if text, isText := leaf.(string); isText {
				s.scan(top, text)
			}
		}
		maps.Copy(k.at(global).fields, top.fields)
	})
}

type scanner struct{ action, lookup *regexp.Regexp }

func (s scanner) scanChart(top *key, chart *helm.Chart) {
	for _, file := range chart.Templates {
		s.scan(top, string(file.Data))
	}
	for _, file := range chart.Files {
		// A README's examples are no templates.
		if text := string(file.Data); strings.Contains(text, ".Values") && !strings.Contains(file.Name, ".md") {
			s.scan(top, text)
		}
	}
	for _, subchart := range chart.Dependencies() {
		// Its templates run with the values of the chart that includes them.
		if subchart.Metadata.Type == "library" {
			s.scanChart(top, subchart)
		}
	}
}

func (s scanner) scan(top *key, template string) {
	for _, action := range s.action.FindAllString(template, -1) {
		if strings.HasPrefix(strings.TrimLeft(action, "{- "), "/*") {
			continue
		}
		for _, match := range s.lookup.FindAllStringSubmatch(action, -1) {
			chain := strings.Split(strings.ReplaceAll(match[1], ")", ""), ".")[1:]
			quoted := strings.Fields(strings.ReplaceAll(match[2], `"`, "") + " " + match[3])
			for _, name := range quoted {
				top.fields.Insert(strings.Split(name, ".")...)
			}
			start := slices.Index(chain, "Values")
			if start < 0 {
				top.fields.Insert(chain...)
				continue
			}
			end := top.name(chain[start+1:])
			if strings.Contains(action, "index ") && match[2] != "" {
				end = end.name(quoted)
			}
			end.takenWhole = true
		}
	}
}

func (k *key) name(path []string) *key {
	for _, name := range path {
		k = k.child(name)
		k.named = true
	}
	return k
}

// isInWhole reports whether a template takes one of the maps above a path whole.
func (k *key) isInWhole(at path) bool {
	return len(at) > 0 && (k.takenWhole || k.at(at[0]).isInWhole(at[1:]))
}

// mayName reports whether a template may come to a key in two steps, as with "with .Values.a" and ".b".
func (k *key) mayName(at path) bool {
	return len(at) > 0 && (k.fields.Has(at[len(at)-1]) && k.isInWhole(at) || k.at(at[0]).mayName(at[1:]))
}

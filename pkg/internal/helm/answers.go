package helm

import (
	"bytes"
	"path"
	"slices"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
)

// APIAnswers is what a chart learnt of the cluster's APIs when it was rendered.
type APIAnswers struct {
	// Asked holds the answer to each .Capabilities.APIVersions.Has.
	Asked map[string]bool `json:"asked,omitempty"`
	// All is a digest of the whole list, for a chart that reads it in another way.
	All string `json:"all,omitempty"`
}

// HoldFor reports whether the chart would learn the same now.
func (a APIAnswers) HoldFor(apis *kube.APIs) bool {
	for name, answer := range a.Asked {
		if apis.Has(name) != answer {
			return false
		}
	}
	return a.All == "" || a.All == Digest(apis.Names()...)
}

// apiChecker takes the place of .Capabilities.APIVersions. A function survives a template's deepCopy.
type apiChecker func(name string) bool

// Has is what templates call.
func (a apiChecker) Has(name string) bool { return a(name) }

// wholeList is what an apiChecker is asked when a template prints it, where Helm would print all APIs.
const wholeList = "*"

// String is what join and toString call.
func (a apiChecker) String() string {
	a(wholeList)
	return ""
}

// MarshalText is what toJson and toYaml call.
func (a apiChecker) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// MayAskForAPIs reports whether a chart, rendered with some values, may read .Capabilities.APIVersions.
func MayAskForAPIs(chart *Chart, given map[string]any) bool {
	return mayRun(chart, given, func(text []byte) bool {
		count := func(word string) int { return bytes.Count(text, []byte(word)) }
		// Whoever takes all of .Capabilities gets the APIs too.
		return count("APIVersions") > 0 || count(".Capabilities") > count(".Capabilities.")
	})
}

// MayLookUp reports whether a chart, rendered with some values, may call lookup.
func MayLookUp(chart *Chart, given map[string]any) bool {
	return mayRun(chart, given, func(text []byte) bool { return bytes.Contains(text, []byte("lookup ")) })
}

// mayRun reports whether a template matches. With tpl, values and files can be templates too.
func mayRun(chart *Chart, given map[string]any, matches func(text []byte) bool) bool {
	asTemplate := func(text []byte) bool { return bytes.Contains(text, []byte("{{")) && matches(text) }
	inValue := func(leaf any) bool {
		text, _ := leaf.(string)
		return asTemplate([]byte(text))
	}
	inFile := func(file *File) bool { return path.Ext(file.Name) != ".md" && asTemplate(file.Data) }
	return slices.ContainsFunc(values.Leaves([]any{given, chart.Values}), inValue) ||
		slices.ContainsFunc(chart.Files, inFile) ||
		slices.ContainsFunc(chart.Templates, func(file *File) bool { return matches(file.Data) }) ||
		slices.ContainsFunc(chart.Dependencies(), func(subchart *Chart) bool { return mayRun(subchart, nil, matches) })
}

// apiAnswers finds out what the chart asks about APIs, by rendering it once more.
// The rendering that counts gets Helm's own type, which cannot note the questions.
func (v Version) apiAnswers(chart *Chart, options RenderOptions) APIAnswers {
	apis := options.Target.APIs
	if apis == nil || !MayAskForAPIs(chart, options.Values) {
		return APIAnswers{}
	}
	answers := APIAnswers{Asked: map[string]bool{}}
	options.SkipSchemaValidation = true // The values have passed it.
	_, err := v.library().render(chart, options, func(name string) bool {
		answers.Asked[name] = apis.Has(name)
		return answers.Asked[name]
	})
	if _, isPrinted := answers.Asked[wholeList]; err != nil || isPrinted {
		return APIAnswers{All: Digest(apis.Names()...)}
	}
	return answers
}

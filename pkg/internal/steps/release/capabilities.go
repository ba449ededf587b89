package release

import (
	"bytes"
	"slices"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
)

// apiAnswers is what a chart learnt of the cluster's APIs when it was rendered.
type apiAnswers struct {
	// Asked holds the answer to each .Capabilities.APIVersions.Has.
	Asked map[string]bool `json:"asked,omitempty"`
	// All is a digest of the whole list, for a chart that reads it in another way.
	All string `json:"all,omitempty"`
}

// holdFor reports whether the chart would learn the same now.
func (a apiAnswers) holdFor(apis *kube.APIs) bool {
	for name, answer := range a.Asked {
		if apis.Has(name) != answer {
			return false
		}
	}
	return a.All == "" || a.All == digestOf(apis.Names()...)
}

// asker stands in for .Capabilities.APIVersions. A function survives a template's deepCopy.
type asker func(name string) bool

// Has is what templates call.
func (a asker) Has(name string) bool { return a(name) }

// questions finds out what the chart asks about APIs, by rendering it once more.
// The rendering that counts gets Helm's own type, which cannot keep notes.
func (t *target) questions(loaded *chart.Chart, scope func() (chartutil.Values, error)) apiAnswers {
	if t.apis == nil || !mentions(loaded, "APIVersions") {
		return apiAnswers{}
	}
	answers := apiAnswers{Asked: map[string]bool{}}
	top, err := scope()
	if err == nil {
		top["Capabilities"] = &struct {
			*chartutil.Capabilities
			APIVersions asker
		}{t.capabilities, func(name string) bool {
			answers.Asked[name] = t.apis.Has(name)
			return answers.Asked[name]
		}}
		_, err = t.render(loaded, top)
	}
	if err != nil {
		return apiAnswers{All: digestOf(t.apis.Names()...)}
	}
	return answers
}

func mentions(loaded *chart.Chart, word string) bool {
	return slices.ContainsFunc(
		loaded.Templates,
		func(file *chart.File) bool { return bytes.Contains(file.Data, []byte(word)) },
	) ||
		slices.ContainsFunc(loaded.Dependencies(), func(subchart *chart.Chart) bool { return mentions(subchart, word) })
}

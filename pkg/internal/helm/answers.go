package helm

import "github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"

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

// apiAnswers finds out what the chart asks about APIs, by rendering it once more.
// The rendering that counts gets Helm's own type, which cannot note the questions.
func (v Version) apiAnswers(chart *Chart, options RenderOptions) APIAnswers {
	apis := options.Target.APIs
	if apis == nil || !Mentions(chart, "APIVersions") {
		return APIAnswers{}
	}
	answers := APIAnswers{Asked: map[string]bool{}}
	options.SkipSchemaValidation = true // The values have passed it.
	_, err := v.library().render(chart, options, func(name string) bool {
		answers.Asked[name] = apis.Has(name)
		return answers.Asked[name]
	})
	if err != nil {
		return APIAnswers{All: Digest(apis.Names()...)}
	}
	return answers
}

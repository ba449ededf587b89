package release

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-openapi/jsonpointer"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// leaveOutRandomFields takes out of templated CRDs the texts that differ from one rendering to the next, and adds them
// to the ignored fields. Such a text, as a webhook's CA bundle, is of use only with the objects that were rendered
// beside it, and must not replace the one that the release has set.
func (r *Release) leaveOutRandomFields(
	ctx context.Context,
	env *engine.Env,
	first *rendering,
	ignored func(object.Ref) []string,
) (func(object.Ref) []string, error) {
	if !slices.ContainsFunc(first.objects, func(obj *object.Object) bool { return object.KindOf(obj) == object.CRD }) {
		return ignored, nil
	}
	options := r.firstInstall()
	options.atAnotherTime = true
	second, err := r.render(progress.Muted(ctx), env, options)
	if err != nil {
		return nil, fmt.Errorf("rendering the chart again, to find what it makes up: %w", err)
	}
	again, random := object.ByRef(second.allCRDs()), map[object.Ref][]string{}
	for _, crd := range first.allCRDs() {
		if ref := object.RefOf(crd); again[ref] != nil {
			random[ref] = cutDifferingTexts(crd.Object, again[ref].Object, "")
		}
	}
	return func(ref object.Ref) []string { return slices.Concat(ignored(ref), random[ref]) }, nil
}

// cutDifferingTexts returns a JSON pointer to each field that it deletes from a.
func cutDifferingTexts(a, b map[string]any, path string) (cut []string) {
	for key, value := range a {
		pointer := path + "/" + jsonpointer.Escape(key)
		switch value := value.(type) {
		case map[string]any:
			other, _ := b[key].(map[string]any)
			cut = append(cut, cutDifferingTexts(value, other, pointer)...)
		case string:
			if b[key] != value {
				delete(a, key)
				cut = append(cut, pointer)
			}
		}
	}
	return cut
}

package redact

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// AddInputs makes secret each scalar of a chart's values that has gone into one of
// its Secrets, also as part of a longer text, and that none of its other objects shows.
func (r *Redactor) AddInputs(values map[string]any, objects []*object.Object) {
	var data []string
	for _, obj := range objects {
		data = append(data, dataOf(obj)...)
	}
	if len(data) == 0 {
		return
	}
	var inputs index
	spelled := map[string][]string{}
	eachText(values, func(value string) {
		for _, spelling := range slices.Concat(spellings(value, part), linesOf(value)) {
			inputs.add(spelling, part)
			spelled[condense(spelling, nil)] = append(spelled[condense(spelling, nil)], value)
		}
	})
	hidden := sets.New[string]()
	for _, text := range data {
		for _, found := range inputs.find(text) {
			hidden.Insert(spelled[found.text]...)
			delete(spelled, found.text)
		}
	}

	var texts index
	for value := range hidden {
		texts.addAll(append(partsOf(value), value), part)
	}
	shown := shownBy(objects, &texts)
	r.addPublic(shown)
	for value := range hidden {
		// Only the whole of a value counts as shown, not one of its lines.
		if !shown.Has(condense(value, nil)) {
			r.add(value, part)
		}
	}
}

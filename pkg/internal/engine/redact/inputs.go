package redact

import (
	"fmt"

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
		for _, spelling := range spellings(value, inSecret) {
			inputs.add(spelling, inSecret)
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
	if hidden.Len() == 0 {
		return
	}

	// Only the whole of a value counts as shown, not one of its lines.
	var wholes index
	for value := range hidden {
		wholes.add(value, inSecret)
	}
	shown := sets.New[string]()
	for _, obj := range objects {
		var content any = obj.Object
		if object.KindOf(obj) == object.Secret {
			content = obj.Object["metadata"]
		}
		for _, found := range wholes.find(fmt.Sprint(content)) {
			shown.Insert(found.text)
		}
	}
	for value := range hidden {
		if !shown.Has(condense(value, nil)) {
			r.AddData(value)
		}
	}
}

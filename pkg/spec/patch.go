package spec

import (
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/patch"
)

// Patch changes some of a step's objects before they are applied. The syntax is that of Kustomize and Flux.
type Patch struct {
	Target *PatchTarget `json:"target,omitempty" help:"The objects to patch. Without it, the one that a strategic merge patch names"`
	Patch  any          `json:"patch" help:"A strategic merge patch or a list of JSON patch operations, as YAML or as text"`

	ItemsFirst bool `json:"itemsFirst,omitempty" help:"Put the items of a strategic merge patch at the start of each list that it merges, as Kustomize does"`
}

// PatchTarget selects the objects that match all of its fields. A regular expression must match the whole value.
type PatchTarget struct {
	Group              string `json:"group,omitempty" help:"API group, as a regular expression"`
	Version            string `json:"version,omitempty" help:"API version, as a regular expression"`
	Kind               string `json:"kind,omitempty" help:"Kind, as a regular expression"`
	Name               string `json:"name,omitempty" help:"Name, as a regular expression"`
	Namespace          string `json:"namespace,omitempty" help:"Namespace, as a regular expression. An object that names none is in the step's"`
	LabelSelector      string `json:"labelSelector,omitempty" help:"Labels, in the syntax of kubectl -l"`
	AnnotationSelector string `json:"annotationSelector,omitempty" help:"Annotations, in the same syntax"`
}

func (c *checker) patches(patches []Patch) {
	for i, given := range patches {
		source := patch.Source{Target: (*patch.Target)(given.Target), Content: given.Patch, ItemsFirst: given.ItemsFirst}
		if err := source.Check(); err != nil {
			c.fail(yamlfile.Item("patches", i), "%v", err)
		}
	}
}

package steps

import (
	"errors"
	"fmt"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/patch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// patchesOf gives each of a step's patches the name by which the user finds it: "patches[0] (bootstrap.yaml:12)".
func patchesOf(step *spec.Step, patches []spec.Patch) []patch.Source {
	sources := make([]patch.Source, len(patches))
	for i, given := range patches {
		name := yamlfile.Item("patches", i)
		located := yamlfile.OriginOf(step).Errorf(yamlfile.Field(step.Type(), name), "")
		if at, found := errors.AsType[*yamlfile.LineError](located); found {
			name += fmt.Sprintf(" (%s:%d)", at.File, at.Line)
		}
		sources[i] = patch.Source{
			Name: name, Target: (*patch.Target)(given.Target), Content: given.Patch, ItemsFirst: given.ItemsFirst,
		}
	}
	return sources
}

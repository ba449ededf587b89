// Package plan turns Terraform's JSON plan into the changes that a preview lists, with no sensitive value in them.
package plan

import (
	"fmt"
	"maps"
	"slices"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Changes returns one change for each resource that a plan acts on, and one for all outputs.
func Changes(plan *tfjson.Plan) []report.Change {
	changes := []report.Change{}
	for _, resource := range plan.ResourceChanges {
		if change, acts := ofResource(resource); acts {
			changes = append(changes, change)
		}
	}
	outputs := report.Change{Object: "outputs", Change: report.Configured}
	changed := false
	for _, name := range slices.Sorted(maps.Keys(plan.OutputChanges)) {
		if output := plan.OutputChanges[name]; !output.Actions.NoOp() {
			changed, outputs.Diff = true, outputs.Diff+diff(name, output)
		}
	}
	if changed {
		changes = append(changes, outputs)
	}
	return changes
}

func ofResource(resource *tfjson.ResourceChange) (_ report.Change, acts bool) {
	actions := resource.Change.Actions
	change := report.Change{Object: resource.Address, Change: report.Configured, Replaced: actions.Replace()}
	if resource.DeposedKey != "" {
		change.Object += " (deposed object " + resource.DeposedKey + ")"
	}
	// These change the state and not the resource, so no attribute shows them.
	if from := resource.PreviousAddress; from != "" && from != resource.Address {
		change.Diff += fmt.Sprintf("  # %s has moved to %s\n", from, resource.Address)
		if actions.NoOp() {
			change.Object = from
		}
	}
	if resource.Change.Importing != nil {
		change.Diff += fmt.Sprintf("  # %s will be imported\n", resource.Address)
	}
	if slices.Contains(actions, tfjson.ActionForget) {
		change.Diff += fmt.Sprintf("  # %s will be removed from the state, and not destroyed\n", resource.Address)
	}
	switch {
	case actions.NoOp(), actions.Read(), actions.Forget():
		return change, change.Diff != ""
	case actions.Create():
		change.Change = report.Created
	case actions.Delete():
		change.Change = report.Deleted
	}
	change.Diff += diff("", resource.Change)
	return change, true
}

package engine

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/apply"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Hook is an object that a chart has written before or after its others.
type Hook struct {
	// Event is such as "pre-upgrade".
	Event   string
	IsFirst bool
	Object  *object.Object
	// Previous is the hook as it last ran, the live object if that is changed in place, or nil.
	Previous *object.Object
	// Live is the object that has its name now, or nil.
	Live *object.Object
	// Temporary says that it is deleted once it has succeeded. The others are about an object that has its name.
	Temporary, Exists, Replaces, Adopts bool
}

// Write is one of the changes that a plan lists.
type Write struct {
	report.Change

	// Objects has the states that a diff compares. It is empty for a change that is not made from an object.
	Objects apply.Change
	// Live is the object that it changes or deletes, or nil.
	Live *object.Object
}

// Writes lists all that a plan would write, in order. Previews and saved plans both take it from here.
func (p *Plan) Writes() []Write {
	var first, last []Write
	if p.Namespace != nil {
		first = writesOf([]apply.Change{{After: p.Namespace}})
	}
	for _, hook := range p.Hooks {
		if hook.IsFirst {
			first = append(first, hook.write())
		} else {
			last = append(last, hook.write())
		}
	}
	others := writesOf(p.Changes)
	for _, change := range p.Elsewhere {
		others = append(others, Write{Change: change})
	}
	return slices.Concat(first, others, last)
}

func writesOf(changes []apply.Change) []Write {
	writes := make([]Write, len(changes))
	for i, change := range changes {
		writes[i] = Write{change.Report(), change, change.Before}
	}
	return writes
}

func (h Hook) write() Write {
	ref := object.RefOf(h.Object)
	if ref.Name == "" {
		ref.Name = h.Object.GetGenerateName() + "*"
	}
	change := ref.Change(report.Created)
	if h.Exists && !h.Replaces {
		change.Change = report.Configured
	}
	change.Hook, change.Replaced, change.Temporary, change.Adopted = h.Event, h.Replaces, h.Temporary, h.Adopts
	return Write{change, apply.Change{Before: h.Previous, After: h.Object}, h.Live}
}

// Reviewer sees each plan of a run before anything is done about it, and may refuse it.
type Reviewer func(step *Step, plan *Plan, removes bool) error

// review lets the run's Reviewer see a plan, and from then on holds the step's deletions to that plan.
func (r *run) review(plan *Plan) error {
	if r.runner.Review == nil {
		return nil
	}
	r.reviewed = sets.New[report.Change]()
	for _, write := range plan.Writes() {
		if write.Change.Change != report.Configured {
			r.reviewed.Insert(report.Change{Object: write.Object, Namespace: write.Namespace})
		}
	}
	return r.runner.Review(r.step, plan, r.removes)
}

// mayDelete refuses a deletion that a step has come upon only while it was writing. An object that the plan creates
// may go, as a rollback needs, and one that it only changes may not.
func (r *run) mayDelete(refs []object.Ref) error {
	for _, ref := range refs {
		if r.reviewed != nil && !r.reviewed.Has(ref.Change("")) {
			return fmt.Errorf("the saved plan does not list the deletion of %s; make a new plan", ref)
		}
	}
	return nil
}

// Package apply brings objects from their live state to what an input says. A
// preview sends the very requests that applying does, as dry runs.
//
// There is one way to change an object. Its next state is worked out here: the input, and the live fields that no
// earlier input set and that are not the server's defaults. That state is written whole, on the condition that the
// object has not changed since it was read, and the reply is checked against the input.
//
// Server-side apply would be less code, but it cannot hold to the input. It refuses a variable that is listed twice,
// leaves a dropped field that kubectl also owns, turns an emptied map into null, and keeps the defaults of dropped
// fields.
package apply

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Edit is one object's way from its live state to the desired one.
type Edit struct {
	Desired *object.Object
	// Live is nil for an object that does not exist.
	Live *object.Object
	// Unread says that the object is not expected to exist. Preview then reads Live only if the server refuses to create
	// it.
	Unread bool

	// Changed says that Desired may not be the input that was last written. If it is, there is only drift to undo.
	Changed bool
	// Previous holds earlier inputs, oldest first, whose fields go unless Desired has them. It implies Changed.
	Previous []*object.Object
	// Tracked is for inputs that are not stored: the object's managedFields say what earlier ones set.
	Tracked bool
	// Reclaims has a Tracked object's managedFields put right even if its input has not changed.
	Reclaims bool
	// WasEmpty holds the EmptyFields of the last input, where that is not stored.
	WasEmpty []string
	// IgnoreOwned says that what the field manager owns so far did not come from this input.
	IgnoreOwned bool
	// Manager, if set, is the field manager in place of the Writer's.
	Manager string
	// Inherits is the field manager of the step that the object moves from. What that set was an earlier input.
	Inherits string
	// Adopts says that this edit takes over an object that is someone else's, and Borrowed that its fields are to be given
	// back one day.
	Adopts, Borrowed bool
	// IsPrevious, if set, recognizes the input that was last written, where that is not stored.
	IsPrevious func(*object.Object) bool
	// Replace leaves the object none of the fields that others have added.
	Replace bool
	// Upgrade, if set, is what an upgrade would write in place of Desired. Only what it would change is drift.
	Upgrade *object.Object

	// Unchanged is set by Preview when there is nothing to change.
	Unchanged bool
	// Result is the object as Preview expects it, and then as Apply left it.
	Result *object.Object

	overrides []Override
	// unrecorded says that managedFields lack some of the input's fields. That takes a write, even if nothing changes.
	unrecorded   bool
	replacesMore bool
	givesBack    bool
	onlyMetadata bool
	// successor is set for an object that is deleted and created.
	successor *successor
}

// IsPlainlyUnchanged reports whether the live object has all that Desired says, to the letter.
func (e *Edit) IsPlainlyUnchanged() bool {
	return contains(normalize(e.Desired, false).Object, e.Live.Object)
}

func (e *Edit) inputChanged() bool { return e.Changed || len(e.Previous) > 0 || e.Inherits != "" }

// Writes reports whether a previewed edit needs a request, if only to record which fields are the input's.
func (e *Edit) Writes() bool { return !e.Unchanged || e.unrecorded }

func (e *Edit) change() Change {
	return Change{Before: e.Live, After: e.Result, Overrides: e.overrides, Adopts: e.Adopts, Recreates: e.successor != nil}
}

// Change is a write that a plan intends. Before is nil for a creation, After for a deletion.
type Change struct {
	Before, After *object.Object
	Overrides     []Override
	Adopts        bool
	// Recreates says that Before is deleted, and After created.
	Recreates bool
}

// Comparable returns both states without what is no part of the change: the server's metadata, and a status that stays.
func (c Change) Comparable() (before, after *object.Object) {
	after = withoutBookkeeping(c.After)
	if c.Before == nil {
		return nil, after
	}
	before = withoutBookkeeping(c.Before)
	if status, found := after.Object["status"]; !found || !object.IsCustom(after) ||
		reflect.DeepEqual(status, before.Object["status"]) {
		delete(before.Object, "status")
		delete(after.Object, "status")
	}
	return before, after
}

// Report names the object and the kind of write.
func (c Change) Report() report.Change {
	switch {
	case c.After == nil:
		return object.RefOf(c.Before).Change(report.Deleted)
	case c.Before == nil, c.Recreates:
		change := object.RefOf(c.After).Change(report.Created)
		change.Replaced = c.Recreates
		return change
	default:
		change := object.RefOf(c.After).Change(report.Configured)
		change.Adopted = c.Adopts
		return change
	}
}

// Writer previews and applies edits.
type Writer struct {
	Waiter await.Waiter
	// Manager is the field manager.
	Manager string
	// Ignore, if set, returns JSON pointers to the fields of an object that keep their live value.
	Ignore func(object.Ref) []string
	// DuringHooks, if set, reports whether a release's hooks were running at a time. What others changed then stays.
	DuringHooks func(time.Time) bool
	// WillBeScaled, if set, reports whether the run is about to give a workload an autoscaler.
	WillBeScaled func(object.Ref) bool
	// Deleting, if set, reports whether the step is about to delete an object.
	Deleting func(object.Ref) bool
	// AsApplied records the manager's fields as if it had applied them server-side.
	AsApplied bool
	// DropUnknownFields lets the server drop fields that it does not know, instead of refusing them.
	DropUnknownFields bool
	// ReadOnly says that no Apply will follow, so that a user who may not write still gets a preview.
	ReadOnly bool
	// ChangesPending says that something else will change the cluster before Apply,
	// so that a missing kind or namespace, or an immutable field, is no error yet.
	ChangesPending bool
	// Placeholder, if set, begins a text that stands for a value which is not known yet. To refuse that is no error.
	Placeholder string
	// NewNamespace is a namespace that will exist by the time of Apply.
	NewNamespace string
	// Recreation is set for the objects of a step that has the setting recreate, whether that names any or not.
	Recreation *Recreation
}

// Among returns the writer for a step that has the objects, and prunes those that are leaving.
func (w Writer) Among(objects []*object.Object, leaving []object.Ref) Writer {
	elsewhere := w.WillBeScaled
	w.WillBeScaled = func(workload object.Ref) bool {
		return (elsewhere != nil && elsewhere(workload)) ||
			slices.ContainsFunc(objects, func(obj *object.Object) bool { return object.Scales(obj, workload) })
	}
	w.Deleting = func(ref object.Ref) bool { return slices.Contains(leaving, ref) }
	return w
}

// Edits reads the live state of each desired object.
func (w Writer) Edits(ctx context.Context, desired []*object.Object) ([]*Edit, error) {
	live, err := w.cluster().Live(ctx, desired)
	if err != nil {
		return nil, err
	}
	return NewEdits(desired, live), nil
}

// NewEdits pairs each desired object with its live state.
func NewEdits(desired, live []*object.Object) []*Edit {
	edits := make([]*Edit, len(desired))
	for i := range desired {
		edits[i] = &Edit{Desired: desired[i], Live: live[i]}
	}
	return edits
}

// Changes returns the writes that previewed edits come to.
func Changes(edits []*Edit) []Change {
	var changes []Change
	for _, edit := range edits {
		if edit.successor != nil {
			changes = append(changes, Changes(edit.successor.claims)...)
		}
		if !edit.Unchanged || edit.Adopts {
			changes = append(changes, edit.change())
		}
	}
	return changes
}

// Results returns the Result of each edit.
func Results(edits []*Edit) []*object.Object {
	results := make([]*object.Object, len(edits))
	for i, edit := range edits {
		results[i] = edit.Result
	}
	return results
}

// Apply writes the edits that are not Unchanged, in order. Neighbours of one
// kind go at once, and what follows a CRD waits until it is served.
func (w Writer) Apply(ctx context.Context, edits []*Edit) error {
	for _, run := range object.Runs(edits, func(edit *Edit) string { return object.KindOf(edit.Desired) }) {
		written, err := parallel.Map(run, func(edit *Edit) (bool, error) { return w.applyOne(ctx, edit) })
		for i, edit := range run {
			if written[i] {
				progress.Changed(ctx, edit.change().Report())
			}
		}
		if err == nil && object.KindOf(run[0].Desired) == object.CRD {
			err = w.awaitCRDs(ctx, Results(run))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w Writer) applyOne(ctx context.Context, edit *Edit) (written bool, err error) {
	if !edit.Writes() {
		return edit.Adopts, nil
	}
	if edit.Live != nil && edit.Live.GetDeletionTimestamp() != nil {
		if err := w.Waiter.Gone(ctx, []*object.Object{edit.Live}); err != nil {
			return false, err
		}
		edit.Live = nil
	}
	if err = w.planRecreation(ctx, edit, w.write(ctx, edit, nil), false); err == nil && edit.successor != nil {
		err = w.recreate(ctx, edit)
	}
	if err != nil {
		// A reply that does not match the input comes after a write all the same.
		written = !edit.Unchanged && (errors.Is(err, errDropped) || errors.Is(err, errUnchanged))
		return written, fmt.Errorf("writing %s: %w", object.RefOf(edit.Desired), err)
	}
	return !edit.Unchanged || edit.Adopts, nil
}

// Package apply brings objects from their live state to a desired one. A
// preview sends the very requests that applying does, as dry runs.
package apply

import (
	"context"
	"fmt"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Method is a way to write an object.
type Method int

// The ways to write an object.
const (
	ServerSide Method = iota // server-side apply, taking conflicting fields over
	Merge                    // create, or a three-way patch, as Helm 3 does
	Replace                  // create, or replace whole
)

// Edit is one object's way from its live state to the desired one.
type Edit struct {
	Desired *object.Object
	// Live is nil for an object that does not exist.
	Live *object.Object
	// Unread says that the object is not expected to exist. Preview then reads Live only if the server refuses to create it.
	Unread bool
	// Previous, if set, holds fields that must go unless Desired has them.
	Previous *object.Object
	Method   Method
	// Thorough says that Desired may have lost fields since it was last applied, which only the server can tell.
	Thorough bool

	// Unchanged is set by Preview when there is nothing to write.
	Unchanged bool
	// Result is the object as Preview expects it, and then as Apply left it.
	Result *object.Object
}

// Change is a write that a plan intends. Before is nil for a creation, After for a deletion.
type Change struct {
	Before, After *object.Object
}

// Report names the object and the kind of write.
func (c Change) Report() report.Change {
	switch {
	case c.After == nil:
		return object.RefOf(c.Before).Change(report.Deleted)
	case c.Before == nil:
		return object.RefOf(c.After).Change(report.Created)
	default:
		return object.RefOf(c.After).Change(report.Configured)
	}
}

// Writer previews and applies edits.
type Writer struct {
	Waiter await.Waiter
	// Manager is the field manager.
	Manager string
	// Ignore, if set, returns JSON pointers to the fields of an object that keep their live value.
	Ignore func(object.Ref) []string
	// DropUnknownFields lets the server drop fields that it does not know, instead of refusing them.
	DropUnknownFields bool
	// ReadOnly says that no Apply will follow, so that a user who may not write still gets a preview.
	ReadOnly bool
	// Provisional says that something else will change the cluster before Apply,
	// so that a missing kind or namespace, or an immutable field, is no error yet.
	Provisional bool
	// NewNamespace is a namespace that will exist by the time of Apply.
	NewNamespace string
}

func (w Writer) cluster() *kube.Cluster { return w.Waiter.Cluster }

// Edits reads the live state of each desired object.
func (w Writer) Edits(ctx context.Context, desired []*object.Object, method Method) ([]*Edit, error) {
	live, err := w.cluster().Live(ctx, desired)
	if err != nil {
		return nil, err
	}
	return NewEdits(desired, live, method), nil
}

// NewEdits pairs each desired object with its live state.
func NewEdits(desired, live []*object.Object, method Method) []*Edit {
	edits := make([]*Edit, len(desired))
	for i := range desired {
		edits[i] = &Edit{Desired: desired[i], Live: live[i], Method: method}
	}
	return edits
}

// Changes returns the writes that previewed edits come to.
func Changes(edits []*Edit) []Change {
	var changes []Change
	for _, edit := range edits {
		if !edit.Unchanged {
			changes = append(changes, Change{Before: edit.Live, After: edit.Result})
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
				progress.Changed(ctx, Change{Before: edit.Live, After: edit.Result}.Report())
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
	if edit.Unchanged {
		return false, nil
	}
	if edit.Live != nil && edit.Live.GetDeletionTimestamp() != nil {
		if err := w.Waiter.Gone(ctx, []*object.Object{edit.Live}); err != nil {
			return false, err
		}
		edit.Live = nil
	}
	desired, err := w.wanted(ctx, edit)
	if err != nil {
		return false, err
	}
	result, err := w.write(ctx, edit, desired, nil)
	if err != nil {
		return false, fmt.Errorf("writing %s: %w", object.RefOf(desired), err)
	}
	edit.Result = result
	return edit.Live == nil || !Equal(edit.Live, result), nil
}

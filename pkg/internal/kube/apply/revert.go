package apply

import (
	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Revert returns the edit that takes a change back, or nil if there is nothing to do. live is the object as it is now,
// or nil. What others have changed since in other fields stays. The change may never have been made.
func Revert(change Change, live *object.Object) (*Edit, error) {
	switch {
	case live == nil || live.GetDeletionTimestamp() != nil:
		return &Edit{Desired: contentOf(change.Before), Live: live, Changed: true}, nil
	case change.After == nil:
		return nil, nil
	}
	// Objects hold only what JSON can.
	before, _ := contentOf(change.Before).MarshalJSON()
	after, _ := contentOf(change.After).MarshalJSON()
	now, _ := contentOf(live).MarshalJSON()
	inverse, err := jsonpatch.CreateMergePatch(after, before)
	if err != nil {
		return nil, err
	}
	reverted, err := jsonpatch.MergePatch(now, inverse)
	if err != nil || jsonpatch.Equal(reverted, now) {
		return nil, err
	}
	edit := &Edit{Desired: &object.Object{}, Previous: []*object.Object{contentOf(live)}, Live: live}
	return edit, edit.Desired.UnmarshalJSON(reverted)
}

// contentOf returns an object without what the server and its controller keep in it.
func contentOf(obj *object.Object) *object.Object {
	content := withoutBookkeeping(obj)
	delete(content.Object, "status")
	return content
}

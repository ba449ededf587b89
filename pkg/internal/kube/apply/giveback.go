package apply

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// ReplacedAnnotation is on an adopted object in which the plugin replaced values when it took it over. It is a JSON
// object from each such field to the value to put back, or to null if the field is to stay as it is then. It is on the
// object, and not in an inventory, so that nobody gets to read a value who could not before.
const ReplacedAnnotation = object.Prefix + "replaced"

// longestRestored keeps the annotation far from the limit of 256 KiB for all of them.
const longestRestored = 1 << 10

// GiveBack returns the edit that takes the manager's fields out of an adopted object.
// What it added is removed, and what it replaced when it took the object over is put back.
// With onlyMetadata, the other fields stay as they are.
func GiveBack(live *object.Object, onlyMetadata bool) *Edit {
	return &Edit{
		Desired:      object.Named(object.RefOf(live), live.GroupVersionKind().Version),
		Live:         live,
		Changed:      true,
		givesBack:    true,
		onlyMetadata: onlyMetadata,
	}
}

func (u *update) replaced() (map[string]any, error) {
	values := map[string]any{}
	if text := u.live.GetAnnotations()[ReplacedAnnotation]; text != "" {
		if err := utiljson.Unmarshal([]byte(text), &values); err != nil {
			return nil, fmt.Errorf("reading its annotation %s: %w", ReplacedAnnotation, err)
		}
	}
	return values, nil
}

// eachReplaced calls visit for each field in which result has the input's value in place of someone else's.
func (u *update) eachReplaced(result *object.Object, visit func(live *field, path string)) {
	next := u.fields.valuesIn(result)
	u.fields.eachWhole("", func(live *field, path string) {
		value, stays := next[live]
		if stays && live.named && (u.edit.Adopts || live.ownedByOtherThan(u.Manager)) && !sameContent(value, live.value) {
			visit(live, path)
		}
	})
}

// noteReplaced annotates next with the values that it replaces. A dry run tells those from values that the server
// spells or defaults.
func (u *update) noteReplaced(ctx context.Context, next *object.Object) error {
	options := metav1.PatchOptions{
		DryRun:          []string{metav1.DryRunAll},
		FieldManager:    u.Manager,
		FieldValidation: u.validation(),
	}
	result, err := u.client.Patch(ctx, next.GetName(), types.JSONPatchType, replacement(u.live.Object, next.Object),
		options)
	if err != nil {
		result = next // The write itself reports why.
	}
	values, err := u.replaced()
	if err != nil {
		return err
	}
	u.eachReplaced(result, func(live *field, path string) {
		text, _ := json.Marshal(live.value)
		if values[path] = nil; len(text) <= longestRestored && object.KindOf(u.live) != object.Secret {
			values[path] = live.value
		}
	})
	if len(values) > 0 {
		text, _ := json.Marshal(values)
		object.Annotate(next, ReplacedAnnotation, string(text))
	}
	return nil
}

// ReplacesMore reports whether a previewed edit of an object that was adopted earlier replaces further values of its
// owner's. Those are not put back: by then they may be long out of date, like the image of an old version. So nothing
// can be given back.
func (e *Edit) ReplacesMore() bool { return e.replacesMore }

func sameContent(a, b any) bool { return len(differences(a, b, ""))+len(differences(b, a, "")) == 0 }

func (u *update) markReplaced() error {
	values, err := u.replaced()
	if len(values) > 0 {
		u.fields.eachWhole("", func(live *field, path string) { live.replaced = values[path] != nil })
	}
	return err
}

// markForGivingBack marks the fields that only the manager owns as written, and gives the replaced ones their earlier
// value.
func (u *update) markForGivingBack() error {
	values, err := u.replaced()
	if err != nil {
		return err
	}
	for _, top := range u.fields.children {
		goes := !u.edit.onlyMetadata || top.name() == "metadata"
		top.each(func(live *field) { live.written = goes && live.ownedBy(u.Manager) && !live.ownedByOtherThan(u.Manager) })
	}
	u.fields.eachWhole("", func(live *field, path string) {
		if earlier, replaced := values[path]; replaced && live.written {
			if live.kept = true; earlier != nil {
				live.value = earlier
			}
		}
	})
	if note := u.fields.child("metadata").child("annotations").child(ReplacedAnnotation); note != nil {
		note.written = true
	}
	return nil
}

// giveUpOwnership gives next the live managedFields without the manager's.
func (u *update) giveUpOwnership(next *object.Object) {
	entries := slices.DeleteFunc(u.live.GetManagedFields(), u.isOwn)
	if len(entries) == 0 {
		// The server reads an empty list as no change.
		entries = []metav1.ManagedFieldsEntry{{}}
	}
	next.SetManagedFields(entries)
}

// Restore returns the edit that undoes another, after which the object is as live.
func Restore(live *object.Object, done *Edit) *Edit {
	return &Edit{Desired: done.Live, Previous: []*object.Object{done.Desired, notesOf(live)}, Live: live}
}

// notesOf returns an input that has only the plugin's own annotation of an object.
func notesOf(live *object.Object) *object.Object {
	notes := object.Named(object.RefOf(live), live.GroupVersionKind().Version)
	if note := live.GetAnnotations()[ReplacedAnnotation]; note != "" {
		object.Annotate(notes, ReplacedAnnotation, note)
	}
	return notes
}

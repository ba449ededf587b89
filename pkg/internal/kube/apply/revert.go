package apply

import (
	"context"
	"fmt"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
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
	reverted, err := revertItems(live.GroupVersionKind(), before, after, now)
	if reverted == nil && err == nil {
		var inverse []byte
		if inverse, err = jsonpatch.CreateMergePatch(after, before); err == nil {
			reverted, err = jsonpatch.MergePatch(now, inverse)
		}
	}
	if err != nil || jsonpatch.Equal(reverted, now) {
		return nil, err
	}
	edit := &Edit{Desired: &object.Object{}, Previous: []*object.Object{contentOf(live)}, Live: live}
	return edit, edit.Desired.UnmarshalJSON(reverted)
}

// revertItems reverts the single items of lists, such as one variable of one container. It returns nil where the
// items cannot be told apart: in a custom resource, and where two have the same key.
func revertItems(kind schema.GroupVersionKind, before, after, now []byte) ([]byte, error) {
	typed, unknown := scheme.Scheme.New(kind)
	if unknown != nil {
		return nil, nil //nolint:nilerr // It is no built-in kind.
	}
	inverse, err := strategicpatch.CreateTwoWayMergePatch(after, before, typed)
	var again []byte
	if err == nil {
		again, err = strategicpatch.StrategicMergePatch(after, inverse, typed)
	}
	if err != nil || !jsonpatch.Equal(again, before) {
		return nil, nil //nolint:nilerr // Its lists are reverted whole.
	}
	return strategicpatch.StrategicMergePatch(now, inverse, typed)
}

// SparingClaims returns a writer that leaves the replicas of each StatefulSet whose claims Kubernetes would delete if
// the edits scaled it down. It is for edits that take others back, which nobody has reviewed.
func (w Writer) SparingClaims(ctx context.Context, edits []*Edit) Writer {
	spared, ignore := sets.New[object.Ref](), w.Ignore
	for _, edit := range edits {
		if edit.Live == nil || object.KindOf(edit.Live) != object.StatefulSet {
			continue
		}
		live, next := object.As[appsv1.StatefulSet](edit.Live).Spec, object.As[appsv1.StatefulSet](edit.Desired).Spec
		setsReplicas := slices.ContainsFunc(
			append(slices.Clip(edit.Previous), edit.Desired),
			func(input *object.Object) bool {
				return object.As[appsv1.StatefulSet](input).Spec.Replicas != nil
			},
		)
		if setsReplicas && ptr.Deref(next.Replicas, 1) < ptr.Deref(live.Replicas, 1) && len(live.VolumeClaimTemplates) > 0 &&
			deletesClaimsWhenScaled(next) {
			spared.Insert(object.RefOf(edit.Live))
			progress.Kept(ctx, object.RefOf(edit.Live).Kept(
				fmt.Sprintf("it keeps its %d replicas, since with whenScaled: Delete fewer would lose claims", *live.Replicas)))
		}
	}
	w.Ignore = func(ref object.Ref) (paths []string) {
		if ignore != nil {
			paths = ignore(ref)
		}
		if spared.Has(ref) {
			paths = append(slices.Clip(paths), "/spec/replicas")
		}
		return paths
	}
	return w
}

// contentOf returns an object without what the server and its controller keep in it.
func contentOf(obj *object.Object) *object.Object {
	content := withoutBookkeeping(obj)
	delete(content.Object, "status")
	return content
}

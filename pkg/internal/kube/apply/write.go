package apply

import (
	"context"
	"encoding/json"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
)

// request is the writing of one object.
type request struct {
	client                  dynamic.ResourceInterface
	options                 metav1.PatchOptions
	previous, desired, live *object.Object
}

func (w Writer) write(ctx context.Context, edit *Edit, desired *object.Object, dryRun []string) (*object.Object, error) {
	client, err := w.cluster().Client(ctx, desired.GroupVersionKind(), desired.GetNamespace())
	if err != nil {
		return nil, err
	}
	r := request{client: client, desired: desired, live: edit.Live, previous: desired}
	r.options = metav1.PatchOptions{DryRun: dryRun, FieldManager: w.Manager, FieldValidation: metav1.FieldValidationStrict}
	if w.DropUnknownFields {
		r.options.FieldValidation = metav1.FieldValidationIgnore
	}
	if edit.Previous != nil {
		r.previous = Normalize(edit.Previous)
		r.previous.SetAPIVersion(desired.GetAPIVersion())
	}

	switch {
	case edit.Method == ServerSide:
		return r.serverSide(ctx, edit.Previous != nil)
	case edit.Live == nil:
		return client.Create(ctx, desired, metav1.CreateOptions{DryRun: dryRun, FieldManager: w.Manager, FieldValidation: r.options.FieldValidation})
	case edit.Method == Replace:
		return r.replace(ctx)
	default:
		return r.merge(ctx)
	}
}

// serverSide applies. Apply cannot remove a field that has another owner or
// was defaulted, so where one must go, a patch that also makes the change comes first.
func (r request) serverSide(ctx context.Context, hasLeftovers bool) (*object.Object, error) {
	var refusal error
	if !hasLeftovers || r.live == nil {
		result, err := r.apply(ctx)
		if r.live == nil || !apierrors.IsInvalid(err) {
			return result, err
		}
		refusal = err
	}
	result, err := r.merge(ctx)
	switch {
	case err != nil && refusal != nil:
		return nil, refusal
	case err != nil || r.options.DryRun != nil:
		return result, err
	default:
		return r.apply(ctx)
	}
}

func (r request) apply(ctx context.Context) (*object.Object, error) {
	r.options.Force = new(true)
	return r.patch(ctx, types.ApplyPatchType, asJSON(r.desired))
}

// merge patches lists item by item. That fails after a hand edit of an item's
// key, such as a port's number; then, as for custom resources, it sets them whole.
func (r request) merge(ctx context.Context) (*object.Object, error) {
	var refusal error
	if schema, known := patchSchema(r.desired); known {
		patch, err := strategicpatch.CreateThreeWayMergePatch(asJSON(r.previous), asJSON(r.desired), asJSON(r.live), schema, true)
		if err == nil {
			result, err := r.patch(ctx, types.StrategicMergePatchType, patch)
			if !apierrors.IsInvalid(err) {
				return result, err
			}
			refusal = err
		}
	}
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(asJSON(r.previous), asJSON(r.desired), asJSON(r.live))
	if err != nil {
		return nil, err
	}
	result, err := r.patch(ctx, types.MergePatchType, patch)
	if err != nil && refusal != nil {
		return nil, refusal
	}
	return result, err
}

func (r request) patch(ctx context.Context, kind types.PatchType, patch []byte) (*object.Object, error) {
	if string(patch) == "{}" {
		return r.live, nil
	}
	return r.client.Patch(ctx, r.desired.GetName(), kind, patch, r.options)
}

func (r request) replace(ctx context.Context) (*object.Object, error) {
	options := metav1.UpdateOptions{DryRun: r.options.DryRun, FieldManager: r.options.FieldManager, FieldValidation: r.options.FieldValidation}
	for live := r.live; ; {
		r.desired.SetResourceVersion(live.GetResourceVersion())
		result, err := r.client.Update(ctx, r.desired, options)
		if !apierrors.IsConflict(err) {
			return result, err
		}
		if live, err = r.client.Get(ctx, r.desired.GetName(), metav1.GetOptions{}); err != nil {
			return nil, err
		}
	}
}

func patchSchema(obj *object.Object) (strategicpatch.LookupPatchMeta, bool) {
	typed, err := scheme.Scheme.New(obj.GroupVersionKind())
	if err != nil {
		return nil, false
	}
	schema, err := strategicpatch.NewPatchMetaFromStruct(typed)
	return schema, err == nil
}

// Overlay returns an object with the fields of both, and top's value where they share one.
func Overlay(base, top *object.Object) *object.Object {
	if schema, known := patchSchema(top); known {
		if merged, err := strategicpatch.StrategicMergeMapPatchUsingLookupPatchMeta(base.DeepCopy().Object, top.DeepCopy().Object, schema); err == nil {
			return &object.Object{Object: merged}
		}
	}
	return &object.Object{Object: overlayMaps(base.DeepCopy().Object, top.DeepCopy().Object)}
}

func overlayMaps(base, top map[string]any) map[string]any {
	for key, value := range top {
		below, belowIsMap := base[key].(map[string]any)
		if above, isMap := value.(map[string]any); isMap && belowIsMap {
			value = overlayMaps(below, above)
		}
		base[key] = value
	}
	return base
}

func asJSON(obj *object.Object) []byte {
	// An Object holds only what JSON can.
	data, _ := json.Marshal(obj.Object)
	return data
}

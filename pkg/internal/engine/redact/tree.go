package redact

import (
	"encoding/json"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Value returns a copy of a tree of maps and lists with every secret masked.
func (r *Redactor) Value(value any) any {
	switch value := value.(type) {
	case nil, bool:
		return value
	case string:
		return r.String(value)
	case map[string]any:
		masked := make(map[string]any, len(value))
		for key, item := range value {
			masked[r.String(key)] = r.Value(item)
		}
		return masked
	case []any:
		masked := make([]any, len(value))
		for i, item := range value {
			masked[i] = r.Value(item)
		}
		return masked
	default:
		if text, _ := json.Marshal(value); r.String(string(text)) != string(text) {
			return Mask
		}
		return value
	}
}

// Object returns a copy of obj with every secret masked, and all the data of a Secret.
func (r *Redactor) Object(obj *object.Object) *object.Object {
	if obj == nil {
		return nil
	}
	r.AddSecrets(obj)
	content, _ := r.Value(obj.Object).(map[string]any)
	if object.KindOf(obj) == object.Secret {
		for _, field := range []string{"data", "stringData"} {
			data, _ := content[field].(map[string]any)
			for key := range data {
				data[key] = Mask
			}
		}
		unstructured.RemoveNestedField(content, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	}
	return &object.Object{Object: content}
}

// Pair masks two versions of an object, and marks the secrets that differ so that a diff still shows them.
func (r *Redactor) Pair(before, after *object.Object) (maskedBefore, maskedAfter *object.Object) {
	r.AddSecrets(before, after)
	maskedBefore, maskedAfter = r.Object(before), r.Object(after)
	if before != nil && after != nil {
		markChanges(before.Object, after.Object, maskedBefore.Object, maskedAfter.Object)
	}
	return maskedBefore, maskedAfter
}

// markChanges walks the four trees together, and returns maskedAfter with a mark wherever masking hid a change.
func markChanges(before, after, maskedBefore, maskedAfter any) any {
	switch masked := maskedAfter.(type) {
	case map[string]any:
		for key, item := range masked {
			masked[key] = markChanges(field(before, key), field(after, key), field(maskedBefore, key), item)
		}
	case []any:
		for i, item := range masked {
			masked[i] = markChanges(element(before, i), element(after, i), element(maskedBefore, i), item)
		}
	case string:
		if maskedBefore == masked && !reflect.DeepEqual(before, after) {
			return masked + " (changed)"
		}
	}
	return maskedAfter
}

func field(tree any, key string) any {
	fields, _ := tree.(map[string]any)
	return fields[key]
}

func element(tree any, i int) any {
	if list, _ := tree.([]any); i < len(list) {
		return list[i]
	}
	return nil
}

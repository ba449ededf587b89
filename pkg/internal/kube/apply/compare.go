package apply

import (
	"encoding/base64"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
)

// likeness is what a local comparison can tell, from best to worst.
type likeness int

const (
	same likeness = iota
	// unsure is a difference that the server's defaults or normalising may explain.
	unsure
	different
)

// compare tells whether live has all that desired sets. What else it has does not count.
func compare(desired, live any) likeness {
	switch desired := desired.(type) {
	case nil:
		return same
	case map[string]any:
		liveMap, _ := live.(map[string]any)
		result := same
		for key, value := range desired {
			result = max(result, compare(value, liveMap[key]))
		}
		return result
	case []any:
		liveList, _ := live.([]any)
		return compareLists(desired, liveList)
	default:
		return compareScalars(desired, live)
	}
}

func compareLists(desired, live []any) likeness {
	result := same
	if len(live) != len(desired) {
		result = unsure
	}
	for i, item := range desired {
		if i < len(live) && compare(item, live[i]) == same {
			continue
		}
		// Admission may have put items of its own in between.
		best := different
		for _, candidate := range live {
			best = min(best, max(unsure, compare(item, candidate)))
		}
		result = max(result, best)
	}
	return result
}

func compareScalars(desired, live any) likeness {
	if desired == live {
		return same
	}
	if desired == "" || (live == nil && reflect.ValueOf(desired).IsZero()) {
		return unsure
	}
	wanted, wantedErr := resource.ParseQuantity(fmt.Sprint(desired))
	found, foundErr := resource.ParseQuantity(fmt.Sprint(live))
	if wantedErr == nil && foundErr == nil && wanted.Equal(found) {
		return unsure
	}
	return different
}

// Equal reports whether two states of an object differ only in what the server keeps for itself.
func Equal(a, b *object.Object) bool {
	return reflect.DeepEqual(Essence(a).Object, Essence(b).Object)
}

// Essence returns a copy of obj without what the server keeps for itself.
func Essence(obj *object.Object) *object.Object {
	obj = obj.DeepCopy()
	delete(obj.Object, "status")
	for _, field := range []string{"creationTimestamp", "generation", "managedFields", "resourceVersion", "uid"} {
		unstructured.RemoveNestedField(obj.Object, "metadata", field)
	}
	for _, annotation := range []string{corev1.LastAppliedConfigAnnotation, "deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation"} {
		unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", annotation)
	}
	if len(obj.GetAnnotations()) == 0 {
		obj.SetAnnotations(nil)
	}
	return obj
}

// Normalize returns a copy of a desired object in the form in which the server would keep it.
func Normalize(obj *object.Object) *object.Object {
	obj = Essence(obj)
	if !object.IsCustom(obj) && object.KindOf(obj) != object.CRD {
		dropNulls(obj.Object)
	}
	if object.KindOf(obj) == object.Secret {
		if plain, found, err := unstructured.NestedStringMap(obj.Object, "stringData"); found && err == nil {
			for key, value := range plain {
				_ = unstructured.SetNestedField(obj.Object, base64.StdEncoding.EncodeToString([]byte(value)), "data", key)
			}
			delete(obj.Object, "stringData")
		}
	}
	return obj
}

// dropNulls removes what templates leave behind: in a patch, a null would delete the live field.
func dropNulls(tree any) {
	switch tree := tree.(type) {
	case map[string]any:
		for key, value := range tree {
			if value == nil {
				delete(tree, key)
			} else if text, ok := value.(map[string]any); ok && holdsText(key) {
				emptyNulls(text)
			} else {
				dropNulls(value)
			}
		}
	case []any:
		for _, item := range tree {
			dropNulls(item)
		}
	}
}

// holdsText reports whether the field is a map of strings, in which the server reads null as "".
func holdsText(field string) bool {
	return field == "data" || field == "stringData" || field == "labels" || field == "annotations" || field == "matchLabels"
}

func emptyNulls(text map[string]any) {
	for key, value := range text {
		if value == nil {
			text[key] = ""
		}
	}
}

package apply

import (
	"cmp"
	"encoding/base64"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// equal reports whether two states of an object differ only in what the server keeps for itself.
func equal(a, b *object.Object) bool {
	return reflect.DeepEqual(withoutBookkeeping(a).Object, withoutBookkeeping(b).Object)
}

// withoutBookkeeping returns a copy of obj without the metadata that the server and kubectl keep for themselves.
func withoutBookkeeping(obj *object.Object) *object.Object {
	obj = obj.DeepCopy()
	metadata, _ := obj.Object["metadata"].(map[string]any)
	for _, name := range []string{
		"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "generation",
		"managedFields", "resourceVersion", "selfLink", "uid",
	} {
		delete(metadata, name)
	}
	annotations, _ := metadata["annotations"].(map[string]any)
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	delete(annotations, "deployment.kubernetes.io/revision")
	delete(annotations, "deprecated.daemonset.template.generation")
	if isEmpty(metadata["annotations"]) {
		delete(metadata, "annotations")
	}
	return obj
}

// normalize returns a copy of an input in the form in which the server would keep it.
// The server ignores the status of a kind that has a subresource for it.
func normalize(obj *object.Object, statusIsSubresource bool) *object.Object {
	obj = withoutBookkeeping(obj)
	if statusIsSubresource {
		delete(obj.Object, "status")
	}
	if object.IsCustom(obj) || object.KindOf(obj) == object.CRD {
		// Anywhere else in them, null may be a value.
		dropNulls(obj.Object["metadata"])
		return obj
	}
	dropNulls(obj.Object)
	nameServiceAccount(obj.Object)
	if object.KindOf(obj) == object.Secret {
		// Kustomize and the base64 program break long lines, which the server passes over.
		encoded, _ := obj.Object["data"].(map[string]any)
		for key, value := range encoded {
			if text, isText := value.(string); isText {
				encoded[key] = strings.NewReplacer("\n", "", "\r", "").Replace(text)
			}
		}
		if plain, found, err := unstructured.NestedStringMap(obj.Object, "stringData"); found && err == nil {
			for key, value := range plain {
				_ = unstructured.SetNestedField(obj.Object, base64.StdEncoding.EncodeToString([]byte(value)), "data", key)
			}
			delete(obj.Object, "stringData")
		}
	}
	return obj
}

// nameServiceAccount does to a pod's spec what the server does: serviceAccountName wins over its deprecated twin, or is
// set from it.
func nameServiceAccount(fields map[string]any) {
	if twin, _ := fields["serviceAccount"].(string); twin != "" && fields["containers"] != nil {
		name, _ := fields["serviceAccountName"].(string)
		fields["serviceAccountName"], fields["serviceAccount"] = cmp.Or(name, twin), cmp.Or(name, twin)
	}
	for _, name := range []string{"spec", "template", "jobTemplate"} {
		if nested, isMap := fields[name].(map[string]any); isMap {
			nameServiceAccount(nested)
		}
	}
}

// dropNulls removes the nulls that templates leave behind, which the server reads as if the field were not there.
func dropNulls(tree any) {
	switch tree := tree.(type) {
	case map[string]any:
		for key, value := range tree {
			if value == nil {
				delete(tree, key)
			} else if entries, isMap := value.(map[string]any); isMap && isMapOfStrings(key) {
				emptyNulls(entries)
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

// isMapOfStrings reports whether a built-in field is one in which the server reads null as "".
func isMapOfStrings(name string) bool {
	switch name {
	case "annotations",
		"binaryData",
		"data",
		"labels",
		"matchLabels",
		"nodeSelector",
		"parameters",
		"stringData",
		"volumeAttributes":
		return true
	default:
		return false
	}
}

func emptyNulls(entries map[string]any) {
	for key, value := range entries {
		if value == nil {
			entries[key] = ""
		}
	}
}

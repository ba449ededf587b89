package object

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// DiffersOnlyInVersionLabels reports whether two states of an object differ, and only in the values of the labels that
// name a chart's or an application's version, on the object or on a template in it. A selector is no such label.
func DiffersOnlyInVersionLabels(before, after *Object) bool {
	return !reflect.DeepEqual(before.Object, after.Object) && sameButForVersions("", before.Object, after.Object)
}

func sameButForVersions(path string, before, after any) bool {
	switch before := before.(type) {
	case map[string]any:
		after, isMap := after.(map[string]any)
		for key, value := range before {
			other, exists := after[key]
			if !exists || (!isVersionLabel(path, key) && !sameButForVersions(path+"/"+key, value, other)) {
				return false
			}
		}
		return isMap && len(before) == len(after)
	case []any:
		after, isList := after.([]any)
		return isList && slices.EqualFunc(before, after, func(a, b any) bool { return sameButForVersions(path, a, b) })
	default:
		return before == after
	}
}

// isVersionLabel leaves out "version", by which service meshes route.
func isVersionLabel(path, key string) bool {
	return strings.HasSuffix(path, "/metadata/labels") &&
		slices.Contains([]string{"helm.sh/chart", "app.kubernetes.io/version", "chart"}, key)
}

// RestartsPods reports whether a change makes a Deployment, a StatefulSet or a DaemonSet replace its pods.
func RestartsPods(before, after *Object) bool {
	spec := func(obj *Object, path ...string) any {
		value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, append([]string{"spec"}, path...)...)
		return value
	}
	return slices.Contains([]string{Deployment, "StatefulSet.apps", "DaemonSet.apps"}, KindOf(after)) &&
		spec(before, "replicas") != int64(0) && spec(after, "replicas") != int64(0) && spec(after, "paused") != true &&
		spec(after, "updateStrategy", "type") != "OnDelete" &&
		!reflect.DeepEqual(spec(before, "template"), spec(after, "template"))
}

// Package object names, reads and orders Kubernetes objects. It talks to no cluster.
package object

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/report"
)

// Prefix starts the name of every label and annotation that the plugin stores.
const Prefix = "kubectl-bootstrap/"

// FormatKey is the label or annotation with the format version of what the plugin stores.
const FormatKey = Prefix + "format"

// Object is an object of any kind.
type Object = unstructured.Unstructured

// Ref identifies an object, whichever version of its API it is read through.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// RefOf returns the identity of obj.
func RefOf(obj *Object) Ref {
	kind := obj.GroupVersionKind()
	return Ref{Group: kind.Group, Kind: kind.Kind, Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// RefsOf returns the identity of each object.
func RefsOf(objects []*Object) []Ref {
	refs := make([]Ref, len(objects))
	for i, obj := range objects {
		refs[i] = RefOf(obj)
	}
	return refs
}

// ByRef indexes objects by their identity, passing over nil.
func ByRef(objects []*Object) map[Ref]*Object {
	index := make(map[Ref]*Object, len(objects))
	for _, obj := range objects {
		if obj != nil {
			index[RefOf(obj)] = obj
		}
	}
	return index
}

// GroupKind returns the object's kind.
func (r Ref) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// String names the object as kubectl does: deployment.apps/web.
func (r Ref) String() string { return strings.ToLower(r.GroupKind().String()) + "/" + r.Name }

// Change describes a write to the object.
func (r Ref) Change(kind report.ChangeKind) report.Change {
	return report.Change{Object: r.String(), Namespace: r.Namespace, Change: kind}
}

// Kept says why the object was left in place.
func (r Ref) Kept(reason string) report.Kept {
	return report.Kept{Object: r.String(), Namespace: r.Namespace, Reason: reason}
}

// Missing is the problem of an object that should exist and does not.
func (r Ref) Missing() report.Problem {
	return report.Problem{Object: r.String(), Namespace: r.Namespace, Reason: "NotFound", Message: "does not exist"}
}

// Kinds that several packages treat specially, as KindOf spells them.
const (
	APIService            = "APIService.apiregistration.k8s.io"
	PersistentVolumeClaim = "PersistentVolumeClaim"
	ClusterRole           = "ClusterRole.rbac.authorization.k8s.io"
	ConfigMap             = "ConfigMap"
	CRD                   = "CustomResourceDefinition.apiextensions.k8s.io"
	CSV                   = "ClusterServiceVersion.operators.coreos.com"
	Deployment            = "Deployment.apps"
	Job                   = "Job.batch"
	Namespace             = "Namespace"
	Pod                   = "Pod"
	Secret                = "Secret"
	Service               = "Service"
	StatefulSet           = "StatefulSet.apps"
)

// KindOf returns the kind of obj with its group: Deployment.apps.
func KindOf(obj *Object) string { return obj.GroupVersionKind().GroupKind().String() }

// RunsOnce reports whether obj is a Job or a bare Pod, whose work is over when it is gone.
func RunsOnce(obj *Object) bool { return KindOf(obj) == Job || KindOf(obj) == Pod }

// Scales reports whether obj is an autoscaler of a workload: a HorizontalPodAutoscaler, or KEDA's ScaledObject.
func Scales(obj *Object, workload Ref) bool {
	kind := cmp.Or(String(obj, "spec", "scaleTargetRef", "kind"), "Deployment")
	return obj.GetNamespace() == workload.Namespace && kind == workload.Kind &&
		String(obj, "spec", "scaleTargetRef", "name") == workload.Name
}

// From converts a typed object, whose TypeMeta must be set, leaving out its status.
func From(typed runtime.Object) *Object {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		panic(fmt.Sprintf("%T is no API type: %v", typed, err))
	}
	delete(content, "status")
	return &Object{Object: content}
}

// As converts obj to the API type T. Fields that do not fit stay empty.
func As[T any](obj *Object) *T {
	typed := new(T)
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, typed)
	return typed
}

// String returns the text at a path in obj, or "".
func String(obj *Object, path ...string) string {
	text, _, _ := unstructured.NestedString(obj.Object, path...)
	return text
}

// Maps returns the maps in the list at a path in content. They are not copies.
func Maps(content map[string]any, path ...string) []map[string]any {
	field, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	list, _ := field.([]any)
	var found []map[string]any
	for _, item := range list {
		if entry, ok := item.(map[string]any); ok {
			found = append(found, entry)
		}
	}
	return found
}

// Condition returns the status condition of that type. Its Status is "" when there is none.
func Condition(obj *Object, conditionType string) metav1.Condition {
	for _, entry := range Maps(obj.Object, "status", "conditions") {
		condition := &Object{Object: entry}
		if strings.EqualFold(String(condition, "type"), conditionType) {
			generation, _, _ := unstructured.NestedInt64(entry, "observedGeneration")
			return metav1.Condition{
				Type:               conditionType,
				Status:             metav1.ConditionStatus(String(condition, "status")),
				Reason:             String(condition, "reason"),
				Message:            String(condition, "message"),
				ObservedGeneration: generation,
			}
		}
	}
	return metav1.Condition{Type: conditionType}
}

// Annotate sets one annotation. Unlike SetAnnotations, it keeps the others even if one of them is no string.
func Annotate(obj *Object, key, value string) { mark(obj, "annotations", key, value) }

// Label is Annotate for a label.
func Label(obj *Object, key, value string) { mark(obj, "labels", key, value) }

func mark(obj *Object, field, key, value string) {
	metadata, _ := obj.Object["metadata"].(map[string]any)
	marks, isMap := metadata[field].(map[string]any)
	if !isMap {
		marks = map[string]any{}
	}
	marks[key], metadata[field] = value, marks
}

// Named returns an object that has nothing but its identity. An empty version means the preferred one.
func Named(ref Ref, version string) *Object {
	obj := &Object{}
	obj.SetGroupVersionKind(ref.GroupKind().WithVersion(version))
	obj.SetNamespace(ref.Namespace)
	obj.SetName(ref.Name)
	return obj
}

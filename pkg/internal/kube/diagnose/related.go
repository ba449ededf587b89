package diagnose

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
)

const (
	kindEvent      = "Event"
	kindReplicaSet = "ReplicaSet.apps"
)

// Related holds the objects of one namespace that can explain a fault, by object.KindOf.
type Related map[string][]*object.Object

// RelatedKinds returns the kinds that Related holds.
func RelatedKinds() []schema.GroupVersionKind {
	var kinds []schema.GroupVersionKind
	for _, kind := range []string{object.Pod, kindEvent, kindReplicaSet, object.Deployment, object.PersistentVolumeClaim} {
		kinds = append(kinds, schema.ParseGroupKind(kind).WithVersion("v1"))
	}
	return kinds
}

// ListRelated lists the related objects of a namespace, without the kinds that the user may not read.
func ListRelated(ctx context.Context, cluster *kube.Cluster, namespace string) Related {
	kinds := RelatedKinds()
	lists, _ := parallel.Map(kinds, func(kind schema.GroupVersionKind) ([]*object.Object, error) {
		return cluster.List(ctx, kind, namespace, metav1.ListOptions{})
	})
	related := Related{}
	for i, kind := range kinds {
		related[kind.GroupKind().String()] = lists[i]
	}
	return related
}

// workloadsOf returns the objects whose pods do the work of obj.
func (s Related) workloadsOf(obj *object.Object) []*object.Object {
	if !object.IsCustom(obj) {
		return []*object.Object{obj}
	}
	// A controller may also run pods without a Deployment, as OLM does for a catalog.
	return append(s.ownedBy(obj, object.Deployment), obj)
}

// podsOf returns the pods of a workload's current template. Those of an earlier
// one may well be failing: that is often why it is being replaced.
func (s Related) podsOf(workload *object.Object) []*object.Object {
	observed, reports, _ := unstructured.NestedInt64(workload.Object, "status", "observedGeneration")
	if reports && observed < workload.GetGeneration() && object.KindOf(workload) != object.Pod {
		return nil
	}
	pods := s.ownedBy(workload, object.Pod)
	keep := func(label, value string) []*object.Object {
		return slices.DeleteFunc(pods, func(pod *object.Object) bool { return pod.GetLabels()[label] != value })
	}
	switch object.KindOf(workload) {
	case object.Pod:
		return []*object.Object{workload}
	case object.Deployment:
		const revision = "deployment.kubernetes.io/revision"
		for _, replicaSet := range s.ownedBy(workload, kindReplicaSet) {
			if replicaSet.GetAnnotations()[revision] == workload.GetAnnotations()[revision] {
				return s.ownedBy(replicaSet, object.Pod)
			}
		}
		return nil
	case "DaemonSet.apps":
		return keep("pod-template-generation", workload.GetAnnotations()[appsv1.DeprecatedTemplateGeneration])
	default:
		// A StatefulSet is among these: it does not replace a failing pod, so an old one does block it.
		return pods
	}
}

// ownedBy returns owner's objects of a kind, newest first, without those on their way out.
func (s Related) ownedBy(owner *object.Object, kind string) []*object.Object {
	var owned []*object.Object
	for _, obj := range s[kind] {
		if obj.GetDeletionTimestamp() == nil &&
			slices.ContainsFunc(obj.GetOwnerReferences(), func(ref metav1.OwnerReference) bool {
				return ref.UID == owner.GetUID()
			}) {
			owned = append(owned, obj)
		}
	}
	slices.SortFunc(owned, func(a, b *object.Object) int {
		return cmp.Or(b.GetCreationTimestamp().Compare(a.GetCreationTimestamp().Time), cmp.Compare(a.GetName(), b.GetName()))
	})
	return owned
}

// eventsAbout returns the events of obj, newest first.
func (s Related) eventsAbout(obj *object.Object) []*corev1.Event {
	var events []*corev1.Event
	for _, event := range s[kindEvent] {
		if object.String(event, "involvedObject", "uid") == string(obj.GetUID()) {
			events = append(events, object.As[corev1.Event](event))
		}
	}
	// Timestamps have whole seconds, which is too coarse to order by.
	written := func(event *corev1.Event) uint64 {
		version, _ := strconv.ParseUint(event.ResourceVersion, 10, 64)
		return version
	}
	slices.SortFunc(events, func(a, b *corev1.Event) int { return cmp.Compare(written(b), written(a)) })
	return events
}

// warningsAbout returns the warnings of obj that add something to the message known.
func (s Related) warningsAbout(obj *object.Object, known string) []string {
	var lines []string
	for _, event := range s.eventsAbout(obj) {
		message := strings.TrimSpace(event.Message)
		echo := event.Reason == "BackOff" || strings.HasPrefix(message, "Error: ") ||
			(known != "" && strings.Contains(message, known))
		line := event.Reason + ": " + message
		if event.Type == corev1.EventTypeWarning && !echo && len(lines) < maxEvents && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

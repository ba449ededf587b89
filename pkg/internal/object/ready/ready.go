// Package ready decides whether an object works: kstatus, plus the kinds that it gets wrong.
package ready

import (
	"cmp"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Verdict is a judgement of one object.
type Verdict struct {
	Ready bool
	// Reason is set when the object reports a fault, rather than being on its way.
	Reason string
	// Failed means that the fault cannot heal.
	Failed bool
	// Message says what is missing. With Ready, it is a warning.
	Message string
}

// Rule judges an object, which is nil when it does not exist.
type Rule func(*object.Object) Verdict

// Judge is the Rule for an object that should be in working order.
func Judge(obj *object.Object) Verdict {
	if obj == nil {
		return Verdict{Reason: "NotFound", Message: "does not exist"}
	}
	if obj.GetDeletionTimestamp() != nil {
		return Verdict{Reason: "Terminating", Message: "is being deleted"}
	}
	switch object.KindOf(obj) {
	case object.Job:
		return Completed(obj)
	case object.Pod:
		if phase := object.String(obj, "status", "phase"); phase == "Succeeded" || phase == "Failed" {
			return Completed(obj)
		}
		return Verdict{Ready: object.Condition(obj, "Ready").Status == metav1.ConditionTrue}
	case object.APIService:
		return judgeAPIService(obj)
	case object.CSV:
		return judgeCSV(obj)
	case clusterCatalog:
		return judgeClusterCatalog(obj)
	case clusterExtension:
		return judgeClusterExtension(obj)
	case object.Service:
		if object.String(obj, "spec", "type") == "LoadBalancer" &&
			len(object.Maps(obj.Object, "status", "loadBalancer", "ingress")) == 0 {
			return Verdict{Ready: true, Message: "the load balancer has no address yet"}
		}
		return Verdict{Ready: true}
	case object.Deployment:
		if paused, _, _ := unstructured.NestedBool(obj.Object, "spec", "paused"); paused {
			return Verdict{Ready: true, Message: "the rollout is paused"}
		}
	case "DaemonSet.apps", "StatefulSet.apps":
		if object.String(obj, "spec", "updateStrategy", "type") == "OnDelete" {
			return judgeOnDelete(obj)
		}
	}
	return judgeStandard(obj)
}

// judgeOnDelete counts old pods too, since nothing replaces them. kstatus waits
// for ever for such a DaemonSet, and not at all for such a StatefulSet.
func judgeOnDelete(obj *object.Object) Verdict {
	count := func(path ...string) int64 {
		number, _, _ := unstructured.NestedInt64(obj.Object, path...)
		return number
	}
	wanted, working, updated := count("spec", "replicas"), count("status", "readyReplicas"), count("status",
		"updatedReplicas")
	if obj.GetKind() == "DaemonSet" {
		wanted, working = count("status", "desiredNumberScheduled"), count("status", "numberAvailable")
		updated = count("status", "updatedNumberScheduled")
	}
	switch {
	case count("status", "observedGeneration") < obj.GetGeneration():
		return Verdict{Message: "its controller has not seen the change yet"}
	case working < wanted:
		return Verdict{Message: fmt.Sprintf("Ready: %d/%d", working, wanted)}
	case updated < wanted:
		return Verdict{
			Ready: true,
			Message: fmt.Sprintf("%d of %d pods keep the old template until they are deleted (OnDelete)", wanted-updated,
				wanted),
		}
	default:
		return Verdict{Ready: true}
	}
}

// Finishes is the Rule for a Job or Pod that must run to its end. One that is deleted before then has failed.
func Finishes(started *object.Object) Rule {
	return func(obj *object.Object) Verdict {
		deleted := Verdict{Failed: true, Reason: "Deleted", Message: "was deleted before it was seen to finish"}
		if obj == nil || (started.GetUID() != "" && obj.GetUID() != started.GetUID()) {
			return deleted
		}
		// A Pod that is stopped may well exit with 0.
		verdict := Completed(obj)
		if obj.GetDeletionTimestamp() != nil && !verdict.Failed && (!verdict.Ready || object.KindOf(obj) == object.Pod) {
			return deleted
		}
		return verdict
	}
}

// Completed judges a Job or Pod by its status. One that is gone has nothing left to do.
func Completed(obj *object.Object) Verdict {
	if obj == nil {
		return Verdict{Ready: true}
	}
	if object.KindOf(obj) == object.Pod {
		phase := object.String(obj, "status", "phase")
		if phase == "Failed" {
			return Verdict{
				Failed:  true,
				Reason:  cmp.Or(object.String(obj, "status", "reason"), "Failed"),
				Message: cmp.Or(object.String(obj, "status", "message"), "the pod failed"),
			}
		}
		return Verdict{Ready: phase == "Succeeded"}
	}
	if failed := object.Condition(obj, "Failed"); failed.Status == metav1.ConditionTrue {
		return Verdict{Failed: true, Reason: failed.Reason, Message: failed.Message}
	}
	complete := object.Condition(obj, "Complete").Status == metav1.ConditionTrue
	if suspended, _, _ := unstructured.NestedBool(obj.Object, "spec", "suspend"); suspended && !complete {
		return Verdict{Reason: "Suspended", Message: "is suspended, and does not run until its spec.suspend is false"}
	}
	return Verdict{Ready: complete}
}

// Gone is the Rule for an object that has been deleted.
func Gone(deleted *object.Object) Rule {
	return func(obj *object.Object) Verdict {
		if obj == nil || obj.GetUID() != deleted.GetUID() {
			return Verdict{Ready: true}
		}
		var causes []string
		if finalizers := obj.GetFinalizers(); len(finalizers) > 0 {
			causes = append(causes,
				"held by the finalizer "+strings.Join(finalizers, ", ")+", which its controller has not removed")
		}
		for _, name := range []string{"NamespaceDeletionDiscoveryFailure", "NamespaceFinalizersRemaining"} {
			if condition := object.Condition(obj, name); condition.Status == metav1.ConditionTrue {
				causes = append(causes, condition.Message)
			}
		}
		if len(causes) == 0 {
			return Verdict{Message: "is being deleted"}
		}
		return Verdict{Reason: "Finalizer", Message: strings.Join(causes, "; ")}
	}
}

func judgeAPIService(obj *object.Object) Verdict {
	available := object.Condition(obj, "Available")
	if available.Status == metav1.ConditionTrue {
		return Verdict{Ready: true}
	}
	verdict := Verdict{Reason: available.Reason, Message: cmp.Or(available.Message, "not available yet")}
	if port, found, _ := unstructured.NestedInt64(obj.Object, "spec", "service", "port"); found &&
		available.Reason == "FailedDiscoveryCheck" {
		verdict.Message += fmt.Sprintf("; the control plane must be able to reach the pods behind port %d of service %s",
			port, object.String(obj, "spec", "service", "name"))
	}
	return verdict
}

func judgeCSV(obj *object.Object) Verdict {
	phase := object.String(obj, "status", "phase")
	if phase == "Succeeded" {
		return Verdict{Ready: true}
	}
	verdict := Verdict{
		Message: strings.TrimSuffix("phase "+cmp.Or(phase, "not set")+": "+object.String(obj, "status", "message"), ": "),
	}
	// OLM retries a failed CSV.
	if reason := object.String(obj, "status", "reason"); phase == "Failed" || reason == "RequirementsNotMet" {
		verdict.Reason = reason
	}
	return verdict
}

func judgeStandard(obj *object.Object) Verdict {
	result, err := kstatus.Compute(obj)
	if err != nil {
		return Verdict{Ready: true, Message: "its status cannot be read: " + err.Error()}
	}
	if result.Status == kstatus.CurrentStatus {
		return Verdict{Ready: true}
	}
	// kstatus says "Pending termination" while old pods remain, which is usually because the new ones are not ready.
	verdict := Verdict{Message: strings.Replace(result.Message, "Pending termination", "Old pods not yet replaced", 1)}
	if condition := object.Condition(obj, "Ready"); condition.Status == metav1.ConditionFalse {
		verdict.Reason = cmp.Or(condition.Reason, "NotReady")
		verdict.Message = cmp.Or(condition.Message, "Ready is False")
	}
	if result.Status == kstatus.FailedStatus && len(result.Conditions) > 0 {
		verdict.Reason = cmp.Or(result.Conditions[0].Reason, "Stalled")
		verdict.Message = cmp.Or(result.Conditions[0].Message, result.Message)
		// A custom resource's controller may yet recover.
		verdict.Failed = !object.IsCustom(obj)
	}
	return verdict
}

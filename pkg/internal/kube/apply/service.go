package apply

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// When an update leaves out a Service's addresses, the server keeps them, since it has
// usually allocated them. It does the same with two settings that it has not.

// droppedFromService reports whether the object is a Service whose input has dropped a field of the spec.
func (u *update) droppedFromService(name string) bool {
	live := u.fields.child("spec").child(name)
	return object.KindOf(u.input) == object.Service && live != nil && live.written && !live.kept &&
		object.String(u.input, "spec",
			name) == "" && object.String(u.input, "spec", "type") != string(corev1.ServiceTypeExternalName)
}

// resetIPFamilyPolicy asks for the policy that a new Service would get, if the input has dropped its own.
func (u *update) resetIPFamilyPolicy() {
	if !u.droppedFromService("ipFamilyPolicy") {
		return
	}
	policy := corev1.IPFamilyPolicySingleStack
	if object.String(u.input, "spec", "clusterIP") == corev1.ClusterIPNone &&
		isEmpty(valueAt(u.input.Object, "/spec/selector")) {
		policy = corev1.IPFamilyPolicyRequireDualStack
	}
	_ = unstructured.SetNestedField(u.input.Object, string(policy), "spec", "ipFamilyPolicy")
}

// staysHeadless reports whether a Service has no address although the input no longer asks for that.
func (u *update) staysHeadless(reply *object.Object) bool {
	return u.droppedFromService("clusterIP") && object.String(reply, "spec", "clusterIP") == corev1.ClusterIPNone
}

// withoutNodePortsOf returns a copy of a Service that does not ask for the ports which a live one holds until it is
// deleted.
func withoutNodePortsOf(live, service *object.Object) *object.Object {
	held := object.As[corev1.Service](live).Spec
	isHeld := func(number any) bool {
		return number == int64(held.HealthCheckNodePort) ||
			slices.ContainsFunc(held.Ports, func(port corev1.ServicePort) bool { return number == int64(port.NodePort) })
	}
	service = service.DeepCopy()
	for _, port := range object.Maps(service.Object, "spec", "ports") {
		if isHeld(port["nodePort"]) {
			delete(port, "nodePort")
		}
	}
	if isHeld(valueAt(service.Object, "/spec/healthCheckNodePort")) {
		unstructured.RemoveNestedField(service.Object, "spec", "healthCheckNodePort")
	}
	return service
}

package terraform

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// resources has a default request only where neither a request nor a limit is given. Kubernetes takes a limit for both.
func (l launch) resources() corev1.ResourceRequirements {
	requests := map[string]string{"cpu": "100m", "memory": "200Mi"}
	for name := range l.Resources.Limits {
		delete(requests, name)
	}
	return corev1.ResourceRequirements{
		Requests: quantities(merged(requests, l.Resources.Requests)),
		Limits:   quantities(l.Resources.Limits),
	}
}

func quantities(texts map[string]string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, text := range texts {
		list[corev1.ResourceName(name)], _ = resource.ParseQuantity(text) // the spec has checked it
	}
	return list
}

func (l launch) tolerations() []corev1.Toleration {
	var tolerations []corev1.Toleration
	for _, given := range l.Tolerations {
		toleration := corev1.Toleration{
			Key: given.Key, Operator: corev1.TolerationOperator(given.Operator), Value: given.Value,
			Effect: corev1.TaintEffect(given.Effect),
		}
		if given.TolerationSeconds != nil {
			toleration.TolerationSeconds = new(int64(*given.TolerationSeconds))
		}
		tolerations = append(tolerations, toleration)
	}
	return tolerations
}

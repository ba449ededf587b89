package object

import (
	"cmp"
	"slices"
	"strings"
)

// SortForInstall puts each kind after those that it may need. Custom resources
// come last but for webhooks, which would otherwise intercept their own server.
func SortForInstall(objects []*Object) {
	order := []string{
		"Namespace", "CustomResourceDefinition", "PriorityClass", "RuntimeClass", "StorageClass", "IngressClass",
		"ResourceQuota", "LimitRange", "NetworkPolicy",
		"ServiceAccount", "ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding",
		"Secret", "ConfigMap", "PersistentVolume", "PersistentVolumeClaim", "Service",
		"built-in", "APIService", "custom", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
	}
	rank := func(obj *Object) int {
		if IsCustom(obj) {
			return slices.Index(order, "custom")
		}
		if i := slices.Index(order, obj.GetKind()); i >= 0 {
			return i
		}
		return slices.Index(order, "built-in")
	}
	slices.SortStableFunc(objects, func(a, b *Object) int { return cmp.Compare(rank(a), rank(b)) })
}

// IsCustom reports whether obj belongs to an API that Kubernetes does not bring itself.
func IsCustom(obj *Object) bool {
	switch group := obj.GroupVersionKind().Group; group {
	case "admissionregistration.k8s.io", "apiextensions.k8s.io", "apiregistration.k8s.io", "certificates.k8s.io",
		"coordination.k8s.io", "discovery.k8s.io", "flowcontrol.apiserver.k8s.io", "networking.k8s.io", "node.k8s.io",
		"rbac.authorization.k8s.io", "resource.k8s.io", "scheduling.k8s.io", "storage.k8s.io":
		return false
	default:
		return strings.Contains(group, ".")
	}
}

// Runs cuts items into stretches of neighbours with the same key.
func Runs[T any](items []T, key func(T) string) [][]T {
	var runs [][]T
	for i, item := range items {
		if i == 0 || key(item) != key(items[i-1]) {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], item)
	}
	return runs
}

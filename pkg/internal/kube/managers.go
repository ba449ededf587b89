package kube

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CreatorsOf returns the field managers, other than the plugin and the control plane, that may have created an object.
func CreatorsOf(obj metav1.Object) []string {
	var managers []string
	for _, entry := range obj.GetManagedFields() {
		atCreation := entry.Time != nil && entry.Time.Time.Equal(obj.GetCreationTimestamp().Time)
		isCreate := entry.Manager == "kubectl-create"
		if (atCreation || isCreate) && entry.Subresource == "" && !IsOwnManager(entry.Manager) &&
			!strings.HasPrefix(entry.Manager, "kube-") && entry.Manager != "clusterrole-aggregation-controller" {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

// FileManager returns the field manager for an object that a file shares with another, so that each removes only its
// own fields.
func FileManager(file string) string { return FieldManager + "." + file }

// IsOwnManager reports whether a field manager is FieldManager or a FileManager.
func IsOwnManager(manager string) bool {
	return manager == FieldManager || strings.HasPrefix(manager, FileManager(""))
}

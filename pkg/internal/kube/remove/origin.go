package remove

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Origin says how an object came to be a component's. It is part of stored formats.
type Origin string

// The origins of an object.
const (
	// Created objects are deleted when they leave.
	Created Origin = "created"
	// Adopted objects stay, and the fields that were set in them are given back.
	Adopted Origin = "adopted"
	// AdoptedUnnoted objects stay, and lose only the labels and annotations that were set, since it is not known what the
	// rest replaced.
	AdoptedUnnoted Origin = "adopted-unnoted"
	// AdoptedWhole objects stay as they are, since their managedFields do not tell the component's fields from earlier
	// ones.
	AdoptedWhole Origin = "adopted-whole"
)

// OriginOnAdoption returns the origin of an object that a field manager is about to take over.
func OriginOnAdoption(live *object.Object, manager string) Origin {
	untracked := len(live.GetManagedFields()) == 0 && (live.Object["spec"] != nil || live.Object["data"] != nil)
	if untracked || IsManagedBy(live, manager) {
		return AdoptedWhole
	}
	return Adopted
}

// IsManagedBy reports whether a field manager owns any of an object's fields.
func IsManagedBy(live *object.Object, manager string) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == manager
	})
}

package apply

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// markWritten marks the live fields that earlier inputs set.
func (u *update) markWritten(ctx context.Context) error {
	var versions []string
	for _, previous := range u.previous {
		versions = append(versions, previous.GetAPIVersion())
		u.fields.walk(previous.Object, func(value any, live *field) bool {
			live.earlier, live.placeholder = append(live.earlier, value), live.placeholder || isEmpty(value)
			_, isMap := value.(map[string]any)
			if isMap && isEmpty(value) && live.ownedBy(u.Manager) {
				// managedFields list an empty map as they do an atomic one.
				live.atomic = false
			}
			// What fills an empty value is not the input's. A map that the API merges says so field by field.
			live.written = live.written || !isEmpty(value) || isEmpty(live.value) || (isMap && !live.atomic)
			return true
		})
	}
	if u.edit.Tracked && !u.edit.IgnoreOwned {
		entries := u.ownEntries()
		for _, entry := range entries {
			versions = append(versions, entry.APIVersion)
		}
		u.fields.each(func(live *field) {
			live.written = live.written || slices.ContainsFunc(live.owners, func(owner *metav1.ManagedFieldsEntry) bool {
				return len(entries) > 0 && u.isOwn(*owner) && owner.Operation == entries[0].Operation
			})
		})
	}
	if u.edit.Inherits != "" {
		u.fields.each(func(live *field) { live.written = live.written || live.ownedBy(u.edit.Inherits) })
	}
	u.markEmptied()
	// The server would set serviceAccountName again from its deprecated twin.
	u.fields.each(func(live *field) {
		if name, twin := live.child("serviceAccountName"), live.child("serviceAccount"); name != nil && twin != nil &&
			!object.IsCustom(u.live) {
			twin.written = twin.written || name.written
		}
	})
	for version := range sets.New(versions...).Delete(u.live.GetAPIVersion()) {
		if err := u.markRenamed(ctx, version); err != nil {
			return err
		}
	}
	return nil
}

func (u *update) isOwn(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == u.Manager && entry.Subresource == ""
}

// ownEntries returns the managedFields that say what earlier inputs set. One from a server-side apply says just that.
func (u *update) ownEntries() []metav1.ManagedFieldsEntry {
	entries := slices.DeleteFunc(u.live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return !u.isOwn(entry)
	})
	for _, entry := range entries {
		if entry.Operation == metav1.ManagedFieldsOperationApply {
			return []metav1.ManagedFieldsEntry{entry}
		}
	}
	return entries
}

// markRenamed covers an input that has moved to another version of its API, where a field
// may have another name. A field that the earlier version lacks, and that nobody owns, is such a one.
func (u *update) markRenamed(ctx context.Context, apiVersion string) error {
	earlier := u.live.DeepCopy()
	earlier.SetAPIVersion(apiVersion)
	client, err := u.cluster().Client(ctx, earlier.GroupVersionKind(), earlier.GetNamespace())
	if err == nil {
		earlier, err = client.Get(progress.Muted(ctx), earlier.GetName(), metav1.GetOptions{})
	}
	if kube.IsAbsent(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("reading it as %s: %w", apiVersion, err)
	}
	shared := map[*field]bool{}
	u.fields.walk(earlier.Object, func(_ any, live *field) bool {
		shared[live] = true
		return true
	})
	for _, top := range u.fields.children {
		top.each(func(live *field) {
			live.written = live.written || (!shared[live] && len(live.owners) == 0 && top.name() != "status")
		})
	}
	return nil
}

// ownedFields returns the live fields that the input sets, and whether the manager owns them all already.
// The server adds those that a write changes, but not those that have the right value from someone else.
func (u *update) ownedFields() (set *fieldpath.Set, owned bool) {
	set, owned = &fieldpath.Set{}, true
	var visit func(live *field, path fieldpath.Path)
	visit = func(live *field, path fieldpath.Path) {
		if !live.named || isKept(live) || (live.atomic && live.has(isKept)) || isIdentity(path) {
			return
		}
		if live.atomic || live.element.Key != nil || (live.emptyInput && !isMetadataOrStatus(path.String()[1:])) {
			set.Insert(path)
			owned = owned &&
				(live.has(func(f *field) bool { return f.ownedBy(u.Manager) }) || (u.sameInput && !u.wasTakenSince(live)))
		}
		for _, child := range live.children {
			if !live.atomic {
				visit(child, append(slices.Clip(path), child.element))
			}
		}
	}
	for _, top := range u.fields.children {
		visit(top, fieldpath.Path{top.element})
	}
	return set, owned
}

// wasTakenSince reports whether someone has taken a field since the last write. With the same input, only that is worth
// another.
func (u *update) wasTakenSince(live *field) bool {
	return !live.emptyInput && slices.ContainsFunc(live.owners, func(owner *metav1.ManagedFieldsEntry) bool {
		return owner.APIVersion == u.live.GetAPIVersion() &&
			!slices.ContainsFunc(u.ownEntries(), func(own metav1.ManagedFieldsEntry) bool { return owner.Time.Before(own.Time) })
	})
}

func isIdentity(path fieldpath.Path) bool {
	return len(path) <= 2 &&
		slices.Contains([]string{".apiVersion", ".kind", ".metadata.name", ".metadata.namespace"}, path.String())
}

// recordOwnership gives next the live managedFields, with the manager's own replaced by what the input sets.
func (u *update) recordOwnership(next *object.Object) error {
	set, _ := u.ownedFields()
	encoded, err := set.ToJSON()
	if err != nil {
		return fmt.Errorf("recording its fields: %w", err)
	}
	entry := metav1.ManagedFieldsEntry{
		Manager: u.Manager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: next.GetAPIVersion(),
		Time: new(metav1.Now()), FieldsType: "FieldsV1", FieldsV1: &metav1.FieldsV1{},
	}
	entry.FieldsV1.SetRawBytes(encoded)
	next.SetManagedFields(append(slices.DeleteFunc(u.live.GetManagedFields(), func(other metav1.ManagedFieldsEntry) bool {
		return u.isOwn(other) || other.Manager == u.edit.Inherits
	}), entry))
	return nil
}

// IsInstaller reports whether a field manager is a program that writes whole manifests, as the plugin does.
func IsInstaller(owner *metav1.ManagedFieldsEntry) bool {
	return slices.Contains([]string{"kubectl", "kubectl-client-side-apply", "kubectl-create", "helm"}, owner.Manager)
}

// warnOfUntrackedFields says what an object keeps although the input may have dropped it.
func (u *update) warnOfUntrackedFields(ctx context.Context) {
	if !u.edit.Tracked || u.sameInput || len(u.ownEntries()) > 0 || u.edit.Inherits != "" {
		return
	}
	var paths []string
	var visit func(live *field, path string)
	visit = func(live *field, path string) {
		switch {
		case isKept(live) || live.written || live.defaulted || path == ".metadata" || path == ".status":
		case !live.named && live.has(func(f *field) bool { return f.atomic && slices.ContainsFunc(f.owners, IsInstaller) }):
			paths = append(paths, strings.TrimPrefix(path, "."))
		case !live.atomic:
			for _, child := range live.children {
				visit(child, path+child.element.String())
			}
		}
	}
	visit(u.fields, "")
	if len(paths) > 0 {
		progress.Warn(ctx, "%s keeps what kubectl or Helm set, and the input does not: %s", object.RefOf(u.live),
			listOf(paths))
	}
}

// recordAsApplied moves the manager's fields to its entry for server-side apply, and returns the object as it is then.
func (u *update) recordAsApplied(ctx context.Context, written *object.Object) (*object.Object, error) {
	for {
		patch, err := csaupgrade.UpgradeManagedFieldsPatch(written, sets.New(u.Manager), u.Manager)
		if patch == nil {
			return written, err
		}
		reply, err := u.client.Patch(ctx, written.GetName(), types.JSONPatchType, patch,
			metav1.PatchOptions{FieldManager: u.Manager})
		if !apierrors.IsConflict(err) {
			return reply, err
		}
		if written, err = u.client.Get(ctx, written.GetName(), metav1.GetOptions{}); err != nil {
			return nil, err
		}
	}
}

// Override is a field that a write takes back from another field manager.
type Override struct {
	// Field is a path such as spec.ports[port=80,protocol="TCP"].name.
	Field   string
	Manager string
}

// overrides lists the fields that others set, and that have another value in result, or none.
func (u *update) overrides(result *object.Object) []Override {
	next := u.fields.valuesIn(result)
	var found []Override
	var visit func(live *field, path string)
	visit = func(live *field, path string) {
		value, stays := next[live]
		if stays && live.atomic && contains(value, live.value) && contains(live.value, value) {
			return
		}
		if (!stays || live.atomic) && live.takenFrom(u.Manager) {
			for _, owner := range live.owners {
				found = append(found, Override{Field: strings.TrimPrefix(path, "."), Manager: owner.Manager})
			}
		} else if !live.atomic {
			for _, child := range live.children {
				visit(child, path+child.element.String())
			}
		}
	}
	visit(u.fields, "")
	return slices.Compact(found)
}

// listOf keeps a message to about a line.
func listOf(names []string) string {
	const most = 4
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

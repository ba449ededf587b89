package staged

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/remove"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// typeLabel marks an inventory. Its value is the type of step.
const typeLabel = object.Prefix + "inventory"

// Key says where a component's inventory and Lease live.
type Key struct {
	Namespace string
	// Type is the type of step. Name tells apart several of a type in one namespace, and may be empty.
	Type, Name string
}

// Lock returns the component's Lease.
func (k Key) Lock() *lease.Key {
	name := k.Type
	if k.Name != "" {
		name += "." + k.Name
	}
	return &lease.Key{Namespace: k.Namespace, Name: name}
}

func (k Key) objectName() string { return kube.FieldManager + "." + k.Lock().Name }

// Inventory lists the objects that a component owns. It is widened before they
// are written and narrowed after they are pruned, so that a crash loses none.
type Inventory struct {
	Version string `json:"version,omitempty"`
	// Pending says that a run began to apply the entries and has not finished.
	Pending bool    `json:"pending,omitempty"`
	Entries []Entry `json:"objects"`
	// Sensitive names, by object, the fields that were given a sensitive value.
	Sensitive map[string][]string `json:"sensitive,omitempty"`

	// applied holds the objects as last applied, if the Set asked for that.
	applied         []*object.Object
	resourceVersion string
	// created and written are the ConfigMap's times. restoredBy holds who created it, if that was not the plugin.
	created, written time.Time
	restoredBy       []string
	// index holds the place of each of the first indexed entries.
	index   map[object.Ref]int
	indexed int
}

// Entry is one owned object.
type Entry struct {
	object.Ref

	// Digest is of the object as it was last applied.
	Digest string `json:"digest,omitempty"`
	// Origin is recorded for manifests, and is empty in what the first release wrote.
	Origin remove.Origin `json:"origin,omitempty"`
	// Manager is the field manager, where that is not the plugin's usual one.
	Manager string `json:"manager,omitempty"`
	// Empty holds a JSON pointer to each field that the input left empty, which others may fill.
	Empty []string `json:"empty,omitempty"`
	// Keep says that the input had helm.sh/resource-policy: keep.
	Keep bool `json:"keep,omitempty"`
	// Postponed says that the object has left the input, and could not be pruned yet.
	Postponed bool `json:"postponed,omitempty"`
	// Unconfirmed says that pruning it needs --prune, since all of the step's objects left with it.
	Unconfirmed bool `json:"unconfirmed,omitempty"`
}

// Exists reports whether the inventory was found in the cluster.
func (i *Inventory) Exists() bool { return i.resourceVersion != "" }

// Refs returns the owned objects.
func (i *Inventory) Refs() []object.Ref {
	refs := make([]object.Ref, len(i.Entries))
	for n, entry := range i.Entries {
		refs[n] = entry.Ref
	}
	return refs
}

// Owns reports whether the inventory lists ref.
func (i *Inventory) Owns(ref object.Ref) bool { return i.entry(ref).Ref == ref }

// entry returns the zero Entry for an object that is not listed. Entries may be appended between calls, but not
// reordered.
func (i *Inventory) entry(ref object.Ref) Entry {
	if i.index == nil {
		i.index = map[object.Ref]int{}
	}
	for ; i.indexed < len(i.Entries); i.indexed++ {
		i.index[i.Entries[i.indexed].Ref] = i.indexed
	}
	if at, found := i.index[ref]; found {
		return i.Entries[at]
	}
	return Entry{}
}

// RecordsOriginOf reports whether an object's origin is known for certain.
func (i *Inventory) RecordsOriginOf(ref object.Ref) bool { return i.entry(ref).Origin != "" }

func sensitiveKey(ref object.Ref) string { return path.Join(ref.Namespace, ref.String()) }

// Conceal tells secrets of all that is secret in live objects, for a run that does not have their input.
func (i *Inventory) Conceal(secrets *redact.Redactor, live ...*object.Object) {
	secrets.AddSecrets(live...)
	for _, obj := range live {
		fields := i.Sensitive[sensitiveKey(object.RefOf(obj))]
		secrets.AddNames(object.RefOf(obj), fields)
		secrets.AddReplaced(obj, nil, fields)
	}
}

// ManagerOf returns the field manager under which an object is written.
func (i *Inventory) ManagerOf(ref object.Ref) string {
	return cmp.Or(i.entry(ref).Manager, kube.FieldManager)
}

// History returns a remove.Guard.History. Without origin, every object is the component's own.
func (i *Inventory) History(origin func(*object.Object) remove.Origin) func(*object.Object) remove.History {
	if origin == nil {
		return nil
	}
	return func(live *object.Object) remove.History {
		entry := i.entry(object.RefOf(live))
		return remove.History{Origin: origin(live), Keep: entry.Keep, Unconfirmed: entry.Unconfirmed}
	}
}

// hasApplied reports whether an object was last applied as an entry says.
func (i *Inventory) hasApplied(entry Entry) bool { return i.entry(entry.Ref).Digest == entry.Digest }

func entryFor(obj *object.Object) Entry {
	if object.KindOf(obj) == object.Secret {
		// A digest of its data would let a reader of ConfigMaps test guesses. The keys tell whether fields were dropped.
		obj = obj.DeepCopy()
		for _, field := range []string{"data", "stringData"} {
			data, _ := obj.Object[field].(map[string]any)
			for key := range data {
				data[key] = ""
			}
		}
	}
	data, _ := json.Marshal(obj.Object)
	return Entry{Ref: object.RefOf(obj), Digest: fmt.Sprintf("%.8x", sha256.Sum256(data))}
}

// ReadInventory returns a component's inventory, which is empty if there is none.
func ReadInventory(ctx context.Context, cluster *kube.Cluster, key Key) (*Inventory, error) {
	stored, err := cluster.Typed.CoreV1().ConfigMaps(key.Namespace).Get(ctx, key.objectName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return &Inventory{}, nil
	}
	var inventory *Inventory
	if err == nil {
		inventory, err = decode(stored)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the inventory configmap/%s in namespace %s: %w", key.objectName(), key.Namespace, err)
	}
	return inventory, nil
}

// ReadInventories returns a type's inventories in a namespace, or in all for "".
func ReadInventories(
	ctx context.Context,
	cluster *kube.Cluster,
	stepType, namespace string,
) (map[Key]*Inventory, error) {
	list, err := cluster.Typed.CoreV1().ConfigMaps(namespace).
		List(ctx, metav1.ListOptions{LabelSelector: typeLabel + "=" + stepType})
	if err != nil {
		return nil, err
	}
	inventories := map[Key]*Inventory{}
	for _, stored := range list.Items {
		if inventories[keyOf(&stored, stepType)], err = decode(&stored); err != nil {
			return nil, fmt.Errorf("configmap/%s in namespace %s: %w", stored.Name, stored.Namespace, err)
		}
	}
	return inventories, nil
}

func keyOf(stored metav1.Object, stepType string) Key {
	name := strings.TrimPrefix(stored.GetName(), Key{Type: stepType}.objectName())
	return Key{Namespace: stored.GetNamespace(), Type: stepType, Name: strings.TrimPrefix(name, ".")}
}

// replaceWith stores next, on the condition that nobody else has written since this one was read or last replaced.
func (i *Inventory) replaceWith(ctx context.Context, cluster *kube.Cluster, key Key, next *Inventory) error {
	stored, err := next.encode(key)
	if err != nil {
		return err
	}
	stored.ResourceVersion = i.resourceVersion
	client := cluster.Typed.CoreV1().ConfigMaps(key.Namespace)
	var written *corev1.ConfigMap
	if i.Exists() {
		written, err = client.Update(ctx, stored, metav1.UpdateOptions{})
	} else {
		written, err = client.Create(ctx, stored, metav1.CreateOptions{})
	}
	if apierrors.IsConflict(err) {
		// After a lost reply, the write that is in the way is this one.
		if current, readErr := client.Get(ctx, stored.Name,
			metav1.GetOptions{}); readErr == nil && maps.Equal(current.Data, stored.Data) &&
			maps.EqualFunc(current.BinaryData, stored.BinaryData, bytes.Equal) {
			written, err = current, nil
		}
	}
	if err != nil {
		return fmt.Errorf("writing the inventory configmap/%s in namespace %s: %w", key.objectName(), key.Namespace, err)
	}
	i.resourceVersion = written.ResourceVersion
	return nil
}

// Delete forgets a component's objects, unless another run has written since they were read. It is the last write of a
// removal.
func (i *Inventory) Delete(ctx context.Context, cluster *kube.Cluster, key Key) error {
	if !i.Exists() {
		return nil
	}
	err := cluster.Typed.CoreV1().ConfigMaps(key.Namespace).
		Delete(ctx, key.objectName(), *metav1.NewRVDeletionPrecondition(i.resourceVersion))
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting the inventory configmap/%s in namespace %s: %w", key.objectName(), key.Namespace, err)
	}
	return nil
}

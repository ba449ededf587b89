package staged

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/lease"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
)

const (
	// typeLabel marks an inventory. Its value is the type of step.
	typeLabel    = object.Prefix + "inventory"
	format       = "1"
	inventoryKey = "inventory.json"
	appliedKey   = "applied.yaml.gz"
)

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
}

// Entry is one owned object.
type Entry struct {
	object.Ref

	// Digest is of the object as it was last applied.
	Digest string `json:"digest,omitempty"`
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
func (i *Inventory) Owns(ref object.Ref) bool {
	return slices.ContainsFunc(i.Entries, func(entry Entry) bool { return entry.Ref == ref })
}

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

func decode(stored *corev1.ConfigMap) (*Inventory, error) {
	if found := stored.Labels[object.FormatKey]; found != format {
		return nil, fmt.Errorf("its format is %q, and this version reads %q; upgrade the plugin", found, format)
	}
	inventory := &Inventory{resourceVersion: stored.ResourceVersion}
	if err := json.Unmarshal([]byte(stored.Data[inventoryKey]), inventory); err != nil || len(stored.BinaryData[appliedKey]) == 0 {
		return inventory, err
	}
	reader, err := gzip.NewReader(bytes.NewReader(stored.BinaryData[appliedKey]))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(reader)
	if err == nil {
		inventory.applied, err = object.ParseStored(appliedKey, text)
	}
	return inventory, err
}

func (i *Inventory) write(ctx context.Context, cluster *kube.Cluster, key Key) error {
	data, _ := json.Marshal(i)
	stored := applycorev1.ConfigMap(key.objectName(), key.Namespace).
		WithLabels(map[string]string{typeLabel: key.Type, object.FormatKey: format}).
		WithData(map[string]string{inventoryKey: string(data)})
	if len(i.applied) > 0 {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		// Writing to memory cannot fail.
		_, _ = io.WriteString(writer, object.Format(i.applied...))
		_ = writer.Close()
		stored.WithBinaryData(map[string][]byte{appliedKey: packed.Bytes()})
	}
	_, err := cluster.Typed.CoreV1().ConfigMaps(key.Namespace).Apply(ctx, stored, metav1.ApplyOptions{FieldManager: kube.FieldManager, Force: true})
	if err != nil {
		return fmt.Errorf("writing the inventory configmap/%s in namespace %s: %w", key.objectName(), key.Namespace, err)
	}
	return nil
}

// DeleteInventory forgets a component's objects. It is the last write of a removal.
func DeleteInventory(ctx context.Context, cluster *kube.Cluster, key Key) error {
	err := cluster.Typed.CoreV1().ConfigMaps(key.Namespace).Delete(ctx, key.objectName(), metav1.DeleteOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting the inventory configmap/%s in namespace %s: %w", key.objectName(), key.Namespace, err)
	}
	return nil
}

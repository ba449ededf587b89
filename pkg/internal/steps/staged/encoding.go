package staged

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

const (
	// An inventory is in plainFormat, which people and the first release can read, unless that is too large for a
	// ConfigMap.
	plainFormat, packedFormat = "1", "2"

	inventoryKey = "inventory.json"
	packedKey    = "inventory.json.gz"
	appliedKey   = "applied.yaml.gz"

	// maxStored is the API server's limit for a ConfigMap.
	maxStored = 1 << 20
)

func (i *Inventory) encode(key Key) (*corev1.ConfigMap, error) {
	stored := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name:   key.objectName(),
			Labels: map[string]string{typeLabel: key.Type, object.FormatKey: plainFormat},
		},
		BinaryData: map[string][]byte{},
	}
	if len(i.applied) > 0 {
		stored.BinaryData[appliedKey] = pack([]byte(object.Format(i.applied...)))
	}
	data, _ := json.Marshal(i)
	if len(data)+len(stored.BinaryData[appliedKey]) <= maxStored {
		stored.Data = map[string]string{inventoryKey: string(data)}
		return stored, nil
	}
	stored.Labels[object.FormatKey], stored.BinaryData[packedKey] = packedFormat, pack(data)
	if sizeOf(stored) > maxStored || len(data) > textfile.MaxSize {
		return nil, i.errTooLarge()
	}
	return stored, nil
}

func sizeOf(stored *corev1.ConfigMap) int {
	return len(stored.Data[inventoryKey]) + len(stored.BinaryData[packedKey]) + len(stored.BinaryData[appliedKey])
}

func (i *Inventory) errTooLarge() error {
	return fmt.Errorf(
		"the list of the step's %d objects, old and new, passes the limit of 1 MiB even compressed; split the step",
		len(i.Entries),
	)
}

// checkSize refuses an inventory that does not leave room for the marks that a run may add to its entries.
func (i *Inventory) checkSize(key Key) error {
	stored, err := i.encode(key)
	if err == nil && stored.Data == nil && sizeOf(stored) > maxStored*95/100 {
		return i.errTooLarge()
	}
	return err
}

func decode(stored *corev1.ConfigMap) (inventory *Inventory, err error) {
	data := []byte(stored.Data[inventoryKey])
	switch format := stored.Labels[object.FormatKey]; format {
	case plainFormat:
	case packedFormat:
		if data, err = unpack(stored.BinaryData[packedKey]); err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("its format is %q, and this version reads %q and %q; upgrade the plugin", format, plainFormat,
			packedFormat)
	}
	inventory = &Inventory{
		resourceVersion: stored.ResourceVersion,
		created:         stored.CreationTimestamp.Time,
		restoredBy:      kube.CreatorsOf(stored),
	}
	for _, entry := range stored.ManagedFields {
		if entry.Time != nil && entry.Time.After(inventory.written) {
			inventory.written = entry.Time.Time
		}
	}
	if err := json.Unmarshal(data, inventory); err != nil || len(stored.BinaryData[appliedKey]) == 0 {
		return inventory, err
	}
	text, err := unpack(stored.BinaryData[appliedKey])
	if err == nil {
		inventory.applied, err = object.ParseStored(appliedKey, text)
	}
	return inventory, err
}

func pack(data []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	// Writing to memory cannot fail.
	_, _ = writer.Write(data)
	_ = writer.Close()
	return packed.Bytes()
}

func unpack(packed []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return textfile.ReadBytes("its content", reader, textfile.MaxSize)
}

package workflow

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
)

const (
	// recordLabel marks a record. Its value is the file's name.
	recordLabel  = object.Prefix + "record"
	recordFormat = "1"
	recordKey    = "record.json"
	// recordOwner stands as the creator of a namespace that was made for a record.
	recordOwner = "record"
)

// record is a file's content as the cluster has it.
type record struct {
	mutex sync.Mutex
	content
	// stored is nil while there is none.
	stored *corev1.ConfigMap
}

func (w *Workflow) recordName() string { return kube.FieldManager + ".file." + w.file.Name }

func (w *Workflow) readRecord(ctx context.Context) (*record, error) {
	owned := &record{}
	if w.NoRecord {
		return owned, nil
	}
	return owned, w.refresh(ctx, owned)
}

func (w *Workflow) refresh(ctx context.Context, owned *record) error {
	stored, err := w.runner.Cluster.Typed.CoreV1().ConfigMaps(w.file.RecordNamespace).Get(ctx, w.recordName(), metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		owned.content, owned.stored = content{}, nil
		return nil
	case apierrors.IsForbidden(err):
		return fmt.Errorf("reading the file's record: %w\nrecordNamespace can name a namespace in which you have rights", err)
	case err != nil:
		return fmt.Errorf("reading the file's record: %w", err)
	}
	owned.stored = stored
	owned.content, err = decodeRecord(stored)
	return err
}

// update changes the record, and writes it if that made a difference. If another run
// has written meanwhile, the change is made again on what that run left.
func (w *Workflow) update(ctx context.Context, owned *record, change func(*content)) error {
	owned.mutex.Lock()
	defer owned.mutex.Unlock()
	for {
		before, _ := json.Marshal(owned.content)
		change(&owned.content)
		after, _ := json.Marshal(owned.content)
		if w.NoRecord || w.runner.DryRun || string(before) == string(after) {
			return nil
		}
		err := w.store(ctx, owned, string(after))
		if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && (owned.stored == nil || !apierrors.IsNotFound(err)) {
			if err != nil {
				return fmt.Errorf("writing the file's record: %w", err)
			}
			return nil
		}
		if err := w.refresh(ctx, owned); err != nil {
			return err
		}
	}
}

func (w *Workflow) store(ctx context.Context, owned *record, data string) error {
	core := w.runner.Cluster.Typed.CoreV1()
	client := core.ConfigMaps(w.file.RecordNamespace)
	next := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: w.recordName(), Labels: map[string]string{recordLabel: w.file.Name, object.FormatKey: recordFormat}},
		Data:       map[string]string{recordKey: data},
	}
	var written *corev1.ConfigMap
	var err error
	switch {
	case owned.stored == nil:
		if written, err = client.Create(ctx, next, metav1.CreateOptions{}); apierrors.IsNotFound(err) {
			namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.file.RecordNamespace, Annotations: map[string]string{engine.CreatedBy: recordOwner}}}
			if _, err = core.Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err == nil {
				written, err = client.Create(ctx, next, metav1.CreateOptions{})
			}
		}
	case len(owned.Steps)+len(owned.Namespaces) == 0:
		err = client.Delete(ctx, next.Name, *metav1.NewRVDeletionPrecondition(owned.stored.ResourceVersion))
	default:
		next.ResourceVersion = owned.stored.ResourceVersion
		written, err = client.Update(ctx, next, metav1.UpdateOptions{})
	}
	if err == nil {
		owned.stored = written
	}
	return err
}

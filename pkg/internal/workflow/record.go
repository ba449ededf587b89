package workflow

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps"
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

	// queue holds the changes that wait for the mutex, so that steps that start together share a write.
	queueMutex sync.Mutex
	queue      []*queuedChange
}

type queuedChange struct {
	change func(*content)
	err    error
}

func (r *record) entries() []entry {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.Clone(r.Steps)
}

func (r *record) has(owner string) bool {
	_, found := r.find(owner)
	return found
}

func (r *record) find(owner string) (entry, bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if i := slices.IndexFunc(r.Steps, func(e entry) bool { return e.Owner == owner }); i >= 0 {
		return r.Steps[i], true
	}
	return entry{}, false
}

// hasStep goes by the name where the owner is not known.
func (r *record) hasStep(name, owner string) bool {
	return slices.ContainsFunc(r.entries(), func(e entry) bool { return e.isOf(name, owner) })
}

// says reports whether the record has an entry just so, whatever that needs.
func (r *record) says(wanted entry) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return slices.ContainsFunc(r.Steps, func(e entry) bool {
		return e.Owner == wanted.Owner && reflect.DeepEqual(steps.Identity(e.Step), wanted.Step)
	})
}

// wouldChange reports whether a change makes a difference.
func (r *record) wouldChange(change func(*content)) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	next := r.clone()
	change(&next)
	return next.encode() != r.encode()
}

// otherRecord is another file's.
type otherRecord struct {
	content
	file, namespace string
}

// otherRecords returns the records of all other files, or of those in the same namespace if the user may see no more.
func (w *Workflow) otherRecords(ctx context.Context) ([]otherRecord, error) {
	core, records := w.runner.Cluster.Typed.CoreV1(), metav1.ListOptions{LabelSelector: recordLabel}
	all, err := core.ConfigMaps(metav1.NamespaceAll).List(ctx, records)
	if apierrors.IsForbidden(err) {
		all, err = core.ConfigMaps(w.file.RecordNamespace).List(ctx, records)
	}
	if w.NoRecord && apierrors.IsForbidden(err) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the other files' records: %w", err)
	}
	var others []otherRecord
	for _, stored := range all.Items {
		if stored.Namespace == w.file.RecordNamespace && stored.Name == w.recordName() {
			continue
		}
		found, err := decodeRecord(&stored)
		if err != nil {
			return nil, err
		}
		others = append(others, otherRecord{found, stored.Labels[recordLabel], stored.Namespace})
	}
	return others, nil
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
	stored, err := w.runner.Cluster.Typed.CoreV1().ConfigMaps(w.file.RecordNamespace).
		Get(ctx, w.recordName(), metav1.GetOptions{})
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
	if owned.content, err = decodeRecord(stored); err != nil {
		return err
	}
	return w.checkEnvironment(owned.Environment)
}

// checkEnvironment refuses the record of another environment, which more likely means a wrong cluster than a wish.
func (w *Workflow) checkEnvironment(recorded string) error {
	if recorded == "" || recorded == w.Environment || recorded == w.PreviousEnvironment {
		return nil
	}
	wanted := "the environment " + w.Environment
	if w.Environment == "" {
		wanted = "a file without environments"
	}
	return fmt.Errorf("this cluster has %s in the environment %s, and this run is for %s\n"+
		"For two environments on one cluster, give each its own name. After renaming one, use --previous-environment %[2]s",
		w.file.Name, recorded, wanted)
}

// update changes the record, and writes it under the file's Lease if that makes a difference.
func (w *Workflow) update(ctx context.Context, owned *record, edit func(*content)) error {
	change := func(c *content) {
		if edit(c); len(c.Steps)+len(c.Namespaces) > 0 {
			c.Environment = w.Environment
		}
	}
	if !owned.wouldChange(change) {
		return nil
	}
	if err := w.acquire(owned); err != nil {
		return err
	}
	mine := &queuedChange{change: change}
	owned.queueMutex.Lock()
	owned.queue = append(owned.queue, mine)
	owned.queueMutex.Unlock()

	owned.mutex.Lock()
	defer owned.mutex.Unlock()
	owned.queueMutex.Lock()
	queue := owned.queue
	owned.queue = nil
	owned.queueMutex.Unlock()
	err := w.write(ctx, owned, queue)
	for _, queued := range queue {
		queued.err = err
	}
	return mine.err
}

// write makes changes on the condition that the record is as it was read. A run
// without the right to Leases may have written meanwhile; then they are made again on what that left.
func (w *Workflow) write(ctx context.Context, owned *record, queue []*queuedChange) error {
	for {
		next := owned.clone()
		for _, queued := range queue {
			queued.change(&next)
		}
		var err error
		if w.keepsRecord() && next.encode() != owned.encode() {
			err = w.store(ctx, owned, next)
		}
		switch {
		case err == nil:
			owned.content = next
			return nil
		case !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && (owned.stored == nil ||
			!apierrors.IsNotFound(err)):
			return fmt.Errorf("writing the file's record: %w", err)
		}
		if err := w.refresh(ctx, owned); err != nil {
			return err
		}
	}
}

func (w *Workflow) store(ctx context.Context, owned *record, data content) error {
	client := w.runner.Cluster.Typed.CoreV1().ConfigMaps(w.file.RecordNamespace)
	next := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Name:   w.recordName(),
			Labels: map[string]string{recordLabel: w.file.Name, object.FormatKey: recordFormat},
		},
		Data: map[string]string{recordKey: data.encode()},
	}
	var written *corev1.ConfigMap
	var err error
	switch {
	case owned.stored == nil:
		written, err = client.Create(ctx, next, metav1.CreateOptions{})
	case len(data.Steps)+len(data.Namespaces) == 0:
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

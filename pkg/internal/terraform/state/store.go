package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	clientv1 "k8s.io/client-go/kubernetes/typed/core/v1"
)

// maxWhole is the largest state that is stored as it is.
const maxWhole = 1000 << 10

// ErrConflict is returned when someone else has saved since the state was read.
var ErrConflict = errors.New("the stored state was changed by someone else during this run")

// Store is one state, as it was read at one moment. A save takes effect with
// a single conditional write to the head, the object of the state's name, so a
// crash leaves the old state or the new one.
type Store struct {
	client          clientv1.CoreV1Interface
	storage         Storage
	namespace, name string
	exists          bool
	read            *head
	// ours holds the checksum of each value that the head may have without a
	// conflict: the one read, and those sent since, whose replies may be lost.
	ours map[string]bool
}

// Open finds the state in either kind of object. A new one goes to preferred.
func Open(
	ctx context.Context,
	client clientv1.CoreV1Interface,
	namespace, name string,
	preferred Storage,
) (*Store, error) {
	s := &Store{client: client, storage: preferred, namespace: namespace, name: name, read: &head{}}
	var denied error
	for _, storage := range []Storage{ConfigMap, Secret} {
		found, err := getHead(ctx, client, storage, namespace, name)
		switch {
		case apierrors.IsNotFound(err):
		case apierrors.IsForbidden(err):
			denied = err
		case err != nil:
			return nil, fmt.Errorf("reading the state: %w", err)
		case !s.exists, IsEmpty(s.read.value) && !IsEmpty(found.value):
			s.storage, s.read, s.exists = storage, found, true
		case !IsEmpty(found.value):
			return nil, fmt.Errorf("both secret/%s and configmap/%[1]s hold a state: delete the one that is out of date", name)
		}
	}
	// A state that cannot be seen must not be taken for none.
	if denied != nil && (!s.exists || IsEmpty(s.read.value) && s.storage != preferred) {
		return nil, fmt.Errorf("reading the state: %w", denied)
	}
	if s.read.format != "" && s.read.format != format {
		return nil, fmt.Errorf("%s was stored by a newer version of this program", s)
	}
	s.ours = map[string]bool{checksum(s.read.value): true}
	return s, nil
}

// String names the head as kubectl would.
func (s *Store) String() string { return string(s.storage) + "/" + s.name }

// Exists tells whether the head was there, with a state or without.
func (s *Store) Exists() bool { return s.exists }

// Storage returns the kind of object that the state is in.
func (s *Store) Storage() Storage { return s.storage }

// UseClient makes later requests go through client.
func (s *Store) UseClient(client clientv1.CoreV1Interface) { s.client = client }

// Load returns the state as it was when the store was opened. It is empty if there was none.
func (s *Store) Load(ctx context.Context) ([]byte, error) {
	at, split := cutPointer(s.read.value)
	if !split {
		return s.read.value, nil
	}
	text, err := s.readBank(ctx, pointerIn(at))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", s, err)
	}
	return text, nil
}

// Read is Load for a caller that needs the state to be valid.
func (s *Store) Read(ctx context.Context) ([]byte, *File, error) {
	text, err := s.Load(ctx)
	if err != nil {
		return nil, nil, err
	}
	file, err := Parse(text)
	if err != nil {
		return nil, nil, fmt.Errorf("what %s holds is %w", s, err)
	}
	return text, file, nil
}

// LoadBackup returns the state from before the last run that changed it.
func (s *Store) LoadBackup(ctx context.Context) ([]byte, error) {
	if len(s.read.backup) == 0 {
		return nil, fmt.Errorf("%s has no backup yet", s)
	}
	return s.readBank(ctx, pointerIn(s.read.backup))
}

// Create makes an empty head if there is none.
func (s *Store) Create(ctx context.Context) error {
	if _, err := s.head(ctx); err != nil {
		return fmt.Errorf("creating %s: %w", s, err)
	}
	return nil
}

// head reads the head anew, and fails if someone else has saved.
func (s *Store) head(ctx context.Context) (*head, error) {
	found, err := getHead(ctx, s.client, s.storage, s.namespace, s.name)
	if apierrors.IsNotFound(err) {
		s.ours[checksum(nil)] = true
		if err = s.createHead(ctx); err == nil {
			found, err = getHead(ctx, s.client, s.storage, s.namespace, s.name)
		}
	}
	if err == nil && !s.ours[checksum(found.value)] {
		err = ErrConflict
	}
	return found, err
}

// Save stores text. It may be repeated after any error. The state that was
// read becomes the backup, and stays it through further saves.
func (s *Store) Save(ctx context.Context, text []byte) error {
	head, err := s.head(ctx)
	if err != nil || bytes.Equal(head.value, text) {
		return err
	}
	current, split := cutPointer(head.value)
	firstSave := bytes.Equal(head.value, s.read.value)
	if !firstSave && split && pointerIn(current).SHA256 == checksum(text) {
		return nil // only the reply was lost
	}
	backup := head.backup
	if firstSave && !IsEmpty(head.value) {
		if backup = current; !split {
			if backup, err = s.writeBank(ctx, head.value, head.backup); err != nil {
				return err
			}
		}
	}
	value := text
	if len(text) > maxWhole {
		next, err := s.writeBank(ctx, text, current, head.backup, backup)
		if err != nil {
			return err
		}
		value = append([]byte(splitNotice), next...)
	}
	s.ours[checksum(value)] = true
	return head.write(ctx, value, backup)
}

// Erase empties the head, which it leaves, and deletes the chunks.
func (s *Store) Erase(ctx context.Context) error {
	if !s.exists {
		return nil
	}
	head, err := s.head(ctx)
	if err == nil {
		err = head.write(ctx, nil, nil)
	}
	if err == nil {
		err = s.deleteBanks(ctx)
	}
	return err
}

// SizeWarning returns what a user should know of a state of this size, or "".
func (s *Store) SizeWarning(text []byte) string {
	if len(text) > maxSize/2 {
		if size := len(compress(text)); size > maxSize/2 {
			return fmt.Sprintf(
				"the state takes %d MiB when compressed and cannot be saved past %d MiB: split the configuration",
				size>>20,
				maxSize>>20,
			)
		}
	}
	if s.storage == ConfigMap && len(text) > maxWhole*3/4 {
		return fmt.Sprintf("the state takes %d KiB; past %d KiB it is split, and Gardener's Terraformer cannot read it",
			len(text)>>10, maxWhole>>10)
	}
	return ""
}

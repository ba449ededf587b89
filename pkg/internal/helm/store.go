package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// The errors of a Store.
var (
	ErrNotFound = errors.New("the revision does not exist")
	ErrExists   = errors.New("the revision exists already")
)

// Label selectors for revisions.
const (
	ownedByHelm   = "owner=helm,"
	notSuperseded = "status!=" + string(StatusSuperseded)
)

// Store is where Helm keeps the revisions of a namespace. Unlike Helm's own storage, it decodes only those that are
// asked for, and never overwrites one that has changed since it was read.
type Store struct {
	// Kind is Secret or ConfigMap.
	Kind string

	cluster             *kube.Cluster
	namespace, resource string
}

// Entry is what the labels of a stored revision say.
type Entry struct {
	// Ref names its Secret or ConfigMap.
	Ref             object.Ref
	ResourceVersion string
	Release         string
	Number          int
	Status          Status
	Labels          map[string]string
	// Creators holds the field managers that created it. After a restore from a backup, that is not Helm's.
	Creators []string
}

// NewStore returns the store that HELM_DRIVER names, for a namespace or for all.
func NewStore(cluster *kube.Cluster, namespace string) (Store, error) {
	switch name := os.Getenv("HELM_DRIVER"); name {
	case "", "secret", "secrets":
		return Store{object.Secret, cluster, namespace, "secrets"}, nil
	case "configmap", "configmaps":
		return Store{"ConfigMap", cluster, namespace, "configmaps"}, nil
	default:
		return Store{}, fmt.Errorf("HELM_DRIVER is %q, and only secret and configmap keep releases in the cluster", name)
	}
}

// RefOf names the object that holds a revision.
func (s Store) RefOf(release string, number int) object.Ref {
	name := fmt.Sprintf("sh.helm.release.v1.%s.v%d", release, number)
	return object.Ref{Kind: s.Kind, Namespace: s.namespace, Name: name}
}

func (s Store) metadata() metadata.ResourceInterface {
	return s.cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(s.resource)).Namespace(s.namespace)
}

// History returns a release's entries, oldest first.
func (s Store) History(ctx context.Context, release string) ([]Entry, error) {
	return s.entriesOf(s.metadata().List(ctx, metav1.ListOptions{LabelSelector: ownedByHelm + "name=" + release}))
}

// Current returns the entries of all releases that are not superseded, oldest first. While the cluster has a
// kube.ListCache, they may be seconds old.
func (s Store) Current(ctx context.Context) ([]Entry, error) {
	resource := corev1.SchemeGroupVersion.WithResource(s.resource)
	return s.entriesOf(s.cluster.ListMetadata(ctx, resource, s.namespace, ownedByHelm+notSuperseded))
}

func (s Store) entriesOf(found *metav1.PartialObjectMetadataList, err error) ([]Entry, error) {
	if err != nil {
		return nil, fmt.Errorf("listing Helm's revisions: %w", err)
	}
	entries := make([]Entry, len(found.Items))
	for i, item := range found.Items {
		entries[i] = Entry{
			Ref: object.Ref{Kind: s.Kind, Namespace: item.Namespace, Name: item.Name}, ResourceVersion: item.ResourceVersion,
			Release: item.Labels["name"], Status: Status(item.Labels["status"]), Labels: item.Labels,
			Creators: kube.CreatorsOf(&item),
		}
		entries[i].Number, _ = strconv.Atoi(item.Labels["version"])
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Number, b.Number) })
	return entries, nil
}

// Has reports whether a revision exists.
func (s Store) Has(ctx context.Context, release string, number int) (bool, error) {
	_, err := s.metadata().Get(ctx, s.RefOf(release, number).Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

// Read gets a revision by its object's name: the server would answer Helm's query by going through the whole namespace.
func (s Store) Read(ctx context.Context, at Entry) (*Release, error) {
	found, err := s.get(ctx, at.Ref.Name)
	if apierrors.IsNotFound(err) {
		err = ErrNotFound
	}
	if err != nil {
		return nil, fmt.Errorf("reading revision %d: %w", at.Number, err)
	}
	release, err := decode(found.data)
	if err != nil {
		return nil, fmt.Errorf("revision %d is damaged; Helm cannot read it either. To do without it, delete %s/%s",
			at.Number, s.resource, at.Ref.Name)
	}
	for _, label := range []string{"name", "owner", "status", "version", "createdAt", "modifiedAt"} {
		delete(found.Labels, label)
	}
	release.Labels, release.stored.resourceVersion = found.Labels, found.ResourceVersion
	return release, nil
}

// Create stores a new revision.
func (s Store) Create(ctx context.Context, release *Release) error {
	err := s.write(ctx, release, true)
	if apierrors.IsAlreadyExists(err) {
		err = ErrExists
	}
	if err != nil {
		return fmt.Errorf("storing revision %d: %w", release.Version, err)
	}
	return nil
}

// SetStatus stores a revision's new status, with its hooks and its chart's annotations.
// An empty description keeps the old one.
func (s Store) SetStatus(ctx context.Context, release *Release, status Status, description string) error {
	release.SetStatus(status, cmp.Or(description, release.Info.Description))
	if err := s.write(ctx, release, false); err != nil {
		return fmt.Errorf("storing revision %d as %s: %w", release.Version, status, err)
	}
	return nil
}

func (s Store) write(ctx context.Context, release *Release, isNew bool) error {
	stored, err := release.marshal()
	if err != nil {
		return err
	}
	labels := map[string]string{}
	maps.Copy(labels, release.Labels)
	labels["name"], labels["owner"] = release.Name, "helm"
	labels["status"], labels["version"] = string(release.Info.Status), strconv.Itoa(release.Version)
	next := storageObject{data: stored.encoded, ObjectMeta: metav1.ObjectMeta{
		Name: s.RefOf(release.Name, release.Version).Name, Labels: labels, ResourceVersion: stored.resourceVersion,
	}}
	timeLabel := "modifiedAt"
	if isNew {
		timeLabel = "createdAt"
	}
	labels[timeLabel] = strconv.FormatInt(time.Now().Unix(), 10)

	written, err := s.put(ctx, next, isNew)
	if apierrors.IsConflict(err) {
		// After a lost reply, the write that is in the way is this one.
		if current, readErr := s.get(ctx, next.Name); readErr == nil && bytes.Equal(current.data, next.data) {
			written, err = &current, nil
		}
	}
	if err == nil {
		stored.resourceVersion, release.stored = written.GetResourceVersion(), stored
	}
	return err
}

// Delete deletes revisions in the given order, unless they have changed since they were listed.
func (s Store) Delete(ctx context.Context, entries []Entry) error {
	for _, at := range entries {
		err := s.metadata().Delete(ctx, at.Ref.Name, *metav1.NewRVDeletionPrecondition(at.ResourceVersion))
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting revision %d: %w", at.Number, err)
		}
	}
	return nil
}

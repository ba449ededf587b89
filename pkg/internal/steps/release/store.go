package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"

	helm "helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
)

// Label selectors for Helm's records.
const (
	helmOwns      = "owner=helm,"
	notSuperseded = "status!=" + string(helm.StatusSuperseded)
)

// store is where Helm keeps the records of a namespace. Unlike Helm's own
// storage, it decodes only the revisions that are asked for.
type store struct {
	cluster   *kube.Cluster
	namespace string
	// kind is Secret or ConfigMap.
	kind, resource string
	seen           *resourceVersions
}

// entry is what the labels of a record say.
type entry struct {
	objectName, name, namespace string
	resourceVersion             string
	number                      int
	status                      helm.Status
	// lastOwn is the newest revision up to this one that the plugin made, or 0.
	lastOwn int
}

func newStore(cluster *kube.Cluster, namespace string) (store, error) {
	switch name := os.Getenv("HELM_DRIVER"); name {
	case "", "secret", "secrets":
		return store{cluster, namespace, "Secret", "secrets", &resourceVersions{}}, nil
	case "configmap", "configmaps":
		return store{cluster, namespace, "ConfigMap", "configmaps", &resourceVersions{}}, nil
	default:
		return store{}, fmt.Errorf("HELM_DRIVER is %q, and only secret and configmap keep releases in the cluster", name)
	}
}

func (s store) metadata() metadata.ResourceInterface {
	return s.cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource(s.resource)).Namespace(s.namespace)
}

// list returns the entries that match a label selector, oldest first.
func (s store) list(ctx context.Context, selector string) ([]entry, error) {
	return entriesOf(s.metadata().List(ctx, metav1.ListOptions{LabelSelector: helmOwns + selector}))
}

// cached returns a release's entries that are not superseded. They may be seconds old; see history.stillValid.
func (s store) cached(ctx context.Context, cache *kube.ListCache, name string) ([]entry, error) {
	all, err := cache.Metadata(
		ctx,
		corev1.SchemeGroupVersion.WithResource(s.resource),
		s.namespace,
		helmOwns+notSuperseded,
	)
	own := &metav1.PartialObjectMetadataList{}
	for i := 0; err == nil && i < len(all.Items); i++ {
		if all.Items[i].Labels["name"] == name {
			own.Items = append(own.Items, all.Items[i])
		}
	}
	return entriesOf(own, err)
}

func entriesOf(found *metav1.PartialObjectMetadataList, err error) ([]entry, error) {
	if err != nil {
		return nil, fmt.Errorf("reading Helm's records: %w", err)
	}
	entries := make([]entry, len(found.Items))
	for i, item := range found.Items {
		entries[i] = entry{
			objectName: item.Name, name: item.Labels["name"], namespace: item.Namespace,
			resourceVersion: item.ResourceVersion, status: helm.Status(item.Labels["status"]),
		}
		entries[i].number, _ = strconv.Atoi(item.Labels["version"])
		entries[i].lastOwn, _ = strconv.Atoi(item.Labels[stampKey])
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.number, b.number) })
	return entries, nil
}

// helm returns Helm's storage, which takes no context itself.
func (s store) helm(ctx context.Context) *storage.Storage {
	// The same configuration has made the cluster's own clients.
	client, _ := typedcorev1.NewForConfigAndClient(s.cluster.Config, s.cluster.HTTPClient(ctx))
	if s.kind == "ConfigMap" {
		return storage.Init(driver.NewConfigMaps(conditionalConfigMaps{client.ConfigMaps(s.namespace), s.seen}))
	}
	return storage.Init(driver.NewSecrets(conditionalSecrets{client.Secrets(s.namespace), s.seen}))
}

// read gets a record by its name: the server would answer Helm's query by going through the whole namespace.
func (s store) read(ctx context.Context, at entry) (*revision, error) {
	encoded, labels, err := s.get(ctx, at.objectName)
	if apierrors.IsNotFound(err) {
		err = driver.ErrReleaseNotFound
	}
	if err != nil {
		return nil, fmt.Errorf("reading revision %d: %w", at.number, err)
	}
	found, err := decodeRecord(encoded)
	if err != nil {
		return nil, fmt.Errorf(
			"revision %d is damaged; Helm cannot read it either. To do without it, delete %s/%s",
			at.number,
			s.resource,
			at.objectName,
		)
	}
	for _, label := range driver.GetSystemLabels() {
		delete(labels, label)
	}
	found.record.Labels = labels
	return found, nil
}

func (s store) get(ctx context.Context, name string) (encoded []byte, labels map[string]string, err error) {
	const key = "release"
	core := s.cluster.Typed.CoreV1()
	if s.kind == "ConfigMap" {
		stored, err := core.ConfigMaps(s.namespace).Get(ctx, name, metav1.GetOptions{})
		s.seen.note(stored, err)
		return []byte(stored.Data[key]), stored.Labels, err
	}
	stored, err := core.Secrets(s.namespace).Get(ctx, name, metav1.GetOptions{})
	s.seen.note(stored, err)
	return stored.Data[key], stored.Labels, err
}

// mark gives a stored revision a new status. An empty description keeps the old one.
func (s store) mark(ctx context.Context, record *helm.Release, status helm.Status, description string) error {
	record.SetStatus(status, cmp.Or(description, record.Info.Description))
	if err := s.helm(ctx).Update(record); err != nil {
		return fmt.Errorf("recording revision %d as %s: %w", record.Version, status, err)
	}
	return nil
}

func recordName(release string, revision int) string {
	return fmt.Sprintf("%s.%s.v%d", storage.HelmStorageType, release, revision)
}

// errOvertaken means that a program that takes no Lease, such as helm rollback, has made a revision during the run.
var errOvertaken = errors.New("another program has made a newer revision meanwhile; run this again")

// checkNewest fails with errOvertaken if a revision has a successor.
func (s store) checkNewest(ctx context.Context, record *helm.Release) error {
	switch _, err := s.metadata().Get(ctx, recordName(record.Name, record.Version+1), metav1.GetOptions{}); {
	case err == nil:
		return errOvertaken
	case apierrors.IsNotFound(err):
		return nil
	default:
		return fmt.Errorf("looking for a newer revision: %w", err)
	}
}

// purge deletes records in the given order.
func (s store) purge(ctx context.Context, entries []entry) error {
	for _, at := range entries {
		if err := s.metadata().Delete(
			ctx,
			at.objectName,
			*metav1.NewRVDeletionPrecondition(at.resourceVersion),
		); err != nil &&
			!apierrors.IsNotFound(err) {
			return fmt.Errorf("deleting revision %d: %w", at.number, err)
		}
	}
	return nil
}

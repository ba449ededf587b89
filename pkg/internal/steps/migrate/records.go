package migrate

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
	"helm.sh/helm/v3/pkg/release"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	helm2 "k8s.io/helm/pkg/proto/hapi/release"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
)

// maxRecord is far above what Tiller's 20 MiB messages could hold.
const maxRecord = 128 << 20

// record is one revision as Tiller stored it.
type record struct {
	ref       object.Ref
	version   string // the object's resourceVersion
	converted *release.Release
}

// Find returns the named releases of the Tiller in a namespace, or all. One
// that cannot be migrated is among them, and fails when it is planned.
func Find(ctx context.Context, cluster *kube.Cluster, namespace string, names []string) ([]*Release, error) {
	stored, err := listRecords(ctx, cluster, namespace)
	if err != nil {
		return nil, fmt.Errorf("reading Tiller's records: %w", err)
	}
	all := slices.Sorted(maps.Keys(stored))
	if len(names) == 0 {
		names = all
	}
	var releases []*Release
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		r := &Release{Name: name}
		if len(stored[name]) > 0 {
			r.decode(stored[name])
		} else if r.Namespace = migratedTo(ctx, cluster, name); r.Namespace == "" {
			r.err = fmt.Errorf("the Tiller of the namespace %s has no such release%s", namespace, suggest.Hint(name, all))
		}
		releases = append(releases, r)
	}
	return releases, nil
}

func listRecords(ctx context.Context, cluster *kube.Cluster, namespace string) (map[string][]*object.Object, error) {
	stored := map[string][]*object.Object{}
	var denied []error
	for _, kind := range []string{"ConfigMap", "Secret"} {
		found, err := cluster.List(
			ctx,
			corev1.SchemeGroupVersion.WithKind(kind),
			namespace,
			metav1.ListOptions{LabelSelector: "OWNER=TILLER"},
		)
		if apierrors.IsForbidden(err) {
			denied = append(denied, err)
		} else if err != nil {
			return nil, err
		}
		for _, obj := range found {
			name := cmp.Or(obj.GetLabels()["NAME"], obj.GetName())
			stored[name] = append(stored[name], obj)
		}
	}
	if len(stored) == 0 {
		return nil, errors.Join(denied...)
	}
	for _, err := range denied {
		progress.Warn(ctx, "some records may be missing: %v", err)
	}
	return stored, nil
}

// migratedTo finds a release whose records an earlier --cleanup has deleted.
func migratedTo(ctx context.Context, cluster *kube.Cluster, name string) (namespace string) {
	selector, err := labels.ValidatedSelectorFromSet(labels.Set{"owner": "helm", "name": name, migratedLabel: "1"})
	if err != nil {
		return ""
	}
	found, err := cluster.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).
		List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil || len(found.Items) == 0 {
		return ""
	}
	return found.Items[0].Namespace
}

// decode fills in the records, oldest first.
func (r *Release) decode(stored []*object.Object) {
	for _, obj := range stored {
		converted, err := decodeRecord(obj)
		if err == nil && converted.Name != r.Name {
			err = fmt.Errorf("it describes the release %q", converted.Name)
		}
		if err != nil {
			r.err = errors.Join(r.err, fmt.Errorf("%s cannot be decoded: %w", object.RefOf(obj), err))
			continue
		}
		r.records = append(r.records, record{ref: object.RefOf(obj), version: obj.GetResourceVersion(), converted: converted})
	}
	slices.SortFunc(r.records, func(a, b record) int { return a.converted.Version - b.converted.Version })
	for i, rec := range r.records {
		r.Namespace = cmp.Or(rec.converted.Namespace, metav1.NamespaceDefault)
		if i > 0 && rec.converted.Version == r.records[i-1].converted.Version {
			r.err = errors.Join(
				r.err,
				fmt.Errorf(
					"%s and %s both hold revision %d: delete the one that is out of date",
					r.records[i-1].ref,
					rec.ref,
					rec.converted.Version,
				),
			)
		}
	}
}

func decodeRecord(obj *object.Object) (*release.Release, error) {
	data, err := base64.StdEncoding.DecodeString(object.String(obj, "data", "release"))
	if err == nil && object.KindOf(obj) == object.Secret {
		data, err = base64.StdEncoding.DecodeString(string(data))
	}
	if err != nil {
		return nil, err
	}
	// The oldest Tillers did not compress.
	if zipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		if data, err = io.ReadAll(io.LimitReader(zipped, maxRecord)); err != nil {
			return nil, err
		}
	}
	old := &helm2.Release{}
	if err := proto.Unmarshal(data, protoadapt.MessageV2Of(old)); err != nil {
		return nil, err
	}
	return convert(old)
}

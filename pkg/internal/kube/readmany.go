package kube

import (
	"context"
	"path"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
)

const (
	// ManyObjects is the number of objects of one kind from which a list is quicker than reading each by its name.
	ManyObjects = 32
	// bytesPerRequest is how much of a list costs about as much as one request.
	bytesPerRequest = 8 << 10
	// pageBytes is the size that a page after the first should have.
	pageBytes = 2 << 20
)

// query names an object in one version of its kind, or in the preferred one for "".
type query struct {
	object.Ref

	version string
}

func (q query) kind() schema.GroupVersionKind { return q.GroupKind().WithVersion(q.version) }

// read returns each object, or nil in its place. It lists the kinds of which it needs many, and reads by name what the
// lists have not settled. So a user who may not list gets the same result.
func (c *Cluster) read(ctx context.Context, queries []query) ([]*object.Object, error) {
	byKind := map[schema.GroupVersionKind]*search{}
	var searches []*search
	for _, one := range queries {
		if byKind[one.kind()] == nil {
			byKind[one.kind()] = &search{cluster: c, kind: one.kind(), open: sets.New[object.Ref]()}
			searches = append(searches, byKind[one.kind()])
		}
		byKind[one.kind()].open.Insert(one.Ref)
	}
	_ = parallel.Each(searches, func(s *search) error {
		s.run(ctx)
		return nil
	})
	return parallel.Map(queries, func(one query) (*object.Object, error) {
		if s := byKind[one.kind()]; !s.open.Has(one.Ref) {
			return s.found[one.Ref], nil
		}
		return c.get(ctx, one.Ref, one.version)
	})
}

// isWorthListing is false for CRDs, since even a short list of others' has megabytes.
func isWorthListing(kind schema.GroupVersionKind) bool {
	return kind.GroupKind().String() != object.CRD
}

// search looks for objects of one kind in lists.
type search struct {
	cluster  *Cluster
	kind     schema.GroupVersionKind
	resource Resource
	// open holds the objects that have neither been found nor been missing from a whole list.
	open  sets.Set[object.Ref]
	found map[object.Ref]*object.Object
}

func (s *search) run(ctx context.Context) {
	if len(s.open) < ManyObjects || !isWorthListing(s.kind) {
		return
	}
	var err error
	if s.resource, err = s.cluster.Resource(ctx, s.kind); err != nil {
		return
	}
	s.found = map[object.Ref]*object.Object{}
	byNamespace := map[string]sets.Set[object.Ref]{}
	for ref := range s.open {
		if s.resource.Namespaced != (ref.Namespace != "") {
			return // A list would have it under another name.
		}
		if byNamespace[ref.Namespace] == nil {
			byNamespace[ref.Namespace] = sets.New[object.Ref]()
		}
		byNamespace[ref.Namespace].Insert(ref)
	}
	// Nobody expects a run to read the Secrets of namespaces in which it has nothing.
	if len(byNamespace) > 1 && s.kind.GroupKind().String() != object.Secret {
		s.list(ctx, metav1.NamespaceAll, s.open.Clone())
	}
	for namespace, wanted := range byNamespace {
		if wanted = wanted.Intersection(s.open); len(wanted) >= ManyObjects {
			s.list(ctx, namespace, wanted)
		}
	}
}

// list goes from page to page, until others' objects have cost as much as it would to read the rest by name.
func (s *search) list(ctx context.Context, namespace string, wanted sets.Set[object.Ref]) {
	for limit, next, wasted := ManyObjects, "", 0; wasted < len(wanted)*bytesPerRequest; {
		page, size, err := s.page(ctx, namespace, limit, next)
		if err != nil {
			progress.Verbose(ctx, progress.Decisions, "reading %d %s by name, since a list has failed: %v", len(wanted),
				s.resource.Resource, err)
			return
		}
		sizeOfOne := 1 + size/max(1, len(page.Items))
		for _, item := range page.Items {
			obj := &object.Object{Object: item}
			obj.SetGroupVersionKind(s.resource.GroupVersion().WithKind(s.resource.Kind))
			if ref := object.RefOf(obj); wanted.Has(ref) {
				s.found[ref] = obj
				s.open.Delete(ref)
				wanted.Delete(ref)
			} else {
				wasted += sizeOfOne
			}
		}
		if next = page.Metadata.Continue; next == "" {
			s.open = s.open.Difference(wanted)
			return
		}
		limit = max(ManyObjects, min(pageBytes, len(wanted)*bytesPerRequest)/sizeOfOne)
	}
}

type page struct {
	Metadata metav1.ListMeta  `json:"metadata"`
	Items    []map[string]any `json:"items"`
}

// page goes round the dynamic client, which does not tell the size of a reply.
func (s *search) page(ctx context.Context, namespace string, limit int, next string) (found page, size int, err error) {
	prefix := path.Join("/apis", s.resource.Group, s.resource.Version)
	if s.resource.Group == "" {
		prefix = path.Join("/api", s.resource.Version)
	}
	request := s.cluster.Typed.CoreV1().RESTClient().Get().AbsPath(prefix).
		NamespaceIfScoped(namespace, namespace != "").Resource(s.resource.Resource).Param("limit", strconv.Itoa(limit))
	if next != "" {
		request.Param("continue", next)
	}
	body, err := request.DoRaw(retry.Briefly(ctx))
	if err == nil {
		err = json.Unmarshal(body, &found)
	}
	return found, len(body), err
}

package kube

import (
	"context"
	"net/http"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
)

const (
	// listCacheLife keeps a run that was held up, as by a question to the user, from going on with stale objects.
	listCacheLife = 3 * time.Second
	// A list costs about an eighth of a request for each object in it. So one is made only
	// when enough objects have been asked for to pay for it, whatever else the namespace holds.
	objectsPerRequest = 8
	shortestList      = 32
	listGrowth        = 4
)

// ListCache shares lists among the steps of a run that has so far only read. What it
// says may be seconds old, so whoever would write because of it must check again under
// the Lease. It is safe for concurrent use, and its results must not be changed.
type ListCache struct {
	cluster *Cluster
	begun   time.Time

	mutex    sync.Mutex
	asked    map[listQuery]int64
	lists    parallel.Memo[listing, listed]
	metadata parallel.Memo[listQuery, *metav1.PartialObjectMetadataList]
}

// listQuery is the objects of one resource in one namespace that match a label selector.
type listQuery struct {
	resource            schema.GroupVersionResource
	namespace, selector string
}

type listing struct {
	listQuery
	limit int64
}

type listed struct {
	byName   map[string]*object.Object
	complete bool
}

// listCaches keeps a cluster's current ListCache.
type listCaches struct {
	mutex   sync.Mutex
	current *ListCache
	// ended is set by the first write or watch: later steps must see what it brought about.
	ended bool
}

func (s *listCaches) notice(req *http.Request) {
	if req.URL.Query().Has("watch") || isWrite(req) {
		s.end()
	}
}

func (s *listCaches) end() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.current, s.ended = nil, true
}

// ListCache returns the current cache, or nil once the process has written or waited.
func (c *Cluster) ListCache() *ListCache {
	s := &c.listCaches
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.ended && (s.current == nil || time.Since(s.current.begun) > listCacheLife) {
		s.current = &ListCache{cluster: c, begun: time.Now(), asked: map[listQuery]int64{}}
	}
	return s.current
}

// DisableListCache is for whoever finds that another process is changing the cluster.
func (c *Cluster) DisableListCache() { c.listCaches.end() }

// Metadata lists the metadata of the objects that match a label selector.
func (s *ListCache) Metadata(
	ctx context.Context,
	resource schema.GroupVersionResource,
	namespace, selector string,
) (*metav1.PartialObjectMetadataList, error) {
	return s.metadata.Get(
		ctx,
		listQuery{resource, namespace, selector},
		func() (*metav1.PartialObjectMetadataList, error) {
			return s.cluster.Metadata.Resource(resource).
				Namespace(namespace).
				List(ctx, metav1.ListOptions{LabelSelector: selector})
		},
	)
}

// ListMetadata lists the metadata of the objects that match a label selector, from the cache if there is one.
func (c *Cluster) ListMetadata(
	ctx context.Context,
	resource schema.GroupVersionResource,
	namespace, selector string,
) (*metav1.PartialObjectMetadataList, error) {
	if cache := c.ListCache(); cache != nil {
		return cache.Metadata(ctx, resource, namespace, selector)
	}
	return c.Metadata.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
}

// Live is Cluster.Live for objects that are likely to match a label selector.
// One that no list has, for whatever reason, is read by itself.
func (s *ListCache) Live(ctx context.Context, objects []*object.Object, selector string) ([]*object.Object, error) {
	apis, err := s.cluster.APIs(ctx)
	if err != nil {
		return nil, err
	}
	queries := map[*object.Object]listQuery{}
	s.mutex.Lock()
	for _, obj := range objects {
		if resource, served := apis.Find(obj.GroupVersionKind()); served && !resource.Expected &&
			isWorthListing(obj.GroupVersionKind()) {
			queries[obj] = listQuery{resource.GroupVersionResource, obj.GetNamespace(), selector}
			s.asked[queries[obj]]++
		}
	}
	s.mutex.Unlock()
	return parallel.Map(objects, func(obj *object.Object) (*object.Object, error) {
		if live := s.find(ctx, queries[obj], obj.GetName()); live != nil {
			return live, nil
		}
		byName := queryFor(apis, obj)
		return s.cluster.get(ctx, byName.Ref, byName.version)
	})
}

// find looks in ever longer lists, while they cost less than reading each object.
func (s *ListCache) find(ctx context.Context, on listQuery, name string) *object.Object {
	s.mutex.Lock()
	affordable := s.asked[on] * objectsPerRequest
	s.mutex.Unlock()
	for limit := int64(shortestList); limit <= affordable; limit *= listGrowth {
		found, err := s.lists.Get(ctx, listing{on, limit}, func() (listed, error) { return s.list(ctx, listing{on, limit}) })
		if err != nil || found.complete || found.byName[name] != nil {
			return found.byName[name]
		}
	}
	return nil
}

func (s *ListCache) list(ctx context.Context, of listing) (listed, error) {
	client := s.cluster.Dynamic.Resource(of.resource).Namespace(of.namespace)
	page, err := client.List(ctx, metav1.ListOptions{LabelSelector: of.selector, Limit: of.limit})
	if err != nil {
		return listed{}, err
	}
	found := listed{byName: map[string]*object.Object{}, complete: page.GetContinue() == ""}
	for i := range page.Items {
		found.byName[page.Items[i].GetName()] = &page.Items[i]
	}
	return found, nil
}

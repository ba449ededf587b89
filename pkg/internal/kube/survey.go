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
	// surveyLife keeps a run that was held up, as by a question to the user, from going on with old news.
	surveyLife = 3 * time.Second
	// A list costs about an eighth of a request for each object in it. So one is made only
	// when enough objects have been asked for to pay for it, whatever else the namespace holds.
	objectsPerRequest = 8
	shortestList      = 32
	listGrowth        = 4
)

// Survey shares lists among the steps of a run that has so far only looked. What it
// says may be seconds old, so whoever would write on its word must check again under
// the Lease. It is safe for concurrent use, and its results must not be changed.
type Survey struct {
	cluster *Cluster
	begun   time.Time

	mutex    sync.Mutex
	asked    map[shelf]int64
	lists    parallel.Memo[listing, listed]
	metadata parallel.Memo[shelf, *metav1.PartialObjectMetadataList]
}

// shelf is the objects of one resource in one namespace that match a label selector.
type shelf struct {
	resource            schema.GroupVersionResource
	namespace, selector string
}

type listing struct {
	shelf
	limit int64
}

type listed struct {
	byName   map[string]*object.Object
	complete bool
}

// surveyor keeps a cluster's current Survey.
type surveyor struct {
	mutex   sync.Mutex
	current *Survey
	// ended is set by the first write or watch: later steps must see what it brought about.
	ended bool
}

func (s *surveyor) notice(req *http.Request) {
	if req.URL.Query().Has("watch") || isWrite(req) {
		s.end()
	}
}

func (s *surveyor) end() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.current, s.ended = nil, true
}

// Survey returns the current survey, or nil once the process has written or waited.
func (c *Cluster) Survey() *Survey {
	s := &c.surveyor
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if !s.ended && (s.current == nil || time.Since(s.current.begun) > surveyLife) {
		s.current = &Survey{cluster: c, begun: time.Now(), asked: map[shelf]int64{}}
	}
	return s.current
}

// EndSurvey is for whoever finds that another process is changing the cluster.
func (c *Cluster) EndSurvey() { c.surveyor.end() }

// Metadata lists the metadata of the objects that match a label selector.
func (s *Survey) Metadata(
	ctx context.Context,
	resource schema.GroupVersionResource,
	namespace, selector string,
) (*metav1.PartialObjectMetadataList, error) {
	return s.metadata.Get(ctx, shelf{resource, namespace, selector}, func() (*metav1.PartialObjectMetadataList, error) {
		return s.cluster.Metadata.Resource(
			resource,
		).Namespace(
			namespace,
		).List(
			ctx,
			metav1.ListOptions{LabelSelector: selector},
		)
	})
}

// ListMetadata lists the metadata of the objects that match a label selector, from the survey if there is one.
func (c *Cluster) ListMetadata(
	ctx context.Context,
	resource schema.GroupVersionResource,
	namespace, selector string,
) (*metav1.PartialObjectMetadataList, error) {
	if survey := c.Survey(); survey != nil {
		return survey.Metadata(ctx, resource, namespace, selector)
	}
	return c.Metadata.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
}

// Live is Cluster.Live for objects that are likely to match a label selector.
// One that no list has, for whatever reason, is read by itself.
func (s *Survey) Live(ctx context.Context, objects []*object.Object, selector string) ([]*object.Object, error) {
	apis, err := s.cluster.APIs(ctx)
	if err != nil {
		return nil, err
	}
	shelves := map[*object.Object]shelf{}
	s.mutex.Lock()
	for _, obj := range objects {
		if resource, served := apis.Find(obj.GroupVersionKind()); served && !resource.Expected {
			shelves[obj] = shelf{resource.GroupVersionResource, obj.GetNamespace(), selector}
			s.asked[shelves[obj]]++
		}
	}
	s.mutex.Unlock()
	return parallel.Map(objects, func(obj *object.Object) (*object.Object, error) {
		if live := s.find(ctx, shelves[obj], obj.GetName()); live != nil {
			return live, nil
		}
		return s.cluster.live(ctx, apis, obj)
	})
}

// find looks in ever longer lists, as far as they are paid for.
func (s *Survey) find(ctx context.Context, on shelf, name string) *object.Object {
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

func (s *Survey) list(ctx context.Context, of listing) (listed, error) {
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

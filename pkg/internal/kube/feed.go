package kube

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// linger keeps a feed open for the next step, which would otherwise list the namespace again.
const linger = 10 * time.Second

type feedKey struct {
	kind      schema.GroupVersionKind
	namespace string
}

// feed is one watch, for any number of readers.
type feed struct {
	objects []*object.Object
	// changed is closed, and replaced, whenever objects is.
	changed chan struct{}
	readers int
	stop    context.CancelFunc
}

// feeds holds the open feeds. Its mutex guards their fields too.
type feeds struct {
	mutex sync.Mutex
	open  map[feedKey]*feed
}

// Follow calls see with all objects of a kind in a namespace, and again after changes, until ctx ends.
// Callers share one watch, so they see none before its first list, or if the user may not watch them.
func (c *Cluster) Follow(
	ctx context.Context,
	kind schema.GroupVersionKind,
	namespace string,
	see func([]*object.Object),
) {
	key := feedKey{kind, namespace}
	shared := c.join(ctx, key)
	defer func() { time.AfterFunc(linger, func() { c.leave(key) }) }()
	for {
		c.feeds.mutex.Lock()
		objects, changed := shared.objects, shared.changed
		c.feeds.mutex.Unlock()
		see(objects)
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (c *Cluster) join(ctx context.Context, key feedKey) *feed {
	c.feeds.mutex.Lock()
	defer c.feeds.mutex.Unlock()
	shared := c.feeds.open[key]
	if shared == nil {
		shared = &feed{changed: make(chan struct{})}
		c.feeds.open[key] = shared
		// The watch outlives the step that began it.
		ctx, shared.stop = context.WithCancel(progress.Muted(context.WithoutCancel(ctx)))
		go c.fill(ctx, key, shared)
	}
	shared.readers++
	return shared
}

func (c *Cluster) fill(ctx context.Context, key feedKey, shared *feed) {
	_ = c.Watch(ctx, key.kind, key.namespace, metav1.ListOptions{}, func(objects []*object.Object) bool {
		c.feeds.mutex.Lock()
		defer c.feeds.mutex.Unlock()
		close(shared.changed)
		shared.objects, shared.changed = objects, make(chan struct{})
		return false
	})
}

func (c *Cluster) leave(key feedKey) {
	c.feeds.mutex.Lock()
	defer c.feeds.mutex.Unlock()
	shared := c.feeds.open[key]
	if shared.readers--; shared.readers == 0 {
		shared.stop()
		delete(c.feeds.open, key)
	}
}

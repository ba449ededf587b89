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

// idleWatchLife keeps a watch open for the next step, which would otherwise list the namespace again.
const idleWatchLife = 10 * time.Second

type watchKey struct {
	kind      schema.GroupVersionKind
	namespace string
}

// sharedWatch is one watch, for any number of readers.
type sharedWatch struct {
	objects []*object.Object
	// changed is closed, and replaced, whenever objects is.
	changed chan struct{}
	readers int
	stop    context.CancelFunc
}

// sharedWatches holds the open watches. Its mutex guards their fields too.
type sharedWatches struct {
	mutex sync.Mutex
	open  map[watchKey]*sharedWatch
}

// Follow calls see with all objects of a kind in a namespace, and again after changes, until ctx ends.
// Callers share one watch, so they see none before its first list, or if the user may not watch them.
func (c *Cluster) Follow(
	ctx context.Context,
	kind schema.GroupVersionKind,
	namespace string,
	see func([]*object.Object),
) {
	key := watchKey{kind, namespace}
	shared := c.join(ctx, key)
	defer func() { time.AfterFunc(idleWatchLife, func() { c.leave(key) }) }()
	for {
		c.sharedWatches.mutex.Lock()
		objects, changed := shared.objects, shared.changed
		c.sharedWatches.mutex.Unlock()
		see(objects)
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (c *Cluster) join(ctx context.Context, key watchKey) *sharedWatch {
	c.sharedWatches.mutex.Lock()
	defer c.sharedWatches.mutex.Unlock()
	shared := c.sharedWatches.open[key]
	if shared == nil {
		shared = &sharedWatch{changed: make(chan struct{})}
		c.sharedWatches.open[key] = shared
		// The watch outlives the step that began it.
		ctx, shared.stop = context.WithCancel(progress.Muted(context.WithoutCancel(ctx)))
		go c.fill(ctx, key, shared)
	}
	shared.readers++
	return shared
}

func (c *Cluster) fill(ctx context.Context, key watchKey, shared *sharedWatch) {
	_ = c.Watch(ctx, key.kind, key.namespace, metav1.ListOptions{}, func(objects []*object.Object) bool {
		c.sharedWatches.mutex.Lock()
		defer c.sharedWatches.mutex.Unlock()
		close(shared.changed)
		shared.objects, shared.changed = objects, make(chan struct{})
		return false
	})
}

func (c *Cluster) leave(key watchKey) {
	c.sharedWatches.mutex.Lock()
	defer c.sharedWatches.mutex.Unlock()
	shared := c.sharedWatches.open[key]
	if shared.readers--; shared.readers == 0 {
		shared.stop()
		delete(c.sharedWatches.open, key)
	}
}

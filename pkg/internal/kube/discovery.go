package kube

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// UnknownKindError is a kind that the cluster does not serve.
type UnknownKindError struct {
	Kind schema.GroupVersionKind
}

func (e *UnknownKindError) Error() string {
	return fmt.Sprintf(
		"the cluster has no kind %s in %s; install its CRD first, or use a version that the cluster serves",
		e.Kind.Kind,
		e.Kind.GroupVersion(),
	)
}

// APIs returns what the cluster serves, asking it the first time only. An
// aggregated API that is down is an error only to those who need it.
func (c *Cluster) APIs(ctx context.Context) (*APIs, error) {
	c.discovery.Lock()
	defer c.discovery.Unlock()
	if c.apis != nil {
		return c.apis, nil
	}
	groups, lists, err := c.Typed.ServerGroupsAndResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && (!partial || ctx.Err() != nil) {
		return nil, fmt.Errorf("discovering the cluster's APIs: %w", err)
	}
	apis := newAPIs(groups, lists)
	for version, cause := range failed {
		apis.broken[version.Group] = fmt.Errorf("the API %s is unavailable: %w", version, cause)
	}
	c.apis = apis.With(c.expected)
	return c.apis, nil
}

// ForgetAPIs makes the next caller of APIs ask the cluster again.
func (c *Cluster) ForgetAPIs() {
	c.discovery.Lock()
	defer c.discovery.Unlock()
	c.apis = nil
}

// Expect makes APIs include the CRDs among objects, which a preview only plans to create.
func (c *Cluster) Expect(objects []*object.Object) {
	c.discovery.Lock()
	defer c.discovery.Unlock()
	c.expected = append(c.expected, objects...)
	if c.apis != nil {
		c.apis = c.apis.With(objects)
	}
}

// AwaitAPIs returns once discovery lists what the CRDs among objects serve.
// It trails their Established condition by a moment, and cannot be watched.
func (c *Cluster) AwaitAPIs(ctx context.Context, objects []*object.Object) error {
	for delay := retry.Backoff().DelayFunc(); ; {
		c.ForgetAPIs()
		apis, err := c.APIs(ctx)
		if err != nil || apis.With(objects) == apis {
			return err
		}
		if err := retry.Pause(ctx, delay()); err != nil {
			return fmt.Errorf("waiting for the new APIs to be served: %w", err)
		}
	}
}

// Resource returns the resource of a kind, or an *UnknownKindError.
func (c *Cluster) Resource(ctx context.Context, kind schema.GroupVersionKind) (Resource, error) {
	apis, err := c.APIs(ctx)
	if err != nil {
		return Resource{}, err
	}
	if resource, found := apis.Find(kind); found {
		return resource, nil
	}
	if err := apis.broken[kind.Group]; err != nil {
		return Resource{}, err
	}
	return Resource{}, &UnknownKindError{Kind: kind}
}

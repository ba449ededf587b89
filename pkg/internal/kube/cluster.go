// Package kube is the connection to a cluster: one transport with retries, one
// rate limit and one discovery cache for all of a run's steps.
package kube

import (
	"context"
	"fmt"
	"net/http"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // OIDC credentials
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// FieldManager owns the fields that the plugin writes, except in Helm releases.
const FieldManager = "kubectl-bootstrap"

// The API server's own fairness does the real limiting; this stops a runaway.
const (
	requestsPerSecond = 2500
	requestBurst      = 5000
)

// Cluster holds the clients for one cluster. It is safe for concurrent use.
type Cluster struct {
	// Context is the name of the kubeconfig context.
	Context string
	// Kubeconfig is the file that the user has named in place of the usual ones, or "".
	Kubeconfig string
	// Config is for connections that cannot share the transport, such as a port-forward.
	Config   *rest.Config
	Typed    *kubernetes.Clientset
	Dynamic  dynamic.Interface
	Metadata metadata.Interface
	// Version is known once Reach has succeeded.
	Version version.Info

	transport     http.RoundTripper
	listCaches    listCaches
	sharedWatches sharedWatches

	discovery sync.Mutex
	apis      *APIs
	expected  []*object.Object
}

// New makes the clients for config without contacting the cluster.
func New(contextName string, config *rest.Config) (*Cluster, error) {
	config = rest.CopyConfig(config)
	// A timeout on the client would cut watches, so the transport applies it per attempt.
	attemptTimeout := config.Timeout
	config.Timeout = 0
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	if config.RateLimiter == nil {
		config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(requestsPerSecond, requestBurst)
	}
	config.WarningHandlerWithContext = warnings{}
	config.UserAgent = FieldManager

	base, err := rest.TransportFor(config)
	if err != nil {
		return nil, fmt.Errorf("setting up the connection to %s: %w", config.Host, err)
	}
	retrying := &retry.Transport{
		Base:                 fenced(base),
		AttemptTimeout:       attemptTimeout,
		RefreshesCredentials: config.ExecProvider != nil || config.AuthProvider != nil,
	}
	cluster := &Cluster{
		Context:       contextName,
		Config:        config,
		sharedWatches: sharedWatches{open: map[watchKey]*sharedWatch{}},
	}
	cluster.transport = roundTripper(func(req *http.Request) (*http.Response, error) {
		cluster.listCaches.notice(req)
		return retrying.RoundTrip(req)
	})
	client := &http.Client{Transport: cluster.transport}
	if cluster.Typed, err = kubernetes.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if cluster.Dynamic, err = newDynamicClient(config, client); err != nil {
		return nil, err
	}
	if cluster.Metadata, err = metadata.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	return cluster, nil
}

// HTTPClient returns a client whose requests all run under ctx, for libraries that take no context.
func (c *Cluster) HTTPClient(ctx context.Context) *http.Client {
	return &http.Client{Transport: roundTripper(func(req *http.Request) (*http.Response, error) {
		return c.transport.RoundTrip(req.WithContext(ctx))
	})}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// warnings passes the API server's warnings to the step that caused them.
type warnings struct{}

func (warnings) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if text != "" {
		progress.Warn(ctx, "%s", text)
	}
}

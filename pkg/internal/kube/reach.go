package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptrace"
	"net/url"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/retry"
)

const (
	// firstContact is how long a cluster that has never answered may take to.
	firstContact = 5 * time.Second
	// credentialsTimeout leaves a credential plugin time for a login in the browser.
	credentialsTimeout = 3 * time.Minute
)

// Reach makes first contact. Without a timeout it fails within seconds; with
// one, it waits that long for a cluster that is still starting.
func (c *Cluster) Reach(ctx context.Context, timeout time.Duration) error {
	var err error
	if timeout > 0 {
		err = c.awaitReady(ctx, timeout)
	}
	if err == nil {
		err = c.fetchVersion(ctx)
	}
	var urlErr *url.Error
	if errors.As(err, &urlErr) {
		err = urlErr.Err
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the cluster at %s rejects the credentials of context %q; log in again", c.Config.Host, c.Context)
	case timeout > 0:
		return fmt.Errorf("cannot reach the cluster at %s (context %q): %w", c.Config.Host, c.Context, err)
	default:
		return fmt.Errorf(
			"cannot reach the cluster at %s (context %q): %w\n"+
				"Check the context, or use --wait-for-cluster if the cluster is still starting",
			c.Config.Host,
			c.Context,
			err,
		)
	}
}

func (c *Cluster) fetchVersion(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(progress.Muted(ctx))
	defer cancel(nil)
	giveUp := time.AfterFunc(credentialsTimeout, func() { cancel(errors.New("no answer")) })
	defer giveUp.Stop()
	// The clock starts with the first connection, which follows any login.
	startClock := sync.OnceFunc(func() { giveUp.Reset(firstContact) })
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GetConn: func(string) { startClock() }})
	found, err := c.Typed.ServerVersionWithContext(ctx)
	if err == nil {
		c.Version = *found
	}
	return err
}

func (c *Cluster) awaitReady(ctx context.Context, timeout time.Duration) error {
	progress.Note(ctx, "waiting up to %s for the cluster at %s", timeout, c.Config.Host)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("not ready after %s", timeout))
	defer cancel()
	for delay := retry.Backoff().DelayFunc(); ; {
		// A starting server also denies requests, until it has loaded its roles.
		err := c.Typed.DiscoveryClient.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
		if err == nil || retry.Pause(ctx, delay()) != nil {
			return err
		}
	}
}

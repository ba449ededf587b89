// Package retry makes requests to the API server survive what passes:
// throttling, restarts, lost connections, and webhooks that are still starting.
package retry

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
)

// serverTimeout is a little over the minute after which the API server gives up on a request.
const serverTimeout = 65 * time.Second

// Transport repeats a request until it gets a lasting answer or its context ends.
type Transport struct {
	Base http.RoundTripper
	// AttemptTimeout bounds one attempt of a request that is no watch or followed log.
	AttemptTimeout time.Duration
	// RefreshesCredentials says that Base fetches new credentials after a 401.
	RefreshesCredentials bool
}

// Backoff returns the pauses between attempts.
func Backoff() wait.Backoff {
	return wait.Backoff{Duration: 25 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 10, Cap: 2 * time.Second}
}

// Pause waits for delay, or returns why ctx ended.
func Pause(ctx context.Context, delay time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(delay):
		return nil
	}
}

type brieflyKey struct{}

// Briefly returns a context whose requests do not wait for ever for an API that answers with an error.
func Briefly(ctx context.Context) context.Context { return context.WithValue(ctx, brieflyKey{}, true) }

// RoundTrip implements http.RoundTripper.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	payload, err := readBody(req.Body)
	if err != nil {
		return nil, err
	}
	ctx, started, delay := req.Context(), time.Now(), Backoff().DelayFunc()
	var lastReason string
	var maybeDone bool
	for attempt := 1; ; attempt++ {
		resp, next, err := t.attempt(req, payload)
		if err != nil && ctx.Err() != nil {
			return nil, gaveUp(ctx, lastReason)
		}
		if err == nil && maybeDone && req.Method == http.MethodPost && resp.StatusCode == http.StatusConflict &&
			next.attempts == once {
			return t.recoverCreate(req, payload, resp, started)
		}
		if attempt >= next.attempts || (next.maybeDone && req.Method == http.MethodPost && generatesName(payload)) {
			return resp, err
		}
		if next.reason != lastReason {
			progress.Note(ctx, "retrying %s %s: %s", req.Method, req.URL.Path, next.reason)
		}
		lastReason, maybeDone = next.reason, maybeDone || next.maybeDone
		if Pause(ctx, max(delay(), next.retryAfter)) != nil {
			return nil, gaveUp(ctx, lastReason)
		}
	}
}

func gaveUp(ctx context.Context, lastReason string) error {
	if lastReason == "" {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w while retrying: %s", context.Cause(ctx), lastReason)
}

// attempt sends the request once. It reads the whole reply, unless that is a
// stream, so that a connection that breaks halfway is retried as well.
func (t *Transport) attempt(req *http.Request, payload []byte) (*http.Response, verdict, error) {
	ctx, query := req.Context(), req.URL.Query()
	streams := query.Get("watch") == "true" || query.Get("follow") == "true"
	if !streams {
		timeout := t.AttemptTimeout
		if timeout == 0 {
			timeout = serverTimeout
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	clone := req.Clone(ctx)
	clone.Body, clone.GetBody = nil, nil
	if len(payload) > 0 {
		clone.Body = io.NopCloser(bytes.NewReader(payload))
	}
	resp, err := t.Base.RoundTrip(clone)
	if err != nil {
		return nil, classifyError(err), err
	}
	if streams && resp.StatusCode == http.StatusOK {
		return resp, verdict{attempts: once}, nil
	}
	body, err := readBody(resp.Body)
	if err != nil {
		return nil, classifyError(err), err
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	if resp.StatusCode == http.StatusUnauthorized && t.RefreshesCredentials {
		return resp, verdict{attempts: twice, reason: "the credentials have expired"}, nil
	}
	return resp, classifyResponse(req, resp, body), nil
}

func readBody(body io.ReadCloser) ([]byte, error) {
	if body == nil {
		return nil, nil
	}
	defer func() { _ = body.Close() }()
	return io.ReadAll(body)
}

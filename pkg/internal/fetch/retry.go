package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"oras.land/oras-go/v2/registry/remote/errcode"
	"oras.land/oras-go/v2/registry/remote/retry"
)

const (
	attempts        = 5
	firstRetryDelay = 200 * time.Millisecond
	// longestRetryDelay bounds what a Retry-After may ask for.
	longestRetryDelay = 10 * time.Second
)

// StatusError is a reply other than 200. A 404 is fs.ErrNotExist.
type StatusError int

func (e StatusError) Error() string { return fmt.Sprintf("%d %s", int(e), http.StatusText(int(e))) }

// Is serves errors.Is.
func (e StatusError) Is(target error) bool {
	return target == fs.ErrNotExist && e == http.StatusNotFound
}

// StatusOf returns the status with which a web server or a registry refused, or 0.
func StatusOf(err error) int {
	if reply, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return reply.StatusCode
	}
	status, _ := errors.AsType[StatusError](err)
	return int(status)
}

// WithoutURL returns the cause of a failed request without the URL, which may be signed.
func WithoutURL(err error) error {
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	}
	return err
}

// failureKey holds, in a context, why its last attempt failed. The retrying transport forgets that when time runs out.
type failureKey struct{}

// WithAttempts returns a context in which requests note their failures, for Cause.
func WithAttempts(ctx context.Context) context.Context {
	return context.WithValue(ctx, failureKey{}, new(atomic.Pointer[error]))
}

// Cause returns err, or if the context has ended, why it has, and what was being retried then.
func Cause(ctx context.Context, err error) error {
	if ctx.Err() == nil {
		return err
	}
	if last, notes := ctx.Value(failureKey{}).(*atomic.Pointer[error]); notes && last.Load() != nil {
		return fmt.Errorf("%w while retrying: %s", context.Cause(ctx), (*last.Load()).Error())
	}
	return context.Cause(ctx)
}

func noteAttempt(ctx context.Context, reply *http.Response, err error) {
	last, notes := ctx.Value(failureKey{}).(*atomic.Pointer[error])
	if !notes || (err != nil && ctx.Err() != nil) {
		return // An attempt that the context has ended says nothing about the server.
	}
	if again, _ := isRetryable(reply, err); !again {
		last.Store(nil)
		return
	}
	if err == nil {
		err = StatusError(reply.StatusCode)
	}
	last.Store(&err)
}

func isRetryable(reply *http.Response, err error) (bool, error) {
	if err != nil {
		return mayPass(err), nil
	}
	return retry.DefaultPredicate(reply, nil)
}

func retryPolicy() retry.Policy {
	return &retry.GenericPolicy{
		Retryable: isRetryable,
		Backoff:   retry.ExponentialBackoff(firstRetryDelay, 2, 0.1), MaxWait: longestRetryDelay, MaxRetry: attempts - 1,
	}
}

func mayPass(err error) bool {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return !lookup.IsNotFound
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Op != "remote error" // a TLS alert is a refusal
	}
	// net/http exports no type for these.
	return errors.Is(err, errSilent) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		slices.ContainsFunc([]string{"TLS handshake timeout", "http2: ", "stream error"}, func(text string) bool {
			return strings.Contains(err.Error(), text)
		})
}

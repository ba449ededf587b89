package fetch

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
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

func retryPolicy() retry.Policy {
	return &retry.GenericPolicy{
		Retryable: func(reply *http.Response, err error) (bool, error) {
			if err != nil {
				return mayPass(err), nil
			}
			return retry.DefaultPredicate(reply, nil)
		},
		Backoff: retry.ExponentialBackoff(firstRetryDelay, 2, 0.1), MaxWait: longestRetryDelay, MaxRetry: attempts - 1,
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
		slices.ContainsFunc(
			[]string{"TLS handshake timeout", "http2: ", "stream error"},
			func(text string) bool { return strings.Contains(err.Error(), text) },
		)
}

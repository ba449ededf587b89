package download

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
	"time"

	"oras.land/oras-go/v2/registry/remote/errcode"
)

const (
	attempts        = 5
	firstRetryDelay = 200 * time.Millisecond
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

// Retrying repeats fetch for a few seconds while it fails in a way that may pass.
// Its error leaves out the URL, which may be signed.
func Retrying[T any](ctx context.Context, fetch func() (T, error)) (T, error) {
	for attempt := 1; ; attempt++ {
		value, err := fetch()
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		if err == nil || attempt == attempts || !mayPass(err) {
			return value, err
		}
		select {
		case <-time.After(firstRetryDelay << (attempt - 1)):
		case <-ctx.Done():
			return value, context.Cause(ctx)
		}
	}
}

func mayPass(err error) bool {
	if status := StatusOf(err); status != 0 {
		return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return !lookup.IsNotFound
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Op != "remote error" // a TLS alert is a refusal
	}
	// net/http exports no type for these.
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		slices.ContainsFunc([]string{"TLS handshake timeout", "http2: ", "stream error"}, func(text string) bool { return strings.Contains(err.Error(), text) })
}

// Package download gets text files over HTTP.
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
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/textfile"
)

// statusError is a reply other than 200.
type statusError int

func (e statusError) Error() string { return fmt.Sprintf("%d %s", int(e), http.StatusText(int(e))) }

func (e statusError) Is(target error) bool {
	return target == fs.ErrNotExist && e == http.StatusNotFound
}

// Text returns the file at a URL, decoded as by textfile.Read. It tries for a few seconds
// to get past a failure that may pass. The error for a 404 is fs.ErrNotExist.
func Text(ctx context.Context, address string) ([]byte, error) {
	shown := Redacted(address)
	progress.Waiting(ctx, "the download of %s", shown)
	var text []byte
	var failure error
	backoff := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Steps: 5}
	// Its error is ctx's, or says that the attempts are used up.
	_ = wait.ExponentialBackoffWithContext(ctx, backoff, func(ctx context.Context) (bool, error) {
		text, failure = get(ctx, address)
		return !mayPass(failure), nil
	})
	if ctx.Err() != nil {
		failure = context.Cause(ctx)
	}
	if failure != nil {
		return nil, fmt.Errorf("downloading %s: %w", shown, failure)
	}
	return text, nil
}

func get(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return nil, errors.New("that is not a valid URL")
	}
	response, err := http.DefaultClient.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, withURL.Err
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, statusError(response.StatusCode)
	}
	return textfile.Read("the reply", response.Body)
}

func mayPass(err error) bool {
	if status, ok := errors.AsType[statusError](err); ok {
		return status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
	}
	if name, ok := errors.AsType[*net.DNSError](err); ok && name.IsNotFound {
		return false
	}
	_, broken := errors.AsType[*net.OpError](err)
	return broken || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// Redacted returns a URL without its credentials and its query, which may be a signature. A path stays as it is.
func Redacted(address string) string {
	if !strings.Contains(address, "://") {
		return address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return "the URL"
	}
	parsed.User, parsed.RawQuery = nil, ""
	return parsed.String()
}

// IsURL reports whether a name that may also be a path is an address for Text.
func IsURL(name string) bool {
	return strings.HasPrefix(name, "https://") || strings.HasPrefix(name, "http://")
}

// Package download gets files over HTTP, in spite of failures that pass.
package download

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/textfile"
)

// Text returns the file at a URL, decoded as by textfile.Read. The error for a 404 is fs.ErrNotExist.
func Text(ctx context.Context, address string) ([]byte, error) {
	shown := Redacted(address)
	progress.Waiting(ctx, "the download of %s", shown)
	text, err := Retrying(ctx, func() ([]byte, error) { return get(ctx, address) })
	if err != nil {
		return nil, fmt.Errorf("downloading %s: %w", shown, cmp.Or(context.Cause(ctx), err))
	}
	return text, nil
}

func get(ctx context.Context, address string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return nil, errors.New("that is not a valid URL")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, StatusError(response.StatusCode)
	}
	return textfile.Read("the reply", response.Body)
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

// Package fetch gets every file that comes over HTTP: charts, indexes, values,
// manifests and OLM's files. It retries, bounds size and time, and checks digests.
package fetch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// Kind is what a file is. It decides how it is asked for, and how large it may be.
type Kind int

// The kinds of file.
const (
	Text Kind = iota
	Archive
	Index
)

// Limit returns the size in bytes that a file of the kind may have.
func (k Kind) Limit() int64 {
	return [...]int64{Text: textfile.MaxSize, Archive: 100 << 20, Index: 200 << 20}[k]
}

// Request names a file.
type Request struct {
	URL  string
	Kind Kind
	Access
	// Digest, if set, is the file's, as sha256:HEX. A cached file of that digest needs no request.
	Digest string
	// Revalidate keeps the reply, and asks next time whether it has changed.
	Revalidate bool
}

// Access is what it takes to reach a server.
type Access struct {
	Username, Password string
	TLS                TLS
}

// File is a file that has been fetched.
type File struct {
	// URL has no credentials and no query, and so may be shown and stored.
	URL  string
	Data []byte
}

// Digest returns the file's digest, as sha256:HEX.
func (f File) Digest() string { return fmt.Sprintf("sha256:%x", sha256.Sum256(f.Data)) }

// Client fetches files, and shares connections among them. Its zero value is ready, and safe for concurrent use.
type Client struct {
	clients parallel.Memo[TLS, *http.Client]
	// texts holds the replies of that kind, so that all the steps and environments of a run get the same.
	texts parallel.Memo[Request, File]
}

// ErrInvalidURL quotes nothing of the URL, which may hold a password.
var ErrInvalidURL = errors.New("the URL is not valid")

// Get returns a file. The error for a 404 is fs.ErrNotExist.
func (c *Client) Get(ctx context.Context, r Request) (File, error) {
	if r.Kind == Text {
		return c.texts.Get(ctx, r, func() (File, error) { return c.getFile(ctx, r) })
	}
	return c.getFile(ctx, r)
}

func (c *Client) getFile(ctx context.Context, r Request) (File, error) {
	ctx = WithAttempts(ctx)
	file, err := ByDigest(r.URL, r.Digest, func() ([]byte, error) { return c.get(ctx, r) })
	if err != nil {
		return File{}, fmt.Errorf("downloading %s: %w", Redacted(r.URL), Cause(ctx, err))
	}
	progress.Verbose(ctx, progress.Downloads, "got %s (%d bytes)", file.URL, len(file.Data))
	return file, nil
}

func (c *Client) get(ctx context.Context, r Request) ([]byte, error) {
	client, err := c.HTTP(ctx, r.TLS)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(context.WithValue(ctx, kindKey{}, r.Kind), http.MethodGet, r.URL, nil)
	if err != nil {
		return nil, ErrInvalidURL
	}
	request.Header.Set("User-Agent", UserAgent)
	request.Header.Set("Accept-Encoding", "gzip")
	if r.Kind == Archive {
		// Some servers call an archive gzip-encoded, and it would arrive unpacked.
		request.Header.Set("Accept", "application/gzip,application/octet-stream,*/*;q=0.1")
		request.Header.Set("Accept-Encoding", "identity")
	}
	if r.Username != "" || r.Password != "" {
		request.SetBasicAuth(r.Username, r.Password)
	}
	var kept []byte
	if r.Revalidate {
		kept = makeConditional(request, r)
	}

	reply, err := client.Do(request)
	if err != nil {
		return nil, WithoutURL(err)
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode == http.StatusNotModified && kept != nil {
		return kept, nil
	}
	if reply.StatusCode != http.StatusOK {
		return nil, StatusError(reply.StatusCode)
	}
	data := reply.Body.(wholeBody).data // The client's own transport has put it there.
	if r.Kind != Archive && strings.EqualFold(reply.Header.Get("Content-Encoding"), "gzip") {
		data, err = gunzip(data, r.Kind.Limit())
	}
	if err == nil && r.Revalidate {
		keep(r, reply.Header, data)
	}
	return data, err
}

// Redacted returns a URL without its credentials and its query, which may be a signature. A path stays as it is.
func Redacted(address string) string {
	scheme, rest, isURL := strings.Cut(address, "://")
	if !isURL {
		return address
	}
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		parsed.User, parsed.RawQuery = nil, ""
		return parsed.String()
	}
	if at := strings.LastIndex(strings.Split(rest, "@sha256:")[0], "@"); at >= 0 {
		rest = rest[at+1:]
	}
	rest, _, _ = strings.Cut(rest, "?")
	return scheme + "://" + rest
}

// IsURL reports whether a name that may also be a path is an address for Get.
func IsURL(name string) bool {
	return strings.HasPrefix(name, "https://") || strings.HasPrefix(name, "http://")
}

// SameOrigin reports whether two URLs have one scheme, host and port.
func SameOrigin(a, b string) bool {
	first, errFirst := url.Parse(a)
	second, errSecond := url.Parse(b)
	return errFirst == nil && errSecond == nil && first.Host != "" && first.Scheme == second.Scheme &&
		strings.EqualFold(first.Hostname(), second.Hostname()) && portOf(first) == portOf(second)
}

func portOf(address *url.URL) string {
	return cmp.Or(address.Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
}

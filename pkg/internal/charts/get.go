package charts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/cli"
	"helm.sh/helm/v3/pkg/getter"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/cache"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/download"
)

// replies holds bodies by URL, each after a line with its ETag and a line with its date.
const replies cache.Bucket = "http"

var errInvalidURL = errors.New("the URL is not valid")

type request struct {
	url string
	// compress is off for archives: some servers call them gzip-encoded, and
	// they would arrive unpacked.
	compress bool
	// revalidate keeps the reply, and asks next time whether it has changed.
	revalidate bool
}

func (f *Finder) get(ctx context.Context, from remote, r request) ([]byte, error) {
	address, err := url.Parse(r.url)
	if err != nil {
		return nil, errInvalidURL
	}
	hasCredentials := from.username != "" || from.password != ""
	withheld := hasCredentials && !from.passCredentials && !sameOrigin(from.url, r.url)
	if withheld {
		from.username, from.password = "", ""
	}

	var body []byte
	if address.Scheme == "http" || address.Scheme == "https" {
		body, err = retrying(ctx, func() ([]byte, error) { return f.getHTTP(ctx, from, r) })
	} else {
		body, err = getWithPlugin(from, address)
	}
	if err == nil {
		return body, nil
	}
	hint := ""
	if isRefusal(err) {
		switch {
		case withheld:
			hint = ": credentials go to the repository's own host only, unless --pass-credentials"
		case hasCredentials:
			hint = ": the username or password was refused"
		default:
			hint = ": pass --repository-username and --repository-password"
		}
	}
	return nil, fmt.Errorf("get %s: %w%s", withoutSecrets(r.url), err, hint)
}

func (f *Finder) getHTTP(ctx context.Context, from remote, r request) ([]byte, error) {
	client, err := f.client(ctx, from.tls)
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url, http.NoBody)
	if err != nil {
		return nil, errInvalidURL
	}
	req.Header.Set("User-Agent", userAgent)
	if r.compress {
		req.Header.Set("Accept-Encoding", "gzip")
	} else {
		req.Header.Set("Accept", "application/gzip,application/octet-stream,*/*;q=0.1")
		req.Header.Set("Accept-Encoding", "identity")
	}
	if from.username != "" || from.password != "" {
		req.SetBasicAuth(from.username, from.password)
	}
	key := from.username + " " + r.url
	var kept []byte
	if r.revalidate {
		kept = makeConditional(req, key)
	}

	reply, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode == http.StatusNotModified && kept != nil {
		return kept, nil
	}
	if reply.StatusCode != http.StatusOK {
		return nil, download.StatusError(reply.StatusCode)
	}
	body, err := readSized(reply.Body, reply.ContentLength)
	if err == nil && r.compress && strings.EqualFold(reply.Header.Get("Content-Encoding"), "gzip") {
		body, err = gunzip(body)
	}
	if err == nil && r.revalidate && canRevalidate(reply.Header) {
		replies.Put(key, []byte(reply.Header.Get("ETag")+"\n"+reply.Header.Get("Last-Modified")+"\n"), body)
	}
	return body, err
}

// makeConditional returns the body that a "not modified" reply stands for.
func makeConditional(req *http.Request, key string) []byte {
	kept, _ := replies.Get(key)
	parts := bytes.SplitN(kept, []byte("\n"), 3)
	if len(parts) != 3 {
		return nil
	}
	if etag := string(parts[0]); etag != "" {
		req.Header.Set("If-None-Match", etag)
	} else {
		req.Header.Set("If-Modified-Since", string(parts[1]))
	}
	return parts[2]
}

// canRevalidate distrusts a file that changed within the reply's own second:
// it can change again with the same date, and many ETags are made from the date.
func canRevalidate(header http.Header) bool {
	modified, err := http.ParseTime(header.Get("Last-Modified"))
	if err != nil {
		return header.Get("ETag") != ""
	}
	sent, err := http.ParseTime(header.Get("Date"))
	return err == nil && sent.Sub(modified) >= time.Second
}

// getWithPlugin serves schemes such as s3:// through the user's Helm plugins.
func getWithPlugin(from remote, address *url.URL) ([]byte, error) {
	plugin, err := getter.All(cli.New()).ByScheme(address.Scheme)
	if err != nil {
		return nil, fmt.Errorf("no installed Helm plugin downloads from %s://", address.Scheme)
	}
	body, err := plugin.Get(address.String(),
		getter.WithURL(from.url),
		getter.WithBasicAuth(from.username, from.password),
		getter.WithPassCredentialsAll(from.passCredentials),
		getter.WithTLSClientConfig(from.tls.cert, from.tls.key, from.tls.ca))
	if err != nil {
		return nil, err
	}
	return body.Bytes(), nil
}

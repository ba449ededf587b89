package charts

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"oras.land/oras-go/v2/registry/remote/errcode"
)

const (
	userAgent       = "kubectl-bootstrap"
	requestTimeout  = 2 * time.Minute
	connectTimeout  = 10 * time.Second
	attempts        = 4
	firstRetryDelay = 200 * time.Millisecond
	maxRedirects    = 10
)

type tlsFiles struct {
	ca, cert, key string
	insecure      bool
}

func (f *Finder) client(ctx context.Context, files tlsFiles) (*http.Client, error) {
	return f.clients.get(ctx, files, func() (*http.Client, error) {
		config, err := files.config()
		if err != nil {
			return nil, err
		}
		transport := &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
			TLSClientConfig:     config,
			TLSHandshakeTimeout: connectTimeout,
			MaxIdleConnsPerHost: 8,
			IdleConnTimeout:     time.Minute,
		}
		return &http.Client{Transport: transport, Timeout: requestTimeout, CheckRedirect: checkRedirect}, nil
	})
}

// checkRedirect is stricter than net/http, which keeps credentials on a
// redirect to another port, scheme or subdomain.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return errors.New("too many redirects")
	}
	if !sameOrigin(next.URL.String(), via[0].URL.String()) {
		next.Header.Del("Authorization")
		next.Header.Del("Referer")
	}
	return nil
}

func (t tlsFiles) config() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: t.insecure} //nolint:gosec // Only when the user asks for it.
	if (t.cert == "") != (t.key == "") {
		return nil, errors.New("a client certificate needs both --repository-cert-file and --repository-key-file")
	}
	if t.cert != "" {
		pair, err := tls.LoadX509KeyPair(t.cert, t.key)
		if err != nil {
			return nil, fmt.Errorf("read the client certificate %s and its key %s: %w", t.cert, t.key, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if t.ca != "" {
		authorities, err := os.ReadFile(t.ca)
		if err != nil {
			return nil, fmt.Errorf("read the repository's CA file: %w", err)
		}
		// An index often points at archives on a public host.
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("the CA file %s holds no PEM certificate", t.ca)
		}
	}
	return config, nil
}

// statusError is a reply that is not a success.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("%d %s", int(e), http.StatusText(int(e)))
}

func statusOf(err error) int {
	if status, ok := errors.AsType[statusError](err); ok {
		return int(status)
	}
	if reply, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		return reply.StatusCode
	}
	return 0
}

// retrying repeats fetch for about a second while it fails in a way that may pass.
func retrying[T any](ctx context.Context, fetch func() (T, error)) (T, error) {
	for attempt := 1; ; attempt++ {
		value, err := fetch()
		if err == nil || attempt == attempts || !mayPass(err) {
			return value, explain(err)
		}
		select {
		case <-time.After(firstRetryDelay << (attempt - 1)):
		case <-ctx.Done():
			return value, context.Cause(ctx)
		}
	}
}

func mayPass(err error) bool {
	if status := statusOf(err); status != 0 {
		return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return !lookup.IsNotFound
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network.Op != "remote error" // a TLS alert is a refusal
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// explain drops the URL, which may be signed, and adds what to do.
func explain(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Errorf("%w: pass --repository-ca-file", err)
	}
	return err
}

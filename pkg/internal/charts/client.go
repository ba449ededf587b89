package charts

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/download"
)

const (
	userAgent      = "kubectl-bootstrap"
	requestTimeout = 2 * time.Minute
	connectTimeout = 10 * time.Second
	maxRedirects   = 10
)

type tlsFiles struct {
	ca, cert, key string
	insecure      bool
}

func (f *Finder) client(ctx context.Context, files tlsFiles) (*http.Client, error) {
	return f.clients.Get(ctx, files, func() (*http.Client, error) {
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

// retrying is download.Retrying, with advice on a certificate that is not trusted.
func retrying[T any](ctx context.Context, fetch func() (T, error)) (T, error) {
	value, err := download.Retrying(ctx, fetch)
	if _, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		err = fmt.Errorf("%w: pass --repository-ca-file", err)
	}
	return value, err
}

// isRefusal reports whether a server wants other credentials.
func isRefusal(err error) bool {
	status := download.StatusOf(err)
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

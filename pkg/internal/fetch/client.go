package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"oras.land/oras-go/v2/registry/remote/retry"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
)

// UserAgent is sent with every request.
const UserAgent = "kubectl-bootstrap"

const (
	connectTimeout = 10 * time.Second
	maxRedirects   = 10
)

// TLS names the files with which a server is checked, and the client shown to it.
type TLS struct {
	CA, Cert, Key string
	Insecure      bool
}

// HTTP returns the client beneath Get, for a library that speaks a protocol of its own. The time that it may take is
// the context's.
func (c *Client) HTTP(ctx context.Context, files TLS) (*http.Client, error) {
	if err := localonly.Refuse(ctx, "the network"); err != nil {
		return nil, err
	}
	return c.clients.Get(ctx, files, func() (*http.Client, error) {
		transport, err := files.Transport()
		if err != nil {
			return nil, err
		}
		retrying := &retry.Transport{Base: wholeReplies{transport, silenceLimit}, Policy: retryPolicy}
		return &http.Client{Transport: retrying, CheckRedirect: checkRedirect}, nil
	})
}

// Transport returns a transport that neither retries nor bounds a reply, for what is too large to hold in memory.
func (t TLS) Transport() (*http.Transport, error) {
	config, err := t.config()
	if err != nil {
		return nil, err
	}
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     config,
		TLSHandshakeTimeout: connectTimeout,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 8,
		IdleConnTimeout:     time.Minute,
	}, nil
}

// checkRedirect lets credentials follow a redirect to another port, as Helm does. It is stricter than net/http,
// which also sends them to a subdomain, and from HTTPS to HTTP.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return errors.New("too many redirects")
	}
	first := via[0].URL
	if !strings.EqualFold(next.URL.Hostname(), first.Hostname()) ||
		(first.Scheme == "https" && next.URL.Scheme != "https") {
		next.Header.Del("Authorization")
		next.Header.Del("Referer")
	}
	return nil
}

func (t TLS) config() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: t.Insecure} //nolint:gosec // Only when the user asks for it.
	if (t.Cert == "") != (t.Key == "") {
		return nil, errors.New("a client certificate needs both a certificate file and a key file")
	}
	if t.Cert != "" {
		pair, err := tls.LoadX509KeyPair(t.Cert, t.Key)
		if err != nil {
			return nil, fmt.Errorf("read the client certificate %s and its key %s: %w", t.Cert, t.Key, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if t.CA != "" {
		authorities, err := os.ReadFile(t.CA)
		if err != nil {
			return nil, fmt.Errorf("read the repository's CA file: %w", err)
		}
		// An index often points at archives on a public host.
		if config.RootCAs, err = x509.SystemCertPool(); err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("the CA file %s holds no PEM certificate", t.CA)
		}
	}
	return config, nil
}

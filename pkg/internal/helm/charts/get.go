package charts

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"helm.sh/helm/v3/pkg/cli"
	"helm.sh/helm/v3/pkg/getter"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
)

// Text fetches values or a manifest with the TLS settings of a source. Its credentials go only to the
// host of its repository or chart, as for an archive. Without any, those of a configured repository count.
func (f *Finder) Text(ctx context.Context, source Source, address string) (fetch.File, error) {
	progress.Waiting(ctx, "the download of %s", fetch.Redacted(address))
	withheld := !source.PassCredentials && !fetch.SameOrigin(source.Repository, address) &&
		!fetch.SameOrigin(source.Chart, address) &&
		source.Username+source.Password != ""
	if withheld {
		source.Username, source.Password = "", ""
	}
	from := source.remote(address)
	file, err := f.files.Get(ctx, fetch.Request{URL: from.url, Kind: fetch.Text, Access: from.Access})
	return file, withAdvice(ctx, err, from.Access, withheld)
}

func (f *Finder) get(ctx context.Context, from remote, r fetch.Request) ([]byte, error) {
	address, err := url.Parse(r.URL)
	if err != nil {
		return nil, fetch.ErrInvalidURL
	}
	withheld := from.Username+from.Password != "" && !from.passCredentials && !fetch.SameOrigin(from.url, r.URL)
	if withheld {
		from.Username, from.Password = "", ""
	}
	var file fetch.File
	if r.Access = from.Access; fetch.IsURL(r.URL) {
		file, err = f.files.Get(ctx, r)
	} else if file, err = fetch.ByDigest(r.URL, r.Digest, func() ([]byte, error) {
		return getWithPlugin(from,
			address)
	}); err != nil {
		err = fmt.Errorf("downloading %s: %w", fetch.Redacted(r.URL), err)
	}
	return file.Data, withAdvice(ctx, err, from.Access, withheld)
}

// withAdvice names the setting that would help. withheld says that there are credentials, for another host.
func withAdvice(ctx context.Context, err error, access fetch.Access, withheld bool) error {
	var advice string
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	_, differs := errors.AsType[fetch.DigestError](err)
	switch {
	case untrusted:
		advice = "name the authority with " + settings.Name(ctx, "repositoryCAFile")
	case differs:
		advice = "the archive is damaged or the index is out of date; to use it all the same, give its URL as the chart"
	case !isRefusal(err):
		return err
	case withheld:
		advice = "credentials go to the repository's own host only, unless you use " + settings.Enabled(
			ctx,
			"passCredentials",
		)
	case access.Username+access.Password != "":
		advice = "the username or password was refused"
	default:
		advice = "set " + credentialSettings(ctx)
	}
	return fmt.Errorf("%w: %s", err, advice)
}

func credentialSettings(ctx context.Context) string {
	return settings.Name(ctx, "repositoryUsername") + " and " + settings.Name(ctx, "repositoryPassword")
}

// isRefusal reports whether a server wants other credentials.
func isRefusal(err error) bool {
	status := fetch.StatusOf(err)
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

// getWithPlugin serves schemes such as s3:// through the user's Helm plugins.
func getWithPlugin(from remote, address *url.URL) ([]byte, error) {
	plugin, err := getter.All(cli.New()).ByScheme(address.Scheme)
	if err != nil {
		return nil, fmt.Errorf("no installed Helm plugin downloads from %s://", address.Scheme)
	}
	body, err := plugin.Get(address.String(),
		getter.WithURL(from.url),
		getter.WithBasicAuth(from.Username, from.Password),
		getter.WithPassCredentialsAll(from.passCredentials),
		getter.WithTLSClientConfig(from.TLS.Cert, from.TLS.Key, from.TLS.CA))
	if err != nil {
		return nil, err
	}
	return body.Bytes(), nil
}

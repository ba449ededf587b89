package charts

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/lockfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/plugin"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// Text fetches values or a manifest with the TLS settings of a source. Its credentials go only to the
// host of its repository or chart, as for an archive. Without any, those of a configured repository count.
// isOptional says that the step goes on if the server does not have the file.
func (f *Finder) Text(ctx context.Context, source Source, address string, isOptional bool) (fetch.File, error) {
	locked := lockfile.OfURL(address)
	locked.Optional = isOptional
	locked.Get = func(ctx context.Context, _ string) (lockfile.Content, error) {
		file, err := f.text(ctx, source, address)
		return lockfile.Content{Data: file.Data}, err
	}
	content, err := lockfile.Get(ctx, locked)
	return fetch.File{URL: fetch.Redacted(address), Data: content.Data}, err
}

func (f *Finder) text(ctx context.Context, source Source, address string) (fetch.File, error) {
	progress.Waiting(ctx, "the download of %s", fetch.Redacted(address))
	if !fetch.IsURL(address) {
		data, err := getWithPlugin(ctx, remote{url: address, dir: source.Dir}, address)
		return fetch.File{URL: address, Data: data}, err
	}
	withheld := !source.PassCredentials && !fetch.SameOrigin(source.Repository, address) &&
		!fetch.SameOrigin(source.Chart, address) &&
		source.Username+source.Password != ""
	if withheld {
		source.Username, source.Password = "", ""
	}
	from := source.remote(address)
	file, err := f.Files.Get(ctx, fetch.Request{URL: from.url, Kind: fetch.Text, Access: from.Access})
	return file, withAdvice(ctx, err, from.Access, withheld)
}

func (f *Finder) get(ctx context.Context, from remote, r fetch.Request) ([]byte, error) {
	withheld := from.Username+from.Password != "" && !from.passCredentials && !fetch.SameOrigin(from.url, r.URL)
	if withheld {
		from.Username, from.Password = "", ""
	}
	var file fetch.File
	var err error
	if r.Access = from.Access; fetch.IsURL(r.URL) {
		file, err = f.Files.Get(ctx, r)
	} else {
		file, err = fetch.ByDigest(r.URL, r.Digest, func() ([]byte, error) { return getWithPlugin(ctx, from, r.URL) })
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
		advice = "credentials go to the repository's own host only, unless you use " + settings.Enabled(ctx,
			"passCredentials")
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
func getWithPlugin(ctx context.Context, from remote, address string) ([]byte, error) {
	if err := localonly.Refuse(ctx, "a Helm plugin for "+fetch.Redacted(address)); err != nil {
		return nil, err
	}
	scheme, _, _ := strings.Cut(address, "://")
	getter, err := plugin.Getter(ctx, strings.ToLower(scheme))
	if err != nil {
		return nil, fmt.Errorf("downloading %s: %w", fetch.Redacted(address), err)
	}
	getter.Args = append(getter.Args, from.TLS.Cert, from.TLS.Key, from.TLS.CA, address)
	getter.Env = append(getter.Env, "HELM_PLUGIN_USERNAME="+from.Username, "HELM_PLUGIN_PASSWORD="+from.Password,
		"HELM_PLUGIN_PASS_CREDENTIALS_ALL="+strconv.FormatBool(from.passCredentials))
	command := getter.Cmd(ctx)
	command.Dir = from.dir
	data, stderr, err := textfile.OutputUpTo(command, fetch.Index.Limit())
	if err != nil {
		return nil, fmt.Errorf("downloading %s with %s: %w%s", fetch.Redacted(address), getter.Path,
			cmp.Or(context.Cause(ctx), err), strings.TrimRight("\n"+string(stderr), "\n"))
	}
	return data, nil
}

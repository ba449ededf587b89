package bundle

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/netip"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
)

// transfers is how many layers are on their way at once.
const transfers = 4

// Registries is what it takes to reach the registries.
type Registries struct {
	Transport http.RoundTripper
	// Login returns the user's credentials for a registry, or empty ones.
	Login auth.CredentialFunc
	// PlainHTTP allows a registry without TLS. One on this machine needs no permission.
	PlainHTTP bool
}

func (r Registries) options() []remote.Option {
	return []remote.Option{remote.WithTransport(onlyTLS{r}), remote.WithAuthFromKeychain(keychain(r.Login))}
}

func (r Registries) repository(ref images.Reference) (name.Repository, error) {
	var options []name.Option
	if r.PlainHTTP {
		options = append(options, name.Insecure)
	}
	registry, err := name.NewRegistry(ref.Registry, options...)
	return registry.Repo(ref.Repository), err
}

// onlyTLS keeps the library from falling back to plain HTTP, as it would for any private address.
type onlyTLS struct{ Registries }

func (t onlyTLS) RoundTrip(request *http.Request) (*http.Response, error) {
	host := request.URL.Hostname()
	address, _ := netip.ParseAddr(host)
	if request.URL.Scheme != "https" && !t.PlainHTTP && host != "localhost" && !address.IsLoopback() {
		return nil, errors.New("plain HTTP is not allowed")
	}
	return t.Transport.RoundTrip(request)
}

type keychain auth.CredentialFunc

func (k keychain) Resolve(target authn.Resource) (authn.Authenticator, error) {
	return k.ResolveContext(context.Background(), target)
}

func (k keychain) ResolveContext(ctx context.Context, target authn.Resource) (authn.Authenticator, error) {
	host := target.RegistryStr()
	if host == name.DefaultRegistry {
		host = "registry-1.docker.io" // The stores of logins know Docker Hub by this name.
	}
	found, err := k(ctx, host)
	if err != nil || found == auth.EmptyCredential {
		return authn.Anonymous, err
	}
	return authn.FromConfig(authn.AuthConfig{
		Username: found.Username, Password: found.Password,
		IdentityToken: found.RefreshToken, RegistryToken: found.AccessToken,
	}), nil
}

// explain adds what to do about a registry's refusal.
func explain(ctx context.Context, err error) error {
	refusal, isRefusal := errors.AsType[*transport.Error](err)
	_, isUntrusted := errors.AsType[x509.UnknownAuthorityError](err)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case isRefusal && (refusal.StatusCode == http.StatusUnauthorized || refusal.StatusCode == http.StatusForbidden):
		return fmt.Errorf(`%w; if the name is right, run "docker login" or "helm registry login"`, err)
	case isUntrusted:
		return fmt.Errorf("%w; name the registry's authority with --ca-file", err)
	case errors.Is(err, http.ErrSchemeMismatch):
		return fmt.Errorf("%w; use --plain-http for a registry without TLS", err)
	}
	return err
}

package charts

import (
	"context"

	"oras.land/oras-go/v2/registry/remote/auth"
)

// Login returns what Helm, or else Docker, has stored for a registry. That is empty if neither has a login.
func Login(ctx context.Context, host string) (auth.Credential, error) {
	return Source{}.registryCredential(ctx, host)
}

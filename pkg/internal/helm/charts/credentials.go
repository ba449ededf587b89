package charts

import (
	"cmp"
	"context"
	"os"

	"helm.sh/helm/v3/pkg/helmpath"
	helmregistry "helm.sh/helm/v3/pkg/registry"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// registryCredential looks afresh on every run, since stored tokens expire:
// in the source, then in Helm's logins, then in Docker's.
func (s Source) registryCredential(ctx context.Context, host string) (auth.Credential, error) {
	if s.Username != "" || s.Password != "" {
		return auth.Credential{Username: s.Username, Password: s.Password}, nil
	}
	options := credentials.StoreOptions{DetectDefaultNativeStore: true}
	var stores []credentials.Store
	// Helm leaves an empty file behind, which is not valid but means no logins.
	if helm, err := credentials.NewStore(
		cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath(helmregistry.CredentialsFileBasename)),
		options,
	); err == nil {
		stores = append(stores, helm)
	}
	if docker, err := credentials.NewStoreFromDocker(options); err == nil {
		stores = append(stores, docker)
	}
	if len(stores) == 0 {
		return auth.EmptyCredential, nil
	}
	return credentials.Credential(credentials.NewStoreWithFallbacks(stores[0], stores[1:]...))(ctx, host)
}

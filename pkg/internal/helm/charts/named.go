package charts

import (
	"context"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// FindRepository returns the repository of a bootstrap file that has a name or a URL, or nil.
type FindRepository func(nameOrURL string) (*spec.Repository, error)

type repositoriesKey struct{}

// WithRepositories returns a context in which a chart's dependencies may be in a bootstrap file's repositories.
func WithRepositories(ctx context.Context, find FindRepository) context.Context {
	return context.WithValue(ctx, repositoriesKey{}, find)
}

// inNamedRepository returns a dependency's source with the URL and the settings of the file's repository, if it is in
// one.
func inNamedRepository(ctx context.Context, source Source) (Source, error) {
	find, inFile := ctx.Value(repositoriesKey{}).(FindRepository)
	if !inFile {
		return source, nil
	}
	named, err := find(aliasOf(source.Repository))
	if named == nil || err != nil {
		return source, err
	}
	source.Dir, source.Repository, source.Username, source.Password = "", named.URL, named.Username, named.Password
	source.CAFile, source.CertFile, source.KeyFile = named.CAFile, named.CertFile, named.KeyFile
	source.InsecureSkipTLSVerify, source.PlainHTTP = named.InsecureSkipTLSVerify, named.PlainHTTP
	source.PassCredentials = named.PassCredentials
	return source, nil
}

// aliasOf returns the name in a dependency's "@NAME" or "alias:NAME".
func aliasOf(repository string) string {
	return strings.TrimPrefix(strings.TrimPrefix(repository, "@"), "alias:")
}

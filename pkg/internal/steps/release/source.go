package release

import (
	"context"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/charts"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

func (r *Release) source() charts.Source {
	s := r.spec
	return charts.Source{
		Chart: s.Chart, Repository: s.Repository, Version: s.Version, Devel: s.Devel, Dir: r.inputs.Dir,
		Verify: s.Verify, Keyring: s.Keyring, DependencyUpdate: s.DependencyUpdate,
		Username: s.RepositoryUsername, Password: s.RepositoryPassword, PassCredentials: s.PassCredentials,
		CAFile: s.RepositoryCAFile, CertFile: s.RepositoryCertFile, KeyFile: s.RepositoryKeyFile,
		InsecureSkipTLSVerify: s.RepositoryInsecureSkipTLSVerify, PlainHTTP: s.PlainHTTP,
	}
}

// read is the values.Reader for a file, a URL or stdin.
func (r *Release) read(ctx context.Context, name string) ([]byte, error) {
	switch {
	case name == "-" && r.inputs.Stdin != nil:
		return r.inputs.Stdin()
	case strings.Contains(name, "://"):
		file, err := r.inputs.Charts.Text(ctx, r.source(), name)
		return file.Data, err
	default:
		return textfile.ReadFileBytes(name, textfile.MaxSize)
	}
}

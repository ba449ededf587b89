package release

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/git"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/lockfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/charts"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/program"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

func (r *Release) source() charts.Source {
	s, dir := r.spec, r.inputs.dirOf("chart")
	if s.Repository != "" {
		dir = r.inputs.dirOf("repository")
	}
	var repository git.Source
	if s.Git != nil {
		repository = git.Source{URL: s.Git.URL, Dir: r.inputs.dirOf("git.url"), Ref: s.Git.Ref, Path: s.Git.Path}
	}
	return charts.Source{
		Git:                   repository,
		Chart:                 s.Chart,
		Repository:            s.Repository,
		Version:               s.Version,
		Devel:                 s.Devel,
		Dir:                   dir,
		Verify:                s.Verify,
		Keyring:               absolute(s.Keyring),
		DependencyUpdate:      s.DependencyUpdate,
		Username:              s.RepositoryUsername,
		Password:              s.RepositoryPassword,
		PassCredentials:       s.PassCredentials,
		CAFile:                absolute(s.RepositoryCAFile),
		CertFile:              absolute(s.RepositoryCertFile),
		KeyFile:               absolute(s.RepositoryKeyFile),
		InsecureSkipTLSVerify: s.RepositoryInsecureSkipTLSVerify,
		PlainHTTP:             s.PlainHTTP,
	}
}

// absolute is for a path that starts at the working directory already, and not at the source's folder.
func absolute(path string) string {
	if whole, err := filepath.Abs(path); path != "" && err == nil {
		return whole
	}
	return path
}

func (in Inputs) dirOf(field string) string {
	if in.DirOf == nil {
		return ""
	}
	return in.DirOf(field)
}

// UseRepository gives a release the URL and the settings of the named repository that its chart is in, if find has one.
// The release's own settings win.
func UseRepository(step *spec.Step, find func(name string) (*spec.Repository, error)) error {
	r := step.Release
	name, chart, _ := strings.Cut(r.Chart, "/")
	if r.Repository != "" {
		name, chart = r.Repository, r.Chart
	}
	if chart == "" {
		return nil
	}
	found, err := find(name)
	if found == nil || err != nil {
		return err
	}
	r.Repository, r.Chart = found.URL, chart
	r.RepositoryUsername = cmp.Or(r.RepositoryUsername, found.Username)
	r.RepositoryPassword = cmp.Or(r.RepositoryPassword, found.Password)
	r.RepositoryCAFile = cmp.Or(r.RepositoryCAFile, found.CAFile)
	r.RepositoryCertFile = cmp.Or(r.RepositoryCertFile, found.CertFile)
	r.RepositoryKeyFile = cmp.Or(r.RepositoryKeyFile, found.KeyFile)
	inherit := func(field string, own *bool, value bool) {
		*own = *own || (value && yamlfile.OriginOf(step).Written("release."+field) == nil)
	}
	inherit("repositoryInsecureSkipTLSVerify", &r.RepositoryInsecureSkipTLSVerify, found.InsecureSkipTLSVerify)
	inherit("plainHTTP", &r.PlainHTTP, found.PlainHTTP)
	inherit("passCredentials", &r.PassCredentials, found.PassCredentials)
	return nil
}

// valuesSources reads each file, and runs each command, only once.
func (r *Release) valuesSources() values.Sources {
	var files, outputs parallel.Memo[string, []byte]
	return values.Sources{
		Flags: r.inputs.Flags, Origin: r.inputs.Origin,
		Read: func(ctx context.Context, name string) ([]byte, error) {
			return files.Get(ctx, name, func() ([]byte, error) { return r.read(ctx, name) })
		},
		Run: func(ctx context.Context, arguments []string) ([]byte, error) {
			return outputs.Get(ctx, strings.Join(arguments, "\x00"), func() ([]byte, error) {
				return program.Output(ctx, r.inputs.dirOf("valuesFrom"), arguments)
			})
		},
	}
}

// read is the values.Reader for a file, a URL or stdin.
func (r *Release) read(ctx context.Context, name string) ([]byte, error) {
	switch {
	case name == "-" && r.inputs.Stdin != nil:
		return r.inputs.Stdin()
	case strings.Contains(name, "://"):
		isSecret, isOptional := r.traitsOf(name)
		if isSecret {
			ctx = lockfile.With(ctx, nil)
		}
		file, err := r.inputs.Charts.Text(ctx, r.source(), name, isOptional)
		return file.Data, err
	default:
		return textfile.ReadFileBytes(name, textfile.MaxSize)
	}
}

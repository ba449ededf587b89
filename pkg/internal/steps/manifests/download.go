package manifests

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/git"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/lockfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/charts"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/kustomize"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// WithGitDir sets the folder at which a git URL starts that is a relative path.
func (m *Manifests) WithGitDir(dir string) *Manifests {
	m.gitDir = dir
	return m
}

// Downloads implements engine.Downloader.
func (m *Manifests) Downloads(env *engine.Env) []engine.Part {
	env.Secrets.Add(m.spec.RepositoryPassword)
	parts := []engine.Part{{Field: "manifests.git", Read: func(ctx context.Context) error {
		return m.checkout(ctx, env, func(path string) error { return findRemote(ctx, path, sets.New[string]()) })
	}}}
	for i, path := range m.spec.Paths {
		parts = append(parts, engine.Part{Field: yamlfile.Item("manifests.paths", i), Read: func(ctx context.Context) error {
			if !fetch.IsURL(path) {
				return findRemote(ctx, path, sets.New[string]())
			}
			_, err := m.download(ctx, path)
			return err
		}})
	}
	return parts
}

func (m *Manifests) checkout(ctx context.Context, env *engine.Env, use func(path string) error) (err error) {
	if from := m.spec.Git; from != nil {
		m.commit, err = m.files.Git.Checkout(ctx,
			git.Source{URL: from.URL, Dir: m.gitDir, Ref: from.Ref, Path: from.Path, Commit: env.Resolved}, use)
	}
	return err
}

func (m *Manifests) readGit(ctx context.Context, env *engine.Env) (objects []*object.Object, err error) {
	err = m.checkout(ctx, env, func(path string) error {
		objects, err = reader{m, env.Secrets}.readListed(ctx, path)
		return err
	})
	return objects, err
}

// download takes the first URL among the paths for the repository, which gets the credentials.
func (m *Manifests) download(ctx context.Context, address string) ([]byte, error) {
	s := m.spec
	file, err := m.files.Text(ctx, charts.Source{
		Repository: s.Paths[slices.IndexFunc(s.Paths, fetch.IsURL)],
		Username:   s.RepositoryUsername, Password: s.RepositoryPassword, PassCredentials: s.PassCredentials,
		CAFile: s.RepositoryCAFile, CertFile: s.RepositoryCertFile, KeyFile: s.RepositoryKeyFile,
		InsecureSkipTLSVerify: s.RepositoryInsecureSkipTLSVerify,
	}, address, false)
	if err != nil {
		return nil, err
	}
	return textfile.Decode(file.URL, file.Data)
}

// checkRemote is for each file that Kustomize reads. That downloads or clones what such a file names by itself, with no
// way to turn it off or to give it the content.
func checkRemote(ctx context.Context, name string, content []byte) error {
	_, remote := kustomize.References(filepath.Base(name), content)
	// The settings of a generator or a transformer may name files too.
	if bytes.Contains(content, []byte("builtin")) && regexp.MustCompile(`apiVersion\W+builtin`).Match(content) {
		if localonly.Is(ctx) && bytes.Contains(content, []byte("://")) {
			return localonly.Refusal("to download what " + name + " names")
		}
		for _, found := range regexp.MustCompile(`(?m)\bpath: *["']?(https?://[^\s"']+)`).FindAllSubmatch(content, -1) {
			remote = append(remote, string(found[1]))
		}
	}
	for _, address := range remote {
		if err := cmp.Or(localonly.Refuse(ctx, "to download what "+name+" names"),
			lockfile.NotCovered(ctx, "the kustomization's remote "+fetch.Redacted(address))); err != nil {
			return err
		}
	}
	return nil
}

// findRemote calls checkRemote for the kustomizations that a path leads to, without building them. Loading the step
// reports what cannot be read.
func findRemote(ctx context.Context, path string, visited sets.Set[string]) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if visited.Has(path) {
		return nil
	}
	visited.Insert(path)
	var next []string
	if entries, err := os.ReadDir(path); err == nil {
		for _, entry := range entries {
			if kustomize.IsKustomization(entry.Name()) {
				return findRemote(ctx, filepath.Join(path, entry.Name()), visited)
			} else if !entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
				next = append(next, filepath.Join(path, entry.Name()))
			}
		}
	} else if content, err := textfile.ReadFile(path); err == nil {
		if err := checkRemote(ctx, path, content); err != nil {
			return err
		}
		local, _ := kustomize.References(filepath.Base(path), content)
		for _, name := range local {
			next = append(next, filepath.Join(filepath.Dir(path), name))
		}
	}
	for _, name := range next {
		if err := findRemote(ctx, name, visited); err != nil {
			return err
		}
	}
	return nil
}

// Package git gets files from a git repository, through the user's own git and so with its credentials.
package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/fetch/lockfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/parallel"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// Source is a file or a folder in a repository.
type Source struct {
	// URL is what git takes, or else a path that starts with a dot, at Dir.
	URL, Dir string
	// Ref is a branch, a tag or a whole commit, and empty for the default branch.
	Ref, Path string
	// Commit, if set, is what Ref is taken to stand for.
	Commit string
}

// Client fetches each commit once. Its zero value is ready, and safe for concurrent use.
type Client struct {
	trees parallel.Memo[[2]string, *tree]
}

// Checkout writes the source's files to a temporary folder, and calls use with the place of its Path there.
// It returns the commit.
func (c *Client) Checkout(ctx context.Context, source Source, use func(path string) error) (commit string, err error) {
	locked := c.locked(source)
	content, err := lockfile.Get(ctx, locked)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "kubectl-bootstrap-git-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	if err = extract(content.Data, dir); err == nil {
		err = use(filepath.Join(dir, filepath.FromSlash(source.Path)))
	}
	if err != nil && strings.Contains(err.Error(), dir) {
		err = errors.New(strings.ReplaceAll(err.Error(), dir, fetch.Redacted(source.URL)+"/"))
	}
	return content.Version, err
}

func (c *Client) locked(source Source) lockfile.Source {
	address, wanted, within := source.URL, cmp.Or(source.Ref, "HEAD"), path.Clean(source.Path)
	locked := lockfile.Source{Kind: lockfile.Git, Wanted: wanted, From: address}
	if strings.HasPrefix(address, ".") || filepath.IsAbs(address) {
		address = settings.Anchored(source.Dir, address)
		locked.Folder = address
	}
	repository := strings.TrimSuffix(strings.TrimRight(filepath.ToSlash(fetch.Redacted(source.URL)), "/"), ".git")
	locked.Name = path.Join(repository[strings.LastIndexAny(repository, "/:")+1:], within)

	locked.Get = func(ctx context.Context, commit string) (lockfile.Content, error) {
		ref := cmp.Or(commit, source.Commit, wanted)
		found, err := c.trees.Get(ctx, [2]string{address, ref}, func() (*tree, error) { return fetchTree(ctx, address, ref) })
		if err != nil {
			return lockfile.Content{}, fmt.Errorf("fetching %s of %s: %w", ref, fetch.Redacted(source.URL), err)
		}
		data, err := found.pack(within)
		if err != nil {
			return lockfile.Content{}, fmt.Errorf("%s at %s: %w", fetch.Redacted(source.URL), ref, err)
		}
		return lockfile.Content{Version: found.commit, Data: data}, nil
	}
	locked.Versions = func(ctx context.Context) (tags []string, err error) {
		listed, err := run(ctx, "", "ls-remote", "--tags", "--refs", "--", address)
		for line := range strings.Lines(string(listed)) {
			_, tag, _ := strings.Cut(strings.TrimSpace(line), "refs/tags/")
			tags = append(tags, tag)
		}
		return tags, err
	}
	return locked
}

// asCommitted keeps git archive from leaving files out or changing them, which differs from one machine to the next.
const asCommitted = "* -export-ignore -export-subst -text -eol -filter -ident -working-tree-encoding\n"

func fetchTree(ctx context.Context, address, ref string) (*tree, error) {
	if err := localonly.Refuse(ctx, "git"); err != nil {
		return nil, err
	}
	progress.Waiting(ctx, "git to fetch %s", fetch.Redacted(address))
	dir, err := os.MkdirTemp("", "kubectl-bootstrap-git-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if _, err := run(ctx, dir, "init", "--bare", "--quiet", "--template="); err != nil {
		return nil, err
	}
	info := filepath.Join(dir, "info")
	if err := errors.Join(os.MkdirAll(info, 0o700),
		os.WriteFile(filepath.Join(info, "attributes"), []byte(asCommitted), 0o600)); err != nil {
		return nil, err
	}
	if _, err := run(ctx, dir, "fetch", "--quiet", "--no-tags", "--depth=1", "--", address, ref); err != nil {
		if isShort, _ := regexp.MatchString(`^[0-9a-f]{7,39}$`, ref); isShort {
			err = fmt.Errorf("%w\nA commit must be given in full", err)
		}
		return nil, err
	}
	archive, err := run(ctx, dir, "archive", "--format=tar", "FETCH_HEAD^{commit}")
	if err != nil {
		return nil, err
	}
	return readTree(archive)
}

// run runs git on the bare repository in dir, or on none for "".
func run(ctx context.Context, dir string, arguments ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, "git", arguments...)
	// An unattended run must not wait at a prompt. In a git hook, the other variables name the user's own repository.
	command.Env = append(slices.DeleteFunc(command.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR"}, name)
	}), "GIT_TERMINAL_PROMPT=0")
	if dir != "" {
		command.Env = append(command.Env, "GIT_DIR="+dir)
	}
	stdout, stderr, err := textfile.OutputUpTo(command, fetch.Index.Limit())
	if err != nil {
		// Git quotes a URL with its user name, which may be a token.
		said := regexp.MustCompile(`://[^/\s]+@`).ReplaceAllString(string(stderr), "://")
		return nil, fmt.Errorf(
			"git %s: %w%s",
			arguments[0],
			cmp.Or(context.Cause(ctx), err),
			strings.TrimRight("\n"+said, "\n"),
		)
	}
	return stdout, nil
}

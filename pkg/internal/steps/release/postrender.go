package release

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// postRenderer is a program that rewrites a manifest. A nil one leaves it alone.
type postRenderer struct {
	path, dir string
	args      []string
	// digest is of the program and its arguments.
	digest string
}

func findPostRenderer(settings *spec.Postrender, dir string) (*postRenderer, error) {
	if settings == nil {
		return nil, nil
	}
	path := settings.BinaryPath
	var err error
	if filepath.Base(path) != path && !filepath.IsAbs(path) {
		path, err = filepath.Abs(filepath.Join(dir, path))
	}
	if err == nil {
		path, err = exec.LookPath(path)
	}
	var program []byte
	if err == nil {
		program, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, fmt.Errorf("finding the post-renderer: %w", err)
	}
	return &postRenderer{
		path:   path,
		dir:    dir,
		args:   settings.Args,
		digest: digestOf(append([]string{string(program)}, settings.Args...)...),
	}, nil
}

func (p *postRenderer) identity() string {
	if p == nil {
		return ""
	}
	return p.digest
}

func (p *postRenderer) run(ctx context.Context, manifest string) (string, error) {
	if p == nil {
		return manifest, nil
	}
	command := exec.CommandContext(ctx, p.path, p.args...)
	command.Dir, command.Stdin = p.dir, strings.NewReader(manifest)
	stdout, stderr, err := textfile.Output(command)
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("%w waiting for the post-renderer %s", context.Cause(ctx), p.path)
	case err != nil:
		return "", fmt.Errorf("the post-renderer %s failed: %w\n%s", p.path, err, stderr)
	case len(bytes.TrimSpace(stdout)) == 0 && strings.TrimSpace(manifest) != "":
		return "", fmt.Errorf("the post-renderer %s printed nothing, which would delete every object", p.path)
	default:
		return string(stdout), nil
	}
}

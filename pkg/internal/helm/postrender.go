package helm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"sigs.k8s.io/kustomize/kyaml/kio"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/plugin"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// PostRenderer is a program that rewrites what a chart has rendered.
type PostRenderer struct {
	program plugin.Command
	dir     string
	digest  string
}

// FindPostRenderer finds a program by its path or on PATH, to run in dir. For Helm 4, a plugin of that name comes
// first.
func (v Version) FindPostRenderer(ctx context.Context, name string, args []string, dir string) (*PostRenderer, error) {
	program := plugin.Command{Path: name}
	if localonly.Is(ctx) && filepath.Base(name) == name {
		return &PostRenderer{program: program}, nil // It will not run, so it need not be installed.
	}
	var err error
	var asPlugin *plugin.Command
	if filepath.Base(name) == name {
		if asPlugin, err = plugin.PostRenderer(ctx, name); v == V4 && asPlugin != nil {
			program = *asPlugin
		} else if v != V4 {
			err = nil
		}
	} else if !filepath.IsAbs(name) {
		program.Path, err = filepath.Abs(filepath.Join(dir, name))
	}
	if err == nil {
		program.Path, err = exec.LookPath(program.Path)
	}
	var content []byte
	if err == nil {
		content, err = os.ReadFile(program.Path)
	}
	if err != nil && asPlugin != nil && v != V4 {
		return nil, fmt.Errorf("the post-renderer %s is a plugin of Helm 4: use %s", name, V4.Setting(ctx))
	}
	if errors.Is(err, exec.ErrNotFound) && asPlugin == nil && v == V4 {
		return nil, fmt.Errorf("the post-renderer %s is neither an installed Helm plugin nor a program on PATH", name)
	}
	if err != nil {
		return nil, fmt.Errorf("finding the post-renderer: %w", err)
	}
	program.Args = slices.Concat(program.Args, args)
	return &PostRenderer{program, dir, Digest(append([]string{string(content)}, program.Args...)...)}, nil
}

// Digest identifies the program and its arguments. It is empty for a nil post-renderer.
func (p *PostRenderer) Digest() string {
	if p == nil {
		return ""
	}
	return p.digest
}

func (p *PostRenderer) run(ctx context.Context, manifest string) (string, error) {
	if err := localonly.Refuse(ctx, "to run the post-renderer "+p.program.Path); err != nil {
		return "", err
	}
	command := p.program.Cmd(ctx)
	command.Dir, command.Stdin = p.dir, strings.NewReader(manifest)
	stdout, stderr, err := textfile.Output(command)
	switch path := p.program.Path; {
	case ctx.Err() != nil:
		return "", fmt.Errorf("%w waiting for the post-renderer %s", context.Cause(ctx), path)
	case err != nil:
		return "", fmt.Errorf("the post-renderer %s failed: %w\n%s", path, err, stderr)
	case len(bytes.TrimSpace(stdout)) == 0 && strings.TrimSpace(manifest) != "":
		return "", fmt.Errorf("the post-renderer %s printed nothing, which would delete every object", path)
	default:
		return string(stdout), nil
	}
}

// fileAnnotation tells Helm 4 which template an object has come from, once a post-renderer has printed it.
const fileAnnotation = "postrenderer.helm.sh/postrender-filename"

// runOnFiles post-renders as Helm 4 does: objects and hooks in one stream, before they are sorted.
// It also returns the digest of that stream.
func (p *PostRenderer) runOnFiles(ctx context.Context, files map[string]string) (map[string]string, string, error) {
	input, err := joinFiles(files)
	if err != nil {
		return nil, "", fmt.Errorf("rendering the chart: %s", object.WithoutInput(err))
	}
	output, err := p.run(ctx, input)
	if err != nil {
		return nil, "", err
	}
	if files, err = splitIntoFiles(output); err != nil {
		return nil, "", fmt.Errorf("reading what the post-renderer printed: %s", object.WithoutInput(err))
	}
	return files, Digest(input), nil
}

func joinFiles(files map[string]string) (string, error) {
	var all []*yaml.RNode
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasPrefix(path.Base(name), "_") {
			continue
		}
		for _, document := range inOrder(releaseutil.SplitManifests(files[name])) {
			objects, err := kio.ParseAll(document)
			for _, obj := range objects {
				err = errors.Join(err, obj.PipeE(yaml.SetAnnotation(fileAnnotation, name)))
			}
			if err != nil {
				return "", fmt.Errorf("%s: %w", name, err)
			}
			all = append(all, objects...)
		}
	}
	return kio.StringAll(all)
}

func splitIntoFiles(stream string) (map[string]string, error) {
	if err := new(object.Budget).Spend([]byte(stream)); err != nil {
		return nil, err
	}
	objects, err := kio.ParseAll(stream)
	if err != nil {
		return nil, err
	}
	byFile := map[string][]*yaml.RNode{}
	for i, obj := range objects {
		name := cmp.Or(obj.GetAnnotations()[fileAnnotation], fmt.Sprintf("generated-by-postrender-%d.yaml", i))
		if err := obj.PipeE(yaml.ClearAnnotation(fileAnnotation)); err != nil {
			return nil, err
		}
		byFile[name] = append(byFile[name], obj)
	}
	files := map[string]string{}
	for name, objects := range byFile {
		if files[name], err = kio.StringAll(objects); err != nil {
			return nil, err
		}
	}
	return files, nil
}

package helmfile

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/redact"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/program"
)

// Find returns the helmfile, or the folder of them, that a path names or holds. It returns "" if there is none.
func Find(path string) string {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return ""
	case !info.IsDir() && slices.Contains([]string{".yaml", ".yml", ".gotmpl"}, filepath.Ext(path)),
		info.IsDir() && filepath.Base(path) == "helmfile.d":
		return path
	}
	for _, name := range []string{"helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.yml", "helmfile.d"} {
		if _, err := os.Stat(filepath.Join(path, name)); err == nil {
			return filepath.Join(path, name)
		}
	}
	return ""
}

// runner runs the user's helmfile program for one environment.
type runner struct {
	// path is absolute.
	path  string
	flags []string
}

func (r runner) build(ctx context.Context, flags ...string) ([]*state, error) {
	output, err := program.Output(ctx, filepath.Dir(r.path),
		slices.Concat([]string{"helmfile", "--file", r.path}, r.flags, []string{"build"}, flags))
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("a helmfile is evaluated by the helmfile program, which is not on PATH")
	} else if err != nil {
		return nil, withoutEnvironment(err)
	}
	states, err := parseStates(string(output))
	// The files of a folder are evaluated side by side, and so printed in any order.
	if info, _ := os.Stat(r.path); info != nil && info.IsDir() &&
		!slices.ContainsFunc(states, func(s *state) bool { return len(s.Helmfiles) > 0 }) {
		slices.SortFunc(states, func(a, b *state) int { return strings.Compare(a.source, b.source) })
	}
	return states, err
}

// embed has helmfile render the templates among the releases' values. It asks for those releases alone, since one that
// is switched off may not render, and a plain file's vals references need not be looked up.
func (r runner) embed(ctx context.Context, releases []*release) error {
	flags := []string{"--embed-values"}
	for _, wanted := range releases {
		flags = append(flags, "--selector", "name="+wanted.Name)
	}
	states, err := r.build(ctx, flags...)
	if err != nil {
		return err
	}
	for _, wanted := range releases {
		// A file that is included twice has a release of the same name twice, in the same order in both runs.
	search:
		for _, s := range states {
			for i, found := range s.Releases {
				if s.source == wanted.state.source && found.id() == wanted.id() && found.Condition == wanted.Condition {
					wanted.embedded, s.Releases = found.Values, slices.Delete(s.Releases, i, i+1)
					break search
				}
			}
		}
	}
	return nil
}

// withoutEnvironment masks what an error of helmfile's may quote from a template that it has rendered.
func withoutEnvironment(err error) error {
	var secrets redact.Redactor
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); secretName.MatchString(name) {
			secrets.Add(value)
		}
	}
	return errors.New(secrets.String(err.Error()))
}

// helmVersion returns that of the Helm which helmfile runs: 3 or 4.
func helmVersion(ctx context.Context, s *state) (int, error) {
	output, err := program.Output(ctx, s.dir(), []string{s.HelmBinary, "version", "--short"})
	if err != nil {
		return 0, fmt.Errorf("asking for the version of helmfile's Helm: %w", err)
	}
	if strings.HasPrefix(string(output), "v3.") {
		return 3, nil
	}
	return 4, nil
}

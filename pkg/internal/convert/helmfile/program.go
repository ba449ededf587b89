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
func (r runner) embed(ctx context.Context, states []*state) error {
	wanted := slices.DeleteFunc(releasesOf(states), func(found *release) bool { return !found.needsEmbedding() })
	if len(wanted) == 0 {
		return nil
	}
	flags := []string{"--embed-values"}
	for _, release := range wanted {
		flags = append(flags, "--selector", "name="+release.Name)
	}
	states, err := r.build(ctx, flags...)
	embedded := releasesOf(states)
	for _, one := range wanted {
		// A file that is included twice has a release twice, in the same order in both runs.
		if i := slices.IndexFunc(embedded, func(found *release) bool {
			return found.state.source == one.state.source && found.id() == one.id() && found.isEnabled() && !found.isAbsent()
		}); i >= 0 {
			one.embedded = embedded[i].Values
			embedded = slices.Delete(embedded, i, i+1)
		}
	}
	return err
}

func releasesOf(states []*state) (all []*release) {
	for _, s := range states {
		all = append(all, s.Releases...)
	}
	return all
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

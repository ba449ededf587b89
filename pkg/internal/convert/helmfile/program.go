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
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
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

func (r runner) arguments(flags []string) []string {
	return slices.Concat([]string{"--file", r.path}, r.flags, []string{"build"}, flags)
}

func (r runner) build(ctx context.Context, flags ...string) ([]*state, error) {
	output, err := program.Output(ctx, filepath.Dir(r.path), append([]string{"helmfile"}, r.arguments(flags)...))
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("a helmfile is evaluated by the helmfile program, which is not on PATH")
	} else if err != nil {
		return nil, withoutEnvironment(err)
	}
	states, err := parseStates(string(output))
	return r.inOrder(states), err
}

// inOrder sorts the files of each folder, which helmfile builds side by side and so prints in any order. The files that
// one of them includes stay before it.
func (r runner) inOrder(states []*state) (sorted []*state) {
	var add func(path string)
	add = func(path string) {
		var found []*state
		for _, s := range states {
			if (s.source == path || s.dir() == path) &&
				!slices.ContainsFunc(found, func(other *state) bool { return other.source == s.source }) {
				found = append(found, s)
			}
		}
		slices.SortFunc(found, func(a, b *state) int { return strings.Compare(a.source, b.source) })
		states = slices.DeleteFunc(states, func(s *state) bool { return slices.Contains(found, s) })
		for _, s := range found {
			for _, other := range s.Helmfiles {
				for _, inner := range s.files(other.Path) {
					add(inner)
				}
			}
			sorted = append(sorted, s)
		}
	}
	printed := slices.Clone(states)
	if add(r.path); len(states) > 0 { // Some are remote, so their places are only known from helmfile's order.
		return printed
	}
	return sorted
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
	if err != nil {
		return err
	}
	pair(wanted, states, func(one, embedded *release) { one.embedded = embedded.Values })
	if slices.ContainsFunc(wanted, (*release).hasDoubts) {
		pair(wanted, r.buildWithOldYAML(ctx, flags, states), func(one, old *release) { one.asOldYAML = old.Values })
	}
	return nil
}

// buildWithOldYAML returns nothing if the helmfile fails with that parser, or if helmfile has no such setting, which
// shows in that it prints as usual. The doubts are then named in notes.
func (r runner) buildWithOldYAML(ctx context.Context, flags []string, usual []*state) []*state {
	command := exec.CommandContext(ctx, "helmfile", r.arguments(flags)...)
	command.Dir = filepath.Dir(r.path)
	command.Env = append(command.Environ(), "HELMFILE_GO_YAML_V3=false")
	output, _, err := textfile.Output(command)
	states, _ := parseStates(string(output))
	if err != nil || slices.ContainsFunc(states, func(s *state) bool {
		return len(s.Releases) > 0 &&
			slices.ContainsFunc(usual, func(other *state) bool { return other.printed == s.printed })
	}) {
		return nil
	}
	return r.inOrder(states)
}

// pair visits each release with itself in another run's states.
func pair(wanted []*release, states []*state, visit func(one, other *release)) {
	others := releasesOf(states)
	for _, one := range wanted {
		// A file that is included twice has a release twice, in the same order in both runs.
		if i := slices.IndexFunc(others, func(found *release) bool {
			return found.state.source == one.state.source && found.id() == one.id() && found.isEnabled() && !found.isAbsent()
		}); i >= 0 {
			visit(one, others[i])
			others = slices.Delete(others, i, i+1)
		}
	}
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

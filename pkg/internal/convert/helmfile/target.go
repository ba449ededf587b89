package helmfile

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
)

// target is what one of helmfile's environments puts on one cluster. It becomes an environment of the bootstrap file.
type target struct {
	*converter
	evidence

	name, environment, context string
	steps                      []*step
	repositories               fields
	// repositoryNames holds the name that each of a state's repositories has in the file.
	repositoryNames map[*state]map[string]string
	// stateValues holds, by path, the texts and numbers that the templates have seen. vars holds those of the file.
	stateValues, vars fields
	timesWithheld     map[string]int
}

// evaluate returns a target for each context that the environment's releases name.
func (c *converter) evaluate(ctx context.Context, environment string) (targets []*target, err error) {
	run := runner{c.path, append([]string{"--environment", environment}, c.flags()...)}
	states, err := run.build(ctx)
	if err != nil {
		return nil, err
	}
	if c.helmVersion == 0 {
		if c.helmVersion, err = helmVersion(ctx, states[0]); err != nil {
			return nil, err
		}
	}
	byContext := map[string][]*release{}
	var templated []*release
	for _, s := range states {
		c.noteRestOf(s, states, environment)
		for _, r := range s.Releases {
			if c.noteCondition(r); !r.isEnabled() {
				continue
			}
			byContext[r.context(environment)] = append(byContext[r.context(environment)], r)
			if r.needsEmbedding() && !r.isAbsent() {
				templated = append(templated, r)
			}
		}
	}
	if len(templated) > 0 {
		if err := run.embed(ctx, templated); err != nil {
			return nil, err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byContext)) {
		t := &target{
			converter: c, name: environment, environment: environment, context: name, repositories: fields{},
			repositoryNames: map[*state]map[string]string{}, stateValues: fields{}, vars: fields{},
			timesWithheld: map[string]int{},
		}
		if len(byContext) > 1 && name != "" {
			t.name += "-" + writer.Label(name)
		}
		if err := t.convert(ctx, states, byContext[name]); err != nil {
			return nil, err
		}
		targets = append(targets, t)
	}
	return targets, nil
}

func (t *target) convert(ctx context.Context, states []*state, releases []*release) error {
	if err := t.gather(ctx, states); err != nil {
		return err
	}
	for _, s := range states {
		t.addRepositories(s)
		eachScalar(s.Rendered, nil, func(keys []string, value any) {
			if _, isBool := value.(bool); !isBool && t.isPublic(textOf(value)) {
				t.stateValues[strings.Join(keys, "_")] = value
			}
		})
	}
	names, steps := writer.Names{}, map[*release]*step{}
	for _, r := range releases {
		name := r.Name
		if slices.ContainsFunc(releases, func(other *release) bool { return other != r && other.Name == r.Name }) {
			name = r.Namespace + "-" + name
		}
		scrubber := t.scrubberFor(t.sourceOf(r.state), "")
		if scrubber.isSuspect && !t.isPublic(name) {
			name = "release"
		}
		scrubber.step = names.Step(name)
		built, err := (&builder{r, scrubber}).build()
		if err != nil {
			return err
		}
		steps[r], t.steps = built, append(t.steps, built)
	}
	t.order(slices.DeleteFunc(releases, (*release).isAbsent), steps)
	return nil
}

// order carries over needs, and that helmfile finishes one file before it begins the next.
func (t *target) order(releases []*release, steps map[*release]*step) {
	var lastFile, thisFile []*release
	for i, r := range releases {
		if i > 0 && r.state != releases[i-1].state {
			lastFile, thisFile = thisFile, nil
		}
		thisFile = append(thisFile, r)
		hasOwn := false
		for _, id := range r.Needs {
			if at := slices.IndexFunc(releases, func(other *release) bool { return other.id() == id }); at >= 0 {
				steps[r].dependsOn = append(steps[r].dependsOn, steps[releases[at]].name)
				hasOwn = hasOwn || releases[at].state == r.state
			} else if slices.ContainsFunc(r.state.Releases, func(other *release) bool {
				return other.id() == id && other.isEnabled() && !other.isAbsent()
			}) {
				t.note(t.placeIn(r.state, "needs"), "%s needs %s, which is on another cluster: apply that first", r.Name, id)
			}
		}
		for _, earlier := range lastFile {
			isNeeded := slices.ContainsFunc(lastFile, func(other *release) bool { return slices.Contains(other.Needs, earlier.id()) })
			if name := steps[earlier].name; !hasOwn && !isNeeded && !slices.Contains(steps[r].dependsOn, name) {
				steps[r].dependsOn = append(steps[r].dependsOn, name)
			}
		}
	}
}

// noteRestOf lists what a state has besides its releases, and that is not carried over.
func (c *converter) noteRestOf(s *state, all []*state, environment string) {
	if len(s.Hooks) > 0 {
		c.note(c.placeIn(s, "hooks"), "the file's hooks%s", remedyFor("hooks"))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Defaults)) {
		if value := s.Defaults[name]; !isHandled(name) && value != false && value != 0.0 && value != "" {
			c.note(c.placeIn(s, name), "%s of helmDefaults", name)
		}
	}
	for name := range s.Environments {
		c.declaredEnvironments[name] = true
	}
	for _, other := range s.Helmfiles {
		if isRemote(other.Path) {
			c.note(c.placeIn(s, "helmfiles"), "a remote helmfile's releases are copied, and their files are in helmfile's cache")
		}
		for _, path := range s.files(other.Path) {
			if info, err := os.Stat(path); err == nil && !info.IsDir() &&
				!slices.ContainsFunc(all, func(found *state) bool { return found.source == path }) {
				c.note(c.place(path, 0), "helmfile leaves this file out of %s, for which it has no environment or no release",
					environment)
			}
		}
	}
}

func (c *converter) noteCondition(r *release) {
	key := c.placeIn(r.state, "condition") + ": " + r.Name
	if path, number := c.sourceOf(r.state).placeOf(r.Name, "condition"); path != "" {
		key = c.place(path, number) + ": " + r.Name
	}
	c.everEnabled[key] = c.everEnabled[key] || r.isEnabled()
}

// sourceOf returns the text of a state and of its bases.
func (c *converter) sourceOf(s *state) *source {
	if c.sources[s] == nil {
		c.sources[s] = readSource(append([]string{s.source}, filesOf(s, writer.List(s.Bases))...)...)
	}
	return c.sources[s]
}

func (c *converter) placeIn(s *state, key string) string {
	path, number := c.sourceOf(s).placeOf("", key)
	return c.place(cmp.Or(path, s.source), number)
}

// pathOf returns a path of a state's as the bootstrap file has it.
func (c *converter) pathOf(s *state, path string) string {
	return writer.Escape(c.relative(settings.Anchored(s.dir(), path)))
}

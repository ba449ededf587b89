package helmfile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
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

// evaluate runs helmfile for an environment.
func (c *converter) evaluate(ctx context.Context, environment string) ([]*target, error) {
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
	if err := run.embed(ctx, states); err != nil {
		return nil, fmt.Errorf("rendering the templates of values with --embed-values: %w", err)
	}
	return c.targetsOf(ctx, environment, states)
}

// targetsOf returns one for each context that the environment's releases name.
func (c *converter) targetsOf(ctx context.Context, environment string, states []*state) (targets []*target, err error) {
	byContext := map[string][]*release{}
	for _, s := range states {
		c.noteRestOf(s, states, environment)
		for _, r := range s.Releases {
			if c.noteCondition(r); r.isEnabled() {
				byContext[r.context(environment)] = append(byContext[r.context(environment)], r)
			}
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
		scrubber := t.scrubberFor(r.state, t.sourceOf(r.state), "")
		scrubber.step = names.Step(t.stepName(r, releases, scrubber.isSuspect))
		built, err := (&builder{r, scrubber}).build()
		if err != nil {
			return err
		}
		steps[r], t.steps = built, append(t.steps, built)
	}
	t.order(slices.DeleteFunc(releases, (*release).isAbsent), steps)
	return nil
}

// stepName leaves out the environment's name, so that web-staging and web-prod are one step.
func (t *target) stepName(r *release, all []*release, isSuspect bool) string {
	name := r.Name
	if slices.ContainsFunc(all, func(other *release) bool { return other != r && other.Name == r.Name }) {
		name = r.Namespace + "-" + name
	}
	words := slices.DeleteFunc(strings.Split(name, "-"), func(part string) bool {
		return part == t.environment && len(t.options.Environments) > 1 || isSuspect && !t.isPublic(part)
	})
	return cmp.Or(strings.Join(words, "-"), "release")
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
			isNeeded := slices.ContainsFunc(
				lastFile,
				func(other *release) bool { return slices.Contains(other.Needs, earlier.id()) },
			)
			if name := steps[earlier].name; !hasOwn && !isNeeded && !slices.Contains(steps[r].dependsOn, name) {
				steps[r].dependsOn = append(steps[r].dependsOn, name)
			}
		}
	}
}

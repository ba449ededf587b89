package helmfile

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

func (c *converter) note(place, format string, args ...any) {
	if text := place + ": " + fmt.Sprintf(format, args...); !slices.Contains(c.notes, text) {
		c.notes = append(c.notes, text)
	}
}

func (c *converter) noteWhatIsLeftOut(converted []string) {
	for _, release := range slices.Sorted(maps.Keys(c.everEnabled)) {
		if !c.everEnabled[release] {
			c.notes = append(c.notes, release+" is left out, since its condition is false")
		}
	}
	c.noteFrozenVariables()
	maps.DeleteFunc(c.declaredEnvironments, func(name string, _ bool) bool { return slices.Contains(converted, name) })
	if others := slices.Sorted(maps.Keys(c.declaredEnvironments)); len(others) > 0 {
		c.note(
			c.place(c.path, 0),
			"other environments are left out; to have them too, add -e %s",
			strings.Join(others, " -e "),
		)
	}
}

func (c *converter) needs() (needs []string) {
	for _, declaration := range c.variables {
		variable, _ := declaration.(fields)
		if name, ok := variable["env"].(string); ok {
			needs = append(needs, name)
		} else if variable["command"] != nil {
			needs = append(needs, "the vals program")
		}
	}
	slices.Sort(needs)
	return slices.Compact(needs)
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
	key := c.placeOfField(r.state, r.Name, "condition") + ": " + r.Name
	c.everEnabled[key] = c.everEnabled[key] || r.isEnabled()
}

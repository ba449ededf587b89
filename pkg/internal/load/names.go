package load

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/localonly"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// names holds what steps are called in the main file, or in a named include. Each also knows those within it.
type names struct {
	outer *names
	// name is that of the include.
	name            string
	steps, includes map[string]*group
	// gaps is shared by all the names of a file.
	gaps *gaps
}

// gaps says what a file that is being validated lacks, so that what refers to it does not count as a mistake too.
type gaps struct {
	// unread is for an included file, and undecided for the when or the forEach of a step or an include.
	unread, undecided bool
}

// group is what one name stands for.
type group struct {
	// steps holds full names.
	steps []string
	// instances holds the full name for each key of a forEach, and is nil without one.
	instances map[string]string
	// first is the step that has the name, of those that are in the file.
	first *Step
	// excluded holds those that are not in the file.
	excluded []*Step
	// hasUnknownInstances says that when is false for a step with forEach, so that its keys were not read.
	hasUnknownInstances bool
}

func (g *group) add(step *Step, present bool) {
	if present {
		g.steps = append(g.steps, step.Name)
	} else {
		g.excluded = append(g.excluded, step)
	}
}

func newNames(outer *names, name string) *names {
	n := &names{outer: outer, name: name, steps: map[string]*group{}, includes: map[string]*group{}, gaps: &gaps{}}
	if outer != nil {
		n.gaps = outer.gaps
	}
	return n
}

// leaveUndecided keeps the name of a step of which it is not known whether, or how often, it is in the file.
func (n *names) leaveUndecided(written spec.Step) {
	n.gaps.undecided = true
	if written.ForEach != nil {
		n.declare(written.Name).hasUnknownInstances = true
	}
}

// full returns the name in the main file.
func (n *names) full(name string) string {
	if n.outer == nil {
		return name
	}
	return n.outer.full(n.name + "-" + name)
}

// declare returns the group of a name, which it gives that name here and the longer ones further out.
func (n *names) declare(name string) *group {
	outermost := n
	for outermost.outer != nil {
		outermost = outermost.outer
	}
	found := cmp.Or(outermost.steps[n.full(name)], &group{})
	for at := n; at != nil; name, at = at.name+"-"+name, at.outer {
		at.steps[name] = found
	}
	return found
}

// enclosing returns the groups of the named includes that a step is in.
func (n *names) enclosing() (all []*group) {
	for include := n; include.outer != nil; include = include.outer {
		for name, at := include.name, include.outer; at != nil; name, at = at.name+"-"+name, at.outer {
			at.includes[name] = cmp.Or(at.includes[name], &group{})
			all = append(all, at.includes[name])
		}
	}
	return all
}

// find returns the nearest group of a name, or nil.
func (n *names) find(name string) *group {
	for at := n; at != nil; at = at.outer {
		if found := cmp.Or(at.steps[name], at.includes[name]); found != nil {
			return found
		}
	}
	for at := n; at != nil; at = at.outer {
		for other, found := range at.steps {
			if found.hasUnknownInstances && strings.HasPrefix(name, other+"-") {
				return &group{excluded: found.excluded}
			}
		}
	}
	return nil
}

func (n *names) all() (all []string) {
	for at := n; at != nil; at = at.outer {
		all = slices.AppendSeq(slices.AppendSeq(all, maps.Keys(at.steps)), maps.Keys(at.includes))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (n *names) errUnknown(name string) error {
	if n.gaps.unread {
		return fmt.Errorf("the step %s: %w", name, localonly.Refusal("all included files"))
	}
	return fmt.Errorf("there is no step %q%s", name, suggest.Hint(name, n.all()))
}

// source returns the full name of the one step whose outputs a name means to a user, which may be nil. Between two
// steps with forEach, that is the instance with the same key.
func (n *names) source(name string, user *Step) (string, error) {
	switch found := n.find(name); {
	case found == nil:
		return name, n.errUnknown(name)
	case len(found.steps) == 0 && (n.gaps.undecided || n.gaps.unread):
		return name, fmt.Errorf("the step %s: %w", name, localonly.Refusal("to know which steps are in the file"))
	case len(found.steps) == 0:
		return name, reference.NoValue("the step %s is not in the file, since its when is false or its forEach is empty",
			name)
	case user != nil && user.each != nil && found.instances[user.key] != "":
		return found.instances[user.key], nil
	case found.instances != nil || found.first == nil:
		return name, fmt.Errorf("%s stands for several steps; name one, such as %s", name, found.steps[0])
	default:
		return found.steps[0], nil
	}
}

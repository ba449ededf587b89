package workflow

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// content is what a file owns. Its JSON is a stored format.
type content struct {
	// Environment is empty for a file that has none.
	Environment string  `json:"environment,omitempty"`
	Steps       []entry `json:"steps,omitempty"`
	// Namespaces were created by steps that have gone since.
	Namespaces []string `json:"namespaces,omitempty"`
}

// entry is one component. Its Owner identifies it, so that its step may be renamed.
type entry struct {
	Owner string    `json:"owner"`
	Step  spec.Step `json:"step"`
	// Needs holds the Owners that must outlive this one.
	Needs []string `json:"needs,omitempty"`
	// Started is missing from what the first release wrote, which recorded all steps before any had run.
	// Nor is it set for an installOnly step, which may leave someone else's component alone.
	Started bool `json:"started,omitempty"`
}

// isOf goes by the name where the owner is not known.
func (e entry) isOf(name, owner string) bool {
	return e.Owner == owner || (owner == "" && e.Step.Name == name)
}

func decodeRecord(stored *corev1.ConfigMap) (found content, err error) {
	if format := stored.Labels[object.FormatKey]; format != recordFormat {
		err = fmt.Errorf("its format is %q, and this version reads %q; upgrade the plugin", format, recordFormat)
	} else {
		err = json.Unmarshal([]byte(stored.Data[recordKey]), &found)
	}
	if err == nil && slices.ContainsFunc(found.Steps, func(e entry) bool { return e.Step.Type() == "" }) {
		err = errors.New("it has a kind of step that this version does not know; upgrade the plugin")
	}
	if err != nil {
		return found, fmt.Errorf("reading the record configmap/%s in namespace %s: %w", stored.Name, stored.Namespace, err)
	}
	return found, nil
}

func (c *content) clone() content {
	return content{Environment: c.Environment, Steps: slices.Clone(c.Steps), Namespaces: slices.Clone(c.Namespaces)}
}

func (c *content) encode() string {
	data, _ := json.Marshal(c)
	return string(data)
}

// places returns where in Steps each Owner is.
func (c *content) places() map[string]int {
	places := make(map[string]int, len(c.Steps))
	for i, e := range c.Steps {
		places[e.Owner] = i
	}
	return places
}

// put adds an entry, or replaces the one of its Owner.
func (c *content) put(next entry) {
	if i := slices.IndexFunc(c.Steps, func(e entry) bool { return e.Owner == next.Owner }); i >= 0 {
		next.Needs, next.Started = c.Steps[i].Needs, c.Steps[i].Started
		c.Steps[i] = next
	} else {
		c.Steps = append(c.Steps, next)
	}
}

// sortAs puts the entries in the order of the file's steps, after those that have left it. Steps start in any order,
// and reports list removals in the record's.
func (c *content) sortAs(names []string) {
	places := make(map[string]int, len(names))
	for i, name := range names {
		places[name] = i + 1
	}
	slices.SortStableFunc(c.Steps, func(a, b entry) int { return places[a.Step.Name] - places[b.Step.Name] })
}

// follow gives the entries that a step stands for its name and its protection, whether it runs or not.
func (c *content) follow(s *step) {
	for i, e := range c.Steps {
		recorded := &c.Steps[i].Step
		if e.Owner == s.owner {
			recorded.Name = s.Name
			// A run that leaves a step out does not lift its protection.
			if s.protect != nil && (s.leftOut == "" || s.leftOut == reasonDisabled) {
				recorded.Protect = *s.protect
			}
		}
		recorded.Protect = recorded.Protect || (s.isProtected() && s.standsFor(e))
	}
}

func (c *content) drop(owners ...string) {
	dropped := sets.New(owners...)
	c.Steps = slices.DeleteFunc(slices.Clone(c.Steps), func(e entry) bool { return dropped.Has(e.Owner) })
}

// link sets the Needs of the entries whose steps are among needs: the nearest
// recorded components that each needs, looking through the steps that have none.
func (c *content) link(needs graph.Needs) {
	recorded := map[string][]int{}
	for i, e := range c.Steps {
		recorded[e.Step.Name] = append(recorded[e.Step.Name], i)
	}
	unrecorded := graph.Needs{}
	for name, needed := range needs {
		if recorded[name] == nil {
			unrecorded[name] = needed
		}
	}
	for i, e := range c.Steps {
		needed, inFile := needs[e.Step.Name]
		if !inFile {
			continue
		}
		var places []int
		for _, name := range graph.Closure(needed, unrecorded) {
			places = append(places, recorded[name]...)
		}
		slices.Sort(places)
		c.Steps[i].Needs = nil
		for _, place := range places {
			c.Steps[i].Needs = append(c.Steps[i].Needs, c.Steps[place].Owner)
		}
	}
}

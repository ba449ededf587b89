package manifests

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Shared is what the manifests steps of one run have in common. Its zero value is ready.
type Shared struct {
	mutex sync.Mutex
	// wanted holds the step that has each object.
	wanted map[object.Ref]string
	// autoscalers holds the steps' objects that may scale a workload.
	autoscalers []*object.Object
}

// add notes a step's objects, and refuses those that two would keep taking from each other.
func (s *Shared) add(step string, objects []*object.Object) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.wanted == nil {
		s.wanted = map[object.Ref]string{}
	}
	for _, obj := range objects {
		if object.String(obj, "spec", "scaleTargetRef", "name") != "" {
			s.autoscalers = append(s.autoscalers, obj)
		}
	}
	var errs []error
	seen := map[object.Ref]bool{}
	for _, ref := range object.RefsOf(objects) {
		switch other := s.wanted[ref]; {
		case ref.Name == "":
			errs = append(errs, fmt.Errorf("a %s has only a generateName, so no later run could find it", ref.Kind))
		case reference.HasPlaceholder(ref):
		case seen[ref]:
			errs = append(errs, fmt.Errorf("%s is there twice", ref))
		case other != "" && other != step:
			errs = append(errs, fmt.Errorf("%s is also in the step %s", ref, other))
		}
		seen[ref], s.wanted[ref] = true, step
	}
	return errors.Join(errs...)
}

// Scales reports whether one of the steps has an autoscaler for a workload.
func (s *Shared) Scales(workload object.Ref) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.ContainsFunc(s.autoscalers, func(obj *object.Object) bool { return object.Scales(obj, workload) })
}

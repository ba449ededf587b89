package manifests

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/staged"
)

// Shared is what the manifests steps of one run have in common. Its zero value is ready.
type Shared struct {
	// Destroying says that all the steps of the file are being removed.
	Destroying bool
	// Partial says that the run leaves out a step to which objects may have moved.
	Partial bool

	kustomizing sync.Mutex

	mutex sync.Mutex
	// wanted holds the step that has each object, so that one that moves between steps is never pruned on the way.
	wanted map[object.Ref]string
	loaded map[string]bool
	// autoscalers holds the steps' objects that may scale a workload.
	autoscalers []*object.Object
}

// claim notes a step's objects, and refuses those that two would keep taking from each other.
func (s *Shared) claim(step string, objects []*object.Object) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.wanted == nil {
		s.wanted, s.loaded = map[object.Ref]string{}, map[string]bool{}
	}
	s.loaded[step] = true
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
		case seen[ref]:
			errs = append(errs, fmt.Errorf("%s is there twice", ref))
		case other != "" && other != step:
			errs = append(errs, fmt.Errorf("%s is also in the step %s", ref, other))
		}
		seen[ref], s.wanted[ref] = true, step
	}
	return errors.Join(errs...)
}

// Wants reports whether one of the steps has an object.
func (s *Shared) Wants(ref object.Ref) bool { return s.wantedByOther("", ref) }

// Scales reports whether one of the steps has an autoscaler for a workload.
func (s *Shared) Scales(workload object.Ref) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.ContainsFunc(s.autoscalers, func(obj *object.Object) bool { return object.Scales(obj, workload) })
}

func (s *Shared) wantedByOther(step string, ref object.Ref) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.wanted[ref] != "" && s.wanted[ref] != step
}

// isLoaded reports whether this run knows what a step wants now, which its inventory may not say yet.
func (s *Shared) isLoaded(step string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.loaded[step]
}

// claimedByOthers returns a test for the objects that have gone to another step or a release.
func (m *Manifests) claimedByOthers(ctx context.Context, env *engine.Env) (func(*object.Object) bool, error) {
	keys, err := staged.Find(ctx, env.Cluster, stepType, m.key.Namespace)
	if err != nil {
		return nil, fmt.Errorf("reading the other steps' inventories: %w", err)
	}
	recorded := map[object.Ref]bool{}
	for _, key := range keys {
		// Steps that are removed together must not each leave an object to the other.
		if key == m.key || m.shared.isLoaded(key.Name) || (m.shared.Destroying && sameFile(key.Name, m.key.Name)) {
			continue
		}
		other, err := staged.ReadInventory(ctx, env.Cluster, key)
		if err != nil {
			return nil, err
		}
		for _, ref := range other.Refs() {
			recorded[ref] = true
		}
	}
	return func(live *object.Object) bool {
		ref := object.RefOf(live)
		return recorded[ref] || m.shared.wantedByOther(m.key.Name, ref) || live.GetAnnotations()[object.ReleaseNameAnnotation] != ""
	}, nil
}

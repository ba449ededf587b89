package patch

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Pass takes patches over the objects of one rendering, which may come in several lots.
type Pass struct {
	patches List
	matched map[*patch]bool
}

// NewPass returns a Pass in which no patch has matched yet.
func (l List) NewPass() *Pass { return &Pass{patches: l, matched: map[*patch]bool{}} }

// IsEmpty reports whether there are no patches. A nil Pass has none.
func (p *Pass) IsEmpty() bool { return p == nil || len(p.patches) == 0 }

// Apply returns the objects as the patches leave them, without the deleted ones. It changes none of those that it is
// given, and returns the very ones that no patch matches.
func (p *Pass) Apply(objects []*object.Object, place Placer) (patched []*object.Object, err error) {
	for _, obj := range objects {
		for _, next := range p.patches {
			if obj == nil || !next.selector.matches(obj, place) {
				continue
			}
			p.matched[next] = true
			ref := object.RefOf(obj)
			if obj, err = next.apply(obj); err != nil {
				return nil, fmt.Errorf("%s does not fit %s: %w", next.name, ref, err)
			}
		}
		if obj != nil {
			patched = append(patched, obj)
		}
	}
	return patched, nil
}

// Unmatched returns an error that names each patch which has matched no object so far.
func (p *Pass) Unmatched() error {
	var errs []error
	for _, next := range p.patches {
		if !p.matched[next] {
			errs = append(errs, fmt.Errorf("%s matches no object: none has %s", next.name, next.selector.wanted))
		}
	}
	return errors.Join(errs...)
}

// apply returns nil for an object that the patch deletes.
func (p *patch) apply(obj *object.Object) (*object.Object, error) {
	before, err := json.Marshal(obj.Object)
	if err != nil {
		return nil, err
	}
	var after []byte
	if p.merge != nil {
		after, err = p.applyMerge(obj)
	} else {
		after, err = applyOperations(p.operations, before)
	}
	if after == nil {
		return nil, err
	}
	result, err := object.ParseDocument(after)
	if err != nil {
		// A field that had the wrong type already is for a later patch to put right, or for the caller to refuse.
		if _, wasWrong := object.ParseDocument(before); wasWrong != nil {
			result, err = object.ParseStored("the result", after)
		}
	}
	if err != nil {
		return nil, err
	}
	if len(result) != 1 {
		return nil, errors.New("the result is not one object")
	}
	return result[0], nil
}

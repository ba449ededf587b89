// Package unused finds the values of a release that have no effect.
//
// Nothing proves that a key is wrong. So it takes the keys that the chart does not know, and keeps those that can be
// left out and changed without a difference in what the chart renders. Where in doubt, it finds nothing.
package unused

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
)

// Release is a chart that has just been rendered.
type Release struct {
	Version helm.Version
	// Chart has only the subcharts that are enabled. Load returns it with all of them, and with its own defaults.
	Chart *helm.Chart
	Load  func() (*helm.Chart, error)
	// ReusedDefaults says that Chart has an earlier revision's values in place of its defaults.
	ReusedDefaults bool
	Options        helm.RenderOptions
	Manifest       string
	// Earlier is the revision that the rendering replaces, if that has another chart.
	Earlier *helm.Release
}

// Value is one that has no effect. What is under it has none either.
type Value struct {
	Path []string
	// Nearest is the key beside it that it nearly is, or "".
	Nearest string
	Past    Past
}

// Result is what Find has found.
type Result struct {
	// Values is in the order of their paths.
	Values []Value
	// Undecided counts the values for which there was no time.
	Undecided  int
	Renderings int
}

// candidate is a value that may have no effect.
type candidate struct {
	Value

	// isUnknown says that the chart does not know its key, where it lists those that it takes.
	isUnknown bool
	// mayBeLost says that there are signs of an effect in the earlier chart, and none in this one.
	mayBeLost bool
}

// Find returns the values that have no effect. It renders nothing if the chart knows every key.
func Find(ctx context.Context, release Release) (Result, error) {
	s := search{Release: release, keys: newKeys()}
	if !s.ReusedDefaults {
		s.keys.addDeclared(s.Chart)
	}
	if s.Earlier == nil && s.keys.declaresAll(s.Options.Values) {
		return Result{}, nil
	}
	whole, err := s.Load()
	if err != nil {
		return Result{}, err
	}
	s.keys.addDeclared(whole)
	s.keys.addNamed(whole, s.Options.Values)
	s.earlier = newEarlier(release)
	candidates := s.candidatesIn(s.Options.Values, nil, false)
	if len(candidates) == 0 {
		return Result{}, nil
	}
	result, err := s.confirm(ctx, candidates)
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	return result, err
}

func (k *key) declaresAll(given map[string]any) bool {
	for name, value := range given {
		child := k.at(name)
		nested, _ := value.(map[string]any)
		if !child.declared || (child.listsItsKeys() && !child.declaresAll(nested)) {
			return false
		}
	}
	return true
}

type search struct {
	Release

	keys *key
	// earlier is nil unless the chart has changed.
	earlier *earlier
}

// candidatesIn looks through the map at a path. isOff says that it is in a section with enabled: false.
func (s *search) candidatesIn(given map[string]any, at path, isOff bool) (found []candidate) {
	parent := s.keys.at(at...)
	isOff = isOff || (len(at) > 0 && s.isDisabled(at))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if strings.Contains(name, reference.UnknownPrefix) {
			continue
		}
		c := candidate{Value: Value{Path: append(slices.Clip(at), name)}}
		if !parent.at(name).isKnown() && !s.keys.mayName(c.Path) {
			// A section that is off, or whose keys are the user's to choose, may take more than the chart shows.
			c.Nearest = parent.nearest(name)
			c.isUnknown = c.Nearest != "" || (parent.listsItsKeys() && !isOff)
		}
		c.mayBeLost = s.earlier.mayHaveLost(s.keys, c.Path, given[name])
		if c.isUnknown || c.mayBeLost {
			found = append(found, c)
		} else if nested, isMap := given[name].(map[string]any); isMap {
			found = append(found, s.candidatesIn(nested, c.Path, isOff)...)
		}
	}
	return found
}

func (s *search) isDisabled(section path) bool {
	at := append(slices.Clip(section), "enabled")
	enabled, isGiven := values.At(s.Options.Values, at)
	if !isGiven {
		enabled = s.keys.at(at...).byDefault
	}
	return enabled == false
}

func (s *search) confirm(ctx context.Context, candidates []candidate) (Result, error) {
	p, err := newProber(s.Version, s.Chart, s.Options)
	if err != nil {
		return Result{}, fmt.Errorf("rendering the chart again, to check its values: %w", err)
	}
	idle := p.withoutEffect(ctx, pathsOf(candidates))
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return !has(idle, c.Path) })
	renderings := s.earlier.addPast(ctx, s.keys, candidates)

	// In a map that no template looks into, a right key has no effect either.
	var parents []path
	for _, c := range candidates {
		if parent := c.parent(); c.isUnknown && !c.isPlain() && len(parent) > 0 && !has(parents, parent) {
			parents = append(parents, parent)
		}
	}
	unread := p.unread(ctx, parents)
	result := Result{Undecided: len(p.undecided), Renderings: p.renderings + renderings}
	for _, c := range candidates {
		if c.isPlain() || (c.isUnknown && !has(unread, c.parent()) && !has(p.undecided, c.parent())) {
			result.Values = append(result.Values, c.Value)
		}
	}
	return result, nil
}

func (c candidate) parent() path { return c.Path[:len(c.Path)-1] }

// isPlain reports whether more speaks for a mistake than that the value has no effect.
func (c candidate) isPlain() bool { return c.Nearest != "" || c.Past != NoPast }

func pathsOf(candidates []candidate) (paths []path) {
	for _, c := range candidates {
		paths = append(paths, c.Path)
	}
	return paths
}

func has(paths []path, wanted path) bool {
	return slices.ContainsFunc(paths, func(at path) bool { return slices.Equal(at, wanted) })
}

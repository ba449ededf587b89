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
	// IsSure says that it is a mistake on another cluster too, and beside other values: it is a likely typo, or no
	// template can come to it.
	IsSure bool
}

// Result is what Find has found.
type Result struct {
	// Values is in the order of their paths.
	Values []Value
	// Undecided counts the values that were left when the renderings ran out.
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
	if s.Earlier == nil && s.keys.declaresAll(s.Options.Values, s.Chart) {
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

// declaresAll spares most releases the reading of their templates.
func (k *key) declaresAll(given map[string]any, chart *helm.Chart) bool {
	for name, value := range given {
		child := k.at(name)
		nested, _ := value.(map[string]any)
		hasOwnKeys := len(nested) > 0 && (child.listsItsKeys() || helm.Mentions(chart, "."+name+"."))
		if !child.declared || (hasOwnKeys && !child.declaresAll(nested, chart)) {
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
			c.Nearest = s.keys.nearest(c.Path)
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
	// Likely typos come first, in case the renderings run out.
	isNear := func(c candidate) bool { return c.Nearest != "" }
	isFar := func(c candidate) bool { return c.Nearest == "" }
	idle := p.withoutEffect(ctx, slices.Concat(pathsOf(candidates, isNear), pathsOf(candidates, isFar)))
	result := Result{Undecided: len(p.undecided)}
	candidates = slices.DeleteFunc(candidates, func(c candidate) bool { return !has(idle, c.Path) })
	result.Renderings = s.earlier.addPast(ctx, candidates)

	// In a map that no template looks into, a right key has no effect either.
	var parents []path
	for _, at := range pathsOf(candidates, func(c candidate) bool { return c.isUnknown && !c.isEvident() }) {
		if parent := parentOf(at); len(parent) > 0 && s.keys.at(parent...) != s.keys.at(global) && !has(parents, parent) {
			parents = append(parents, parent)
		}
	}
	p.undecided = nil
	unread := p.unread(ctx, parents)
	for _, c := range candidates {
		switch {
		case !c.isEvident() && (!c.isUnknown || has(unread, parentOf(c.Path))):
		case !c.isEvident() && has(p.undecided, parentOf(c.Path)):
			result.Undecided++
		default:
			c.IsSure = c.Nearest != "" || (c.isUnknown && !s.keys.isInWhole(c.Path))
			result.Values = append(result.Values, c.Value)
		}
	}
	result.Renderings += p.renderings
	return result, nil
}

// isEvident reports whether more speaks for a mistake than that the value has no effect.
func (c candidate) isEvident() bool { return c.Nearest != "" || c.Past != NoPast }

func parentOf(at path) path { return at[:len(at)-1] }

func pathsOf(candidates []candidate, matches func(candidate) bool) (paths []path) {
	for _, c := range candidates {
		if matches(c) {
			paths = append(paths, c.Path)
		}
	}
	return paths
}

func has(paths []path, wanted path) bool {
	return slices.ContainsFunc(paths, func(at path) bool { return slices.Equal(at, wanted) })
}

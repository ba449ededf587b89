package unused

import (
	"context"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm/values"
)

// Past is what a value was to the earlier chart.
type Past int

// A revision is stored without its subcharts, so of their values only the defaults are known.
const (
	NoPast Past = iota
	HadEffect
	WasInDefaults
)

// earlier is the revision that an upgrade to another chart replaces. A nil one has lost nothing.
type earlier struct {
	now  Release
	keys *key
}

func newEarlier(now Release) *earlier {
	if now.Earlier == nil {
		return nil
	}
	e := &earlier{now: now, keys: newKeys()}
	e.keys.addDeclared(now.Earlier.Chart)
	e.keys.addNamed(now.Earlier.Chart, now.Earlier.Config)
	return e
}

// mayHaveLost reports whether a value is worth renderings: the new chart has stopped declaring or naming its key, or
// the manifest has lost its text.
func (e *earlier) mayHaveLost(keys *key, at path, value any) bool {
	if e == nil {
		return false
	}
	if _, wasGiven := values.At(e.now.Earlier.Config, at); !wasGiven {
		return false
	}
	before, now := e.keys.at(at...), keys.at(at...)
	if before.isKnown() && !now.isKnown() {
		return true
	}
	// The chart may read a map's keys in another way now, so each is looked at.
	if _, isMap := value.(map[string]any); isMap && (!before.takenWhole || now.named) {
		return false
	}
	isNoLongerNamed := before.named && !now.named && !keys.mayName(at)
	return isNoLongerNamed || slices.ContainsFunc(values.Leaves(value), func(leaf any) bool {
		text, _ := leaf.(string)
		return strings.Contains(e.now.Earlier.Manifest, text) && !strings.Contains(e.now.Manifest, text)
	})
}

// addPast finds out which of the candidates, which have no effect now, had one. The earlier chart gets today's values,
// so that what the user has switched off is not put down to the chart. It returns the number of renderings.
func (e *earlier) addPast(ctx context.Context, candidates []candidate) int {
	if e == nil {
		return 0
	}
	var asked []*candidate
	var paths []path
	for i := range candidates {
		c := &candidates[i]
		if _, wasGiven := values.At(e.now.Earlier.Config, c.Path); !wasGiven {
			continue
		}
		// Reused values are stored among the defaults.
		if c.isUnknown && e.keys.at(c.Path...).declared && !e.now.ReusedDefaults {
			c.Past = WasInDefaults
		}
		asked, paths = append(asked, c), append(paths, c.Path)
	}
	if len(asked) == 0 {
		return 0
	}
	p, err := newProber(e.now.Version, e.chart(), e.now.Options)
	if err != nil {
		return 1 // It needs a subchart that the new one lacks, or refuses today's values.
	}
	idle := p.withoutEffect(ctx, paths)
	for _, c := range asked {
		if !has(idle, c.Path) && !has(p.undecided, c.Path) {
			c.Past = HadEffect
		}
	}
	return p.renderings
}

// chart returns the earlier chart with the new one's subcharts in place of its own, whose templates it may include.
func (e *earlier) chart() *helm.Chart {
	chart := helm.Clone(e.now.Earlier.Chart)
	for _, subchart := range e.now.Chart.Dependencies() {
		for _, dependency := range chart.Metadata.Dependencies {
			if dependency.Name == subchart.Name() {
				chart.AddDependency(helm.Clone(subchart))
			}
		}
	}
	return chart
}

package release

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Inputs implements engine.Reader.
func (r *Release) Inputs() engine.Inputs {
	inputs := engine.Inputs{Parts: map[string]any{
		"values": []any{r.byVersion[helm.V3].given.Values, r.byVersion[helm.V4].given.Values},
	}}
	if r.chart != nil {
		inputs.Parts["chart"], inputs.Resolved = r.chart.DigestFor(helm.V4), r.chart.Resolved
	}
	return inputs
}

// Inputs implements engine.Reader.
func (c *CRDs) Inputs() engine.Inputs { return c.release.Inputs() }

// basis is what a plan takes from the history.
func (h *history) basis() map[string]any {
	return map[string]any{"installed revision": []any{h.last().Number, h.last().Status}}
}

// chartVersion returns the chart version of the last revision that worked, or else of the last attempt, or "".
func (h *history) chartVersion() string {
	if len(h.lineage) == 0 {
		return ""
	}
	return h.lineage[0].release.Chart.Metadata.Version
}

// bindToRendering adds to a plan's basis what the chart has rendered, since lookup, the cluster's APIs and a
// post-renderer have a part in that beside the inputs. It leaves out what the chart makes up anew each time.
func (r *Release) bindToRendering(
	ctx context.Context,
	env *engine.Env,
	plan *engine.Plan,
	first *rendering,
	options renderOptions,
) error {
	// A rendering may draw the same of a few random values as the first did.
	more := 2
	if helm.Mentions(first.release.Chart, "randInt") || helm.Mentions(first.release.Chart, "shuffle") {
		more = 12
	}
	options.atAnotherTime = true
	content, names := first.content(), first.names()
	for range more {
		again, err := r.render(progress.Muted(ctx), env, options)
		if err != nil {
			return fmt.Errorf("rendering the chart again, to find what it makes up: %w", err)
		}
		content, names = inCommon(content, again.content()), names.Intersection(again.names())
	}
	plan.Basis["rendered chart"], plan.RandomNames = content, first.names().Difference(names)
	return nil
}

// content has the shape of JSON. An object with a random name is under another key in each rendering.
func (r *rendering) content() any {
	content := map[string]any{}
	for ref, obj := range contentOf(&r.revision) {
		content[ref.Namespace+"/"+ref.String()] = byLines(obj)
	}
	return content
}

// byLines makes a list of each text of several lines, so that one random line of a config file does not hide the rest.
func byLines(tree any) any {
	return reference.MapScalars(tree, func(scalar any) any {
		text, _ := scalar.(string)
		if !strings.Contains(text, "\n") {
			return scalar
		}
		var lines []any
		for _, line := range helm.LinesOf(text) {
			lines = append(lines, line)
		}
		return lines
	})
}

func (r *rendering) names() sets.Set[object.Ref] {
	return sets.New(object.RefsOf(slices.Concat(r.objects, r.hookObjects()))...)
}

// inCommon returns the fields that two trees share, with nil for a value in which they differ.
func inCommon(a, b any) any {
	switch a := a.(type) {
	case map[string]any:
		others, _ := b.(map[string]any)
		shared := map[string]any{}
		for key, value := range a {
			if other, exists := others[key]; exists {
				shared[key] = inCommon(value, other)
			}
		}
		return shared
	case []any:
		others, _ := b.([]any)
		if len(others) != len(a) {
			return nil
		}
		shared := make([]any, len(a))
		for i := range a {
			shared[i] = inCommon(a[i], others[i])
		}
		return shared
	default:
		if !reflect.DeepEqual(a, b) {
			return nil
		}
		return a
	}
}

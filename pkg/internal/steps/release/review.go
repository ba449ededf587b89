package release

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/helm"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// Inputs implements engine.Reader.
func (r *Release) Inputs() engine.Inputs {
	inputs := engine.Inputs{Parts: map[string]any{
		"values": []any{r.byVersion[helm.V3].given.Values, r.byVersion[helm.V4].given.Values},
	}}
	inputs.Parts["post-renderer"] = r.byVersion[r.offlineVersion()].postRenderer.Digest()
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
	words, names := first.words(), first.names()
	for range more {
		again, err := r.render(progress.Muted(ctx), env, options)
		if err != nil {
			return fmt.Errorf("rendering the chart again, to find what it makes up: %w", err)
		}
		others := again.words()
		for ref := range words {
			if words[ref] = words[ref].Intersection(others[ref]); others[ref] == nil {
				delete(words, ref) // Its name is random.
			}
		}
		names = names.Intersection(again.names())
	}
	plan.RandomNames = first.names().Difference(names)
	var all []string
	for ref, common := range words {
		all = append(all, ref.Namespace+"/"+ref.String())
		name := "rendering of " + env.Secrets.Name(strings.TrimSuffix(ref.String()+" in "+ref.Namespace, " in "))
		plan.Basis[name] = sets.List(common)
	}
	plan.Basis["list of objects"] = slices.Sorted(slices.Values(all))
	return nil
}

func (r *rendering) names() sets.Set[object.Ref] {
	return sets.New(object.RefsOf(slices.Concat(r.objects, r.hookObjects()))...)
}

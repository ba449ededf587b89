package release

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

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

// words returns those of each object, each with its field. So a random word in a config file does not hide the rest,
// and the order does not count, which a template's keys function leaves to chance.
func (r *rendering) words() map[object.Ref]sets.Set[string] {
	all := map[object.Ref]sets.Set[string]{}
	for ref, content := range contentOf(&r.revision) {
		all[ref] = sets.New[string]()
		addWords(all[ref], "", content)
	}
	return all
}

func addWords(words sets.Set[string], field string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			addWords(words.Insert(field+"/"+key), field+"/"+key, item)
		}
	case []any:
		for _, item := range value {
			fields, _ := item.(map[string]any)
			name, _ := fields["name"].(string)
			addWords(words, field+"/"+name, item)
		}
	default:
		for _, line := range helm.LinesOf(fmt.Sprint(value)) {
			// A word goes with the key of its line, so that two lines cannot swap their values unnoticed.
			var first string
			if key, _, isSetting := strings.Cut(line, ": "); isSetting {
				first = strings.TrimSpace(key)
			}
			for word := range strings.FieldsFuncSeq(line, separatesWords) {
				words.Insert(field + "\x00" + first + "\x00" + word)
			}
		}
	}
}

// separatesWords leaves a time, a key and a password in one piece, since two may have parts in common by chance.
func separatesWords(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;[]{}", r) }

package operator

import (
	"bytes"
	"cmp"
	"encoding/json"
	"iter"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// replay yields a namespace after each watch event that real OLM v0.28.0 caused, with the event's time in seconds.
func replay(t *testing.T, trace, pkg string) iter.Seq2[float64, *site] {
	t.Helper()
	text, err := os.ReadFile("testdata/traces/" + trace + ".jsonl")
	require.NoError(t, err)
	return func(yield func(float64, *site) bool) {
		objects := map[object.Ref]*object.Object{}
		for line := range bytes.Lines(text) {
			var event struct {
				T      float64
				Object *object.Object
			}
			require.NoError(t, json.Unmarshal(line, &event))
			objects[object.RefOf(event.Object)] = event.Object
			subscriptionsFirst := func(a, b *object.Object) int { return cmp.Compare(b.GetKind(), a.GetKind()) }
			if !yield(event.T, newSite(pkg, slices.SortedFunc(maps.Values(objects), subscriptionsFirst))) {
				return
			}
		}
	}
}

const never = -1.0

func finalSite(t *testing.T, trace, pkg string) (last *site) {
	t.Helper()
	for _, here := range replay(t, trace, pkg) {
		last = here
	}
	return last
}

func TestRulesOnRealOLMsEvents(t *testing.T) {
	planned := func(last string) func(*site) bool {
		return func(s *site) bool { return s.own != nil && plansBeyond(last)(s.own.Object).Ready }
	}
	hopeless := func(s *site) bool { return s.own != nil && plansBeyond("")(s.own.Object).Failed }
	completed := func(s *site) bool { return s.plan() != nil && planCompletes(s.plan()).Ready }
	works := func(s *site) bool { return s.installed() != nil && csvSettles(s.installed()).Ready }
	faulty := func(s *site) bool { return s.installed() != nil && ready.Judge(s.installed()).Reason != "" }
	offered := func(s *site) bool { return s.installed() != nil && s.onOffer() == "widget.v1.1.0" }
	stuck := func(s *site) bool { return s.isStuck(false) }

	for _, test := range []struct {
		trace, pkg, what string
		holds            func(*site) bool
		from             float64
	}{
		{"automatic", "widget", "has a plan", planned(""), 0.83},
		{"automatic", "widget", "works, two seconds before its Subscription says so", works, 2.18},
		{"automatic", "widget", "has completed its plan", completed, 2.62},
		{"automatic", "widget", "works while its plan still runs", func(s *site) bool {
			return works(s) &&
				!planRests(s.plan()).Ready
		}, 2.18},
		{"pinned", "widget", "has a running plan", func(s *site) bool {
			return s.plan() != nil &&
				!planRests(s.plan()).Ready
		}, 4.27},
		{"automatic", "widget", "is faulty", faulty, never},
		{"automatic", "widget", "is stuck", stuck, never},
		{"pinned", "widget", "has a plan", planned(""), 0.61},
		{"pinned", "widget", "has completed its plan", completed, 4.62},
		{"pinned", "widget", "works", works, 5.4},
		{"pinned", "widget", "has a second plan", planned("widget.v1.0.0"), 7.82},
		{"pinned", "widget", "has a newer version on offer", offered, 7.82},
		{"pinned", "widget", "is hopeless", hopeless, never},
		{"pinned", "widget", "is stuck", stuck, never},
		{"neighbour", "gadget", "works", works, never},
		{"missing-package", "nosuch", "is hopeless", hopeless, 0.05},
		{"missing-package", "nosuch", "is stuck", stuck, 0.05},
		{"no-operator-group", "widget", "has a plan", planned(""), never},
		{"two-operator-groups", "widget", "has a plan", planned(""), never},
	} {
		t.Run(test.trace+" "+test.what, func(t *testing.T) {
			from := never
			for time, here := range replay(t, test.trace, test.pkg) {
				if test.holds(here) {
					from = time
					break
				}
			}
			assert.InDelta(t, test.from, from, 0)
		})
	}
}

func TestAPendingUpgradeIsHealthy(t *testing.T) {
	here := finalSite(t, "pinned", "widget")
	here.groups = []*object.Object{group("g", false)}
	here.own.SetAnnotations(map[string]string{pinAnnotation: "1.0.0"})

	pinned := New(spec.Operator{Package: "widget", Version: "v1.0.0"})
	assert.True(t, pinned.isCurrent(here))
	assert.Empty(t, pinned.problems(here))
	assert.False(t, New(spec.Operator{Package: "widget", Version: "1.1.0"}).isCurrent(here))
	assert.False(t, New(spec.Operator{Package: "widget", Version: "1.0.0", Channel: "fast"}).isCurrent(here))
}

func TestAPlanThatMovesAPinnedNeighbourIsRefused(t *testing.T) {
	here, gadget := finalSite(t, "neighbour", "gadget"), New(spec.Operator{Package: "gadget"})
	const refusal = "the pinned operator widget to widget.v1.1.0"
	require.ErrorContains(t, gadget.considerNeighbours(t.Context(), here, false), refusal)
	_, err := gadget.unwanted(here, here.plan(), false)
	require.ErrorContains(t, err, refusal)

	here.neighbours[0].currentCSV = "widget.v1.0.0"
	_, err = gadget.unwanted(here, here.plan(), false)
	require.ErrorContains(t, err, refusal, "before the neighbour's status mentions the plan")

	assert.False(t, finalSite(t, "neighbour", "widget").isHeldBack(here.plan()), "gadget is not pinned")
}

func TestSilenceWithoutAGroupIsExplained(t *testing.T) {
	problems := New(spec.Operator{Package: "widget"}).problems(finalSite(t, "no-operator-group", "widget"))
	require.Len(t, problems, 1)
	assert.Contains(t, problems[0].Message, "has no OperatorGroup")
}

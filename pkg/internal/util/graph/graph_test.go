package graph

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCycle(t *testing.T) {
	for name, c := range map[string]struct {
		needs Needs
		want  []string
	}{
		"diamond":    {Needs{"a": {"b", "c"}, "b": {"d"}, "c": {"d"}}, nil},
		"self":       {Needs{"a": {"a"}}, []string{"a", "a"}},
		"off a tail": {Needs{"a": {"b"}, "b": {"c"}, "c": {"d"}, "d": {"b"}}, []string{"b", "c", "d", "b"}},
	} {
		assert.Equal(t, c.want, Cycle([]string{"a", "b", "c", "d"}, c.needs), name)
	}
}

func TestRunKeepsOrderLimitAndBlame(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var nodes []string
		needs, fails := Needs{}, map[string]bool{}
		for i := range random.IntN(25) {
			node := fmt.Sprint(i)
			needs[node] = slices.DeleteFunc(slices.Clone(nodes), func(string) bool { return random.IntN(6) > 0 })
			nodes, fails[node] = append(nodes, node), random.IntN(8) == 0
		}
		random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
		limit := 1 + random.IntN(5)

		var mutex sync.Mutex
		var running int
		ended := map[string]string{}
		Run(nodes, needs, limit, func(node string) bool {
			mutex.Lock()
			running++
			assert.LessOrEqual(t, running, limit)
			for _, needed := range needs[node] {
				assert.Equal(t, "ran", ended[needed])
				assert.False(t, fails[needed])
			}
			mutex.Unlock()
			mutex.Lock()
			defer mutex.Unlock()
			running--
			ended[node] += "ran"
			return !fails[node]
		}, func(node, cause string) {
			mutex.Lock()
			defer mutex.Unlock()
			assert.True(t, fails[cause])
			assert.Contains(t, Closure(needs[node], needs), cause)
			ended[node] += "skipped"
		})
		for _, node := range nodes {
			blocked := slices.ContainsFunc(Closure(needs[node], needs), func(needed string) bool { return fails[needed] })
			require.Equal(t, map[bool]string{true: "skipped", false: "ran"}[blocked], ended[node])
		}
	}
}

func TestRunDoesNotWaitForUnrelatedNodes(t *testing.T) {
	secondRan := make(chan struct{})
	var order []string
	Run([]string{"slow", "first", "second"}, Needs{"second": {"first"}}, 2, func(node string) bool {
		if node == "slow" {
			<-secondRan
		}
		if order = append(order, node); node == "second" {
			close(secondRan)
		}
		return true
	}, nil)
	assert.Equal(t, []string{"first", "second", "slow"}, order)
}

func TestRunEndsOnACycle(t *testing.T) {
	var skipped []string
	Run([]string{"a", "b"}, Needs{"a": {"b"}, "b": {"a"}}, 1, nil, func(node, _ string) {
		skipped = append(skipped, node)
	})
	assert.Equal(t, []string{"a", "b"}, skipped)
}

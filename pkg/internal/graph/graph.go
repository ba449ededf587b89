// Package graph orders and runs nodes that wait for each other.
package graph

import "slices"

// Needs holds, by node, the nodes that it waits for. Those that are not being run do not count.
type Needs = map[string][]string

// Cycle returns a path that leads back to its first node, or nil if there is none.
func Cycle(nodes []string, needs Needs) []string {
	var path []string
	cleared := map[string]bool{}
	var visit func(node string) []string
	visit = func(node string) []string {
		if i := slices.Index(path, node); i >= 0 {
			return append(slices.Clone(path[i:]), node)
		}
		if cleared[node] {
			return nil
		}
		path = append(path, node)
		for _, needed := range needs[node] {
			if cycle := visit(needed); cycle != nil {
				return cycle
			}
		}
		path, cleared[node] = path[:len(path)-1], true
		return nil
	}
	for _, node := range nodes {
		if cycle := visit(node); cycle != nil {
			return cycle
		}
	}
	return nil
}

// Closure returns the nodes and all that they need, each after what it needs.
func Closure(nodes []string, needs Needs) []string {
	var ordered []string
	seen := map[string]bool{}
	var visit func(node string)
	visit = func(node string) {
		if seen[node] {
			return
		}
		seen[node] = true
		for _, needed := range needs[node] {
			visit(needed)
		}
		ordered = append(ordered, node)
	}
	for _, node := range nodes {
		visit(node)
	}
	return ordered
}

// Reverse returns the order of removal: each node waits for those that needed it.
func Reverse(needs Needs) Needs {
	reversed := Needs{}
	for node, needed := range needs {
		for _, other := range needed {
			reversed[other] = append(reversed[other], node)
		}
	}
	for _, dependents := range reversed {
		slices.Sort(dependents)
	}
	return reversed
}

// Run calls run for each node as soon as all that it needs have succeeded, at
// most limit at a time. A node that needs one that failed gets skip instead,
// with that node's name; so does one in a cycle. It returns when all have ended.
func Run(nodes []string, needs Needs, limit int, run func(node string) (succeeded bool), skip func(node, failed string)) {
	type outcome struct {
		node      string
		succeeded bool
	}
	waiting, open := slices.Clone(nodes), map[string]bool{}
	for _, node := range nodes {
		open[node] = true
	}
	// blame holds, for each node that did not succeed, the one that failed.
	blame := map[string]string{}
	outcomes := make(chan outcome)
	for running := 0; len(waiting) > 0 || running > 0; {
		isOpen := func(node string) bool { return open[node] }
		next := slices.IndexFunc(waiting, func(node string) bool { return !slices.ContainsFunc(needs[node], isOpen) })
		if running > 0 && (next < 0 || running >= limit) {
			ended := <-outcomes
			if running--; !ended.succeeded {
				blame[ended.node] = ended.node
			}
			open[ended.node] = false
			continue
		}
		next = max(next, 0)
		node := waiting[next]
		waiting = slices.Delete(waiting, next, next+1)
		if i := slices.IndexFunc(needs[node], func(needed string) bool { return blame[needed] != "" || open[needed] }); i >= 0 {
			if blame[node] = blame[needs[node][i]]; blame[node] == "" {
				blame[node] = needs[node][i]
			}
			open[node] = false
			skip(node, blame[node])
			continue
		}
		running++
		go func() { outcomes <- outcome{node, run(node)} }()
	}
}

// Package graph orders and runs nodes that wait for each other.
package graph

import "slices"

// Needs holds, by node, the nodes that it waits for. Those that are not being run do not count.
type Needs = map[string][]string

// Cycle returns a path that leads back to its first node, or nil if there is none.
func Cycle(nodes []string, needs Needs) []string {
	var path []string
	entered, cleared := map[string]bool{}, map[string]bool{}
	var visit func(node string) []string
	visit = func(node string) []string {
		if cleared[node] {
			return nil
		}
		if entered[node] {
			return append(path[slices.Index(path, node):], node)
		}
		path, entered[node] = append(path, node), true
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

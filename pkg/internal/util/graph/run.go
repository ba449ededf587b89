package graph

import (
	"cmp"
	"slices"
)

// Run calls run for each node as soon as all that it needs have succeeded, at
// most limit at a time and earlier nodes first. A node that needs one that failed gets skip
// instead, with that node's name; so does one in a cycle. It returns when all have ended.
func Run(
	nodes []string,
	needs Needs,
	limit int,
	run func(node string) (succeeded bool),
	skip func(node, failed string),
) {
	type outcome struct {
		node      string
		succeeded bool
	}
	queue := newQueue(nodes, needs)
	// blame holds, for each node that did not succeed, the one that failed.
	blame := map[string]string{}
	outcomes := make(chan outcome)
	for running := 0; len(queue.open) > 0; {
		if running > 0 && (len(queue.ready) == 0 || running >= limit) {
			ended := <-outcomes
			if running--; !ended.succeeded {
				blame[ended.node] = ended.node
			}
			queue.end(ended.node)
			continue
		}
		node := queue.next()
		if i := slices.IndexFunc(needs[node], func(needed string) bool {
			return blame[needed] != "" || queue.open[needed]
		}); i >= 0 {
			blame[node] = cmp.Or(blame[needs[node][i]], needs[node][i])
			queue.end(node)
			skip(node, blame[node])
			continue
		}
		running++
		go func() { outcomes <- outcome{node, run(node)} }()
	}
}

// queue hands out nodes once all that they need have ended. Its numbers are places in nodes.
type queue struct {
	nodes []string
	// open holds the nodes that have not ended.
	open       map[string]bool
	dependents map[string][]int
	// awaited counts what each node still waits for, and ready lists in order those at 0.
	awaited, ready []int
}

func newQueue(nodes []string, needs Needs) *queue {
	q := &queue{nodes: nodes, open: map[string]bool{}, dependents: map[string][]int{}, awaited: make([]int, len(nodes))}
	for _, node := range nodes {
		q.open[node] = true
	}
	for i, node := range nodes {
		for _, needed := range needs[node] {
			if q.open[needed] {
				q.dependents[needed] = append(q.dependents[needed], i)
				q.awaited[i]++
			}
		}
		if q.awaited[i] == 0 {
			q.ready = append(q.ready, i)
		}
	}
	return q
}

// next takes the first node that is ready or, where a cycle leaves none, the first that is open.
func (q *queue) next() string {
	if len(q.ready) == 0 {
		return q.nodes[slices.IndexFunc(q.nodes, func(node string) bool { return q.open[node] })]
	}
	node := q.nodes[q.ready[0]]
	q.ready = q.ready[1:]
	return node
}

func (q *queue) end(node string) {
	delete(q.open, node)
	for _, i := range q.dependents[node] {
		if q.awaited[i]--; q.awaited[i] == 0 && q.open[q.nodes[i]] {
			at, _ := slices.BinarySearch(q.ready, i)
			q.ready = slices.Insert(q.ready, at, i)
		}
	}
}

package waitgraph

import (
	"cmp"
	"slices"
)

// loop is the nodes that all wait for each other, directly or not.
type loop struct {
	// root stands for all of them. An absent object is the likeliest place to break it.
	root  *node
	nodes []*node
}

// findLoops marks the deadlocks. An edge that is only inferred never makes one, and is dropped if it would.
func (g *Graph) findLoops() {
	for _, members := range g.cycles() {
		inside := make(map[*node]bool, len(members))
		for _, n := range members {
			inside[n] = true
		}
		for _, n := range members {
			n.edges = slices.DeleteFunc(n.edges, func(e edge) bool { return e.inferred && inside[e.to] })
		}
	}
	for _, members := range g.cycles() {
		exists := func(n *node) int {
			if n.object == nil && n.workload == nil {
				return 0
			}
			return 1
		}
		l := &loop{nodes: members}
		l.root = slices.MinFunc(members, func(a, b *node) int { return cmp.Or(exists(a)-exists(b), a.key.Compare(b.key)) })
		for _, n := range members {
			n.loop = l
		}
	}
}

// cycles returns the strongly connected components that hold a cycle, by Tarjan's algorithm.
func (g *Graph) cycles() (found [][]*node) {
	order, low := make([]int, len(g.nodes)), make([]int, len(g.nodes))
	onStack := make([]bool, len(g.nodes))
	var stack []*node
	visited := 0
	var visit func(*node)
	visit = func(n *node) {
		visited++
		bottom := len(stack)
		order[n.index], low[n.index], onStack[n.index], stack = visited, visited, true, append(stack, n)
		for _, e := range n.edges {
			if order[e.to.index] == 0 {
				visit(e.to)
			}
			if onStack[e.to.index] {
				low[n.index] = min(low[n.index], low[e.to.index])
			}
		}
		if low[n.index] != order[n.index] {
			return
		}
		members := stack[bottom:]
		for _, member := range members {
			onStack[member.index] = false
		}
		if len(members) > 1 || slices.ContainsFunc(n.edges, func(e edge) bool { return e.to == n }) {
			found = append(found, slices.Clone(members))
		}
		stack = stack[:bottom]
	}
	for _, n := range g.nodes {
		if order[n.index] == 0 {
			visit(n)
		}
	}
	return found
}

// around returns the shortest way from the root back to it, without the root.
func (l *loop) around() (way []*node) {
	cameFrom := map[*node]*node{}
	for queue := []*node{l.root}; cameFrom[l.root] == nil; queue = queue[1:] {
		for _, e := range queue[0].edges {
			if e.to.loop == l && cameFrom[e.to] == nil {
				cameFrom[e.to], queue = queue[0], append(queue, e.to)
			}
		}
	}
	for n := cameFrom[l.root]; n != l.root; n = cameFrom[n] {
		way = append(way, n)
	}
	slices.Reverse(way)
	return way
}

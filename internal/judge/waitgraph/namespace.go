package waitgraph

import (
	"maps"
	"slices"

	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// Within returns the graph of a namespace and what it waits for. It reports whether the evidence shows that namespace at all.
func (g *Graph) Within(namespace string) (_ *Graph, found bool) {
	narrow, snapshot := *g, *g.Snapshot
	narrow.Snapshot, narrow.scope = &snapshot, map[*node]bool{}
	var starts []*node
	for _, n := range g.nodes {
		if n.key.Namespace == namespace || n.holdsUp(namespace) {
			narrow.scope[n], starts = true, append(starts, n)
		} else if n.isUnplaced() {
			narrow.Unplaced = append(narrow.Unplaced, n.key)
		}
	}
	awaited := map[*workload.Workload]bool{}
	descend(starts, make([]bool, len(g.nodes)), func(n *node) { awaited[n.workload] = true })
	for _, list := range []*[]*workload.Workload{&snapshot.Workloads, &snapshot.StrayPods, &snapshot.Removed} {
		*list = slices.DeleteFunc(slices.Clone(*list), func(w *workload.Workload) bool { return w.Namespace != namespace && !awaited[w] })
	}
	return &narrow, slices.Contains(g.Namespaces(), namespace)
}

// holdsUp reports whether it is a release that has yet to apply something in a namespace.
func (n *node) holdsUp(namespace string) bool {
	r := n.object
	switch {
	case r == nil:
		return false
	case r.Failure != nil && len(r.Failure.Awaited) == 0, r.State == resource.AwaitingInputs, r.State == resource.Unobserved:
		return slices.Contains(r.Targets, namespace) || (r.Failure != nil && r.Failure.Target == namespace)
	}
	return slices.ContainsFunc(r.Planned, func(key resource.Key) bool { return key.Namespace == namespace })
}

// isUnplaced reports whether it is an unfinished release of which nothing shows where it installs.
func (n *node) isUnplaced() bool {
	r := n.object
	return r != nil && r.IsRelease() && n.counts && n.isInstalling() && !r.Remote && len(r.Targets) == 0
}

// Namespaces returns those that hold an object of the evidence, or that a release installs into.
func (g *Graph) Namespaces() []string {
	found := map[string]bool{}
	for _, w := range slices.Concat(g.Workloads, g.StrayPods) {
		found[w.Namespace] = true
	}
	for _, r := range g.Resources {
		found[r.Namespace] = found[r.Namespace] || r.State != resource.Gone
		for _, target := range r.Targets {
			found[target] = true
		}
		if r.Failure != nil && r.Failure.Target != "" {
			found[r.Failure.Target] = true
		}
	}
	maps.DeleteFunc(found, func(namespace string, exists bool) bool { return namespace == "" || !exists })
	return slices.Sorted(maps.Keys(found))
}

// Package waitgraph says who waits for whom, among objects of any kind. A Graph is built once for each snapshot, and what is
// stuck and the critical path are walks over it. It is pure.
package waitgraph

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// Graph is never changed.
type Graph struct {
	*workload.Snapshot
	isSaved bool
	// nodes are the objects that are not ready and count by themselves, and all that those wait for.
	nodes []*node
	byKey map[resource.Key]*node
	// applications has each one under its name, which is all that Argo CD's marks give.
	applications map[string]resource.Key
	// types says how to list each kind that is served, and wantedFrom from when on it should be.
	types      map[string][]*resource.Definition
	wantedFrom map[string]time.Time
	// scope, if set, has the nodes from which a walk begins.
	scope map[*node]bool
	// Unplaced are the releases outside that scope which have applied nothing yet, and so may install anywhere.
	Unplaced []resource.Key
}

// node is an object that is not ready, or is absent.
type node struct {
	index int
	key   resource.Key
	// At most one of these is set.
	workload *workload.Workload
	object   *resource.Resource

	// Trouble is what it is stuck on, if it waits for no other node. That is so at once if it fails, and otherwise after
	// its patience, which counts from when it began to wait or the last thing that it waited for became ready.
	resource.Trouble
	since, inputsReadyAt time.Time
	fails                bool
	patience             time.Duration

	// counts is true if it matters although nothing may wait for it, from countsFrom on.
	counts     bool
	countsFrom time.Time

	edges   []edge
	waiters []*node
	// reports are those that it waits for directly, whether they are ready or not.
	reports []string
	// unread are the kinds that it leads to and that cannot be read. reading is true while one has yet to be listed.
	unread  []string
	reading bool
	// loop has all the nodes that wait for each other with this one, or is nil.
	loop *loop
}

type edge struct {
	to *node
	// inferred is true if no field says so.
	inferred bool
}

// Build takes time in proportion to the snapshot. The access is nil for saved objects.
func Build(snapshot *workload.Snapshot, access *resource.Access) *Graph {
	g := &Graph{
		Snapshot: snapshot, isSaved: access == nil, byKey: map[resource.Key]*node{}, applications: map[string]resource.Key{},
		types: map[string][]*resource.Definition{}, wantedFrom: map[string]time.Time{},
	}
	b := &builder{Graph: g, access: access}
	b.index()
	b.addStarts()
	// Following a node adds those that it waits for.
	for followed := 0; followed < len(g.nodes); {
		b.follow(g.nodes[followed])
		followed++
	}
	b.linkReports()
	b.joinAlike()
	g.findLoops()
	g.endPatience()
	for _, n := range g.nodes {
		for _, e := range n.edges {
			e.to.waiters = append(e.to.waiters, n)
		}
	}
	return g
}

// endPatience marks as failing whatever was already unready when a release above it ran out of time.
func (g *Graph) endPatience() {
	timedOut := slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return n.failedAt().IsZero() })
	slices.SortStableFunc(timedOut, func(a, b *node) int { return b.failedAt().Compare(a.failedAt()) })
	seen := make([]bool, len(g.nodes))
	for _, release := range timedOut {
		descend([]*node{release}, seen, func(n *node) {
			n.fails = n.fails || (n != release && !n.quietSince().After(release.failedAt()))
		})
	}
}

// failedAt is when a release timed out or gave up, or zero.
func (n *node) failedAt() time.Time {
	if n.object == nil || n.object.Failure == nil || (!n.object.Failure.TimedOut() && !n.object.Failure.GaveUp) {
		return time.Time{}
	}
	return n.object.Failure.Last
}

func (n *node) quietSince() time.Time { return evidence.Latest(n.since, n.inputsReadyAt) }

// descend visits some nodes and all that they wait for, nearest first, but for those that have been seen.
func descend(from []*node, seen []bool, visit func(*node)) {
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !seen[n.index] {
			seen[n.index] = true
			visit(n)
			for _, e := range n.edges {
				queue = append(queue, e.to)
			}
		}
	}
}

// Counts reports whether an object is unready and matters by itself. A failed Job after which the install went on does not.
func (g *Graph) Counts(key resource.Key) bool { return g.byKey[key] != nil && g.byKey[key].counts }

// maxFollowed bounds the kinds that are listed. Past it, a chain ends as it does at a kind that cannot be read.
const maxFollowed = 100

// Wanted returns the kinds to list and watch, and when that will change by time alone. They are the releases, sources and
// reports, what an unready object leads to, and what has been listed before.
func (g *Graph) Wanted(now time.Time) (wanted []resource.Type, next time.Time) {
	for _, kind := range slices.Sorted(maps.Keys(g.wantedFrom)) {
		if from := g.wantedFrom[kind]; from.After(now) {
			next = evidence.Earliest(next, from)
			continue
		}
		for _, definition := range g.types[kind] {
			wanted = append(wanted, definition.Type)
		}
	}
	slices.SortStableFunc(wanted, func(a, b resource.Type) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Resource.Group, b.Resource.Group))
	})
	return wanted, next
}

// UnseenReleases returns the kinds of release of which saved objects have none, although a workload bears the mark of one, or
// is the controller of a tool that has no release at all.
func (g *Graph) UnseenReleases() []string {
	seen, unseen := map[string]bool{}, map[string]bool{}
	for key := range g.Resources {
		seen[key.Kind] = true
	}
	// Flux is mostly installed whole, and then used with only one of its two kinds.
	hasFlux := seen[resource.KindKustomization] || seen[resource.KindHelmRelease]
	for _, w := range g.Workloads {
		for _, kind := range []string{resource.KindKustomization, resource.KindHelmRelease, resource.KindApplication} {
			serves := isCalled(w, resource.KindOf(kind).Controller) && (kind == resource.KindApplication || !hasFlux)
			if !seen[kind] && (serves || w.Release.Kind == kind) {
				unseen[kind] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(unseen))
}

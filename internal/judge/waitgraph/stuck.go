package waitgraph

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/judge/apitime"
	"github.com/bootreport/bootreport/internal/phrase"
)

// View is what a walk depends on besides the graph.
type View struct {
	// Now is on the cluster's clock.
	Now time.Time
	// Report is the one that asks. What waits for it does not count.
	Report string
	// Steady keeps a workload failing for a while after its last crash, as a stored status does.
	Steady bool
}

// Verdict is what is stuck, and what is still under way.
type Verdict struct {
	// Roots has the one that blocks most first.
	Roots []*Root
	// Installing are the first installs that are under way, and what fails on something that is.
	Installing []resource.Key
	// Unread are the kinds at which a root's chain ends, because they cannot be read.
	Unread []string
	// Expires is when time alone will change it, or zero.
	Expires time.Time

	graph *Graph
	view  View
	// counted has the nodes that count by themselves or that one of those waits for, by index.
	counted []bool
	// seenIn has the number of the last search that came to each node.
	seenIn   []int
	searches int
}

// Root is the deepest object that fails or is absent, or the one that stands for a deadlock.
type Root struct {
	node    *node
	blocked int
}

// Judge finds the roots.
func (g *Graph) Judge(view View) *Verdict {
	v := &Verdict{graph: g, view: view, counted: make([]bool, len(g.nodes)), seenIn: make([]int, len(g.nodes))}
	behindReport := g.waitingFor(view.Report)
	starts := slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool {
		return !n.counts || behindReport[n.index] || v.hasRecovered(n) || !v.isDue(n.countsFrom)
	})
	descend(starts, v.counted, func(*node) {})
	if g.scope != nil {
		starts = slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return !g.scope[n] || !v.counted[n.index] })
		v.counted = make([]bool, len(g.nodes))
		descend(starts, v.counted, func(*node) {})
	}
	for _, n := range starts {
		if n.isInstalling() {
			v.Installing = append(v.Installing, n.key)
		}
	}
	for _, n := range g.nodes {
		if v.counted[n.index] && v.isRoot(n) {
			blocked, _ := v.blockedBy(n)
			v.Roots, v.Unread = append(v.Roots, &Root{n, len(blocked)}), append(v.Unread, n.unread...)
		}
	}
	slices.SortFunc(v.Roots, func(a, b *Root) int {
		if a.blocked != b.blocked {
			return b.blocked - a.blocked
		}
		return a.node.key.Compare(b.node.key)
	})
	slices.Sort(v.Unread)
	v.Unread = slices.Compact(v.Unread)
	return v
}

// waitingFor marks all that waits for a report, directly or not.
func (g *Graph) waitingFor(report string) []bool {
	waits := make([]bool, len(g.nodes))
	queue := slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return !slices.Contains(n.reports, report) })
	if len(queue) > 0 {
		// A shut report that waits for all installs waits for these too. Without this, two such gates would hold each other.
		for _, n := range g.nodes {
			if n.object != nil && n.object.AwaitsInstalls {
				queue = append(queue, n)
			}
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; !waits[n.index] {
			waits[n.index], queue = true, append(queue, n.waiters...)
		}
	}
	return waits
}

func (n *node) isInstalling() bool {
	switch {
	case n.workload != nil:
		return n.workload.Steady.Fails || isFirstInstall(n.workload) || n.workload.LacksPods
	case n.object != nil:
		return n.object.Failure != nil || n.object.IsFirstInstall() || n.key.Kind == resource.KindNode
	}
	return true
}

// hasRecovered reports whether a workload is unready only by the memory of its crashes, in a view that has none.
func (v *Verdict) hasRecovered(n *node) bool {
	return !v.view.Steady && n.workload != nil && n.workload.Steady.Fails && n.workload.Now.State == v1alpha1.WorkloadReady
}

// isDue reports whether a time has come, and otherwise makes the verdict expire at it.
func (v *Verdict) isDue(at time.Time) bool {
	if at.After(v.view.Now) {
		v.Expires = evidence.Earliest(v.Expires, at)
		return false
	}
	return true
}

func (v *Verdict) isRoot(n *node) bool {
	if n.loop != nil {
		// Objects that are applied in one step can seem to wait for each other for a moment.
		return n == n.loop.root && v.isDue(n.loop.closedAt().Add(resource.ShortPatience))
	}
	return len(n.edges) == 0 && !n.reading && !v.hasRecovered(n) && (n.fails || v.isDue(n.quietSince().Add(n.patience)))
}

func (l *loop) closedAt() (at time.Time) {
	for _, n := range l.nodes {
		// Each try of a release has a new time.
		if r := n.object; r != nil && r.IsRelease() && r.IsFirstInstall() {
			at = evidence.Latest(at, r.Created)
		} else {
			at = evidence.Latest(at, n.since)
		}
	}
	return at
}

// maxBlocked bounds the search from each root, so that many roots under one long chain take no quadratic time.
const maxBlocked = 500

// blockedBy returns what waits for a root, the nearest first. Each waits for the one whose place is in awaits, or for the
// root if that is negative.
func (v *Verdict) blockedBy(root *node) (blocked []*node, awaits []int) {
	v.searches++
	v.seenIn[root.index] = v.searches
	for i, n := -1, root; len(blocked) < maxBlocked; n = blocked[i] {
		for _, waiter := range n.waiters {
			if v.counted[waiter.index] && v.seenIn[waiter.index] != v.searches {
				v.seenIn[waiter.index], blocked, awaits = v.searches, append(blocked, waiter), append(awaits, i)
			}
		}
		if i++; i == len(blocked) {
			break
		}
	}
	return blocked, awaits
}

// RootsOf returns the roots that some objects are, or wait for.
func (v *Verdict) RootsOf(objects ...resource.Key) []*Root {
	var starts []*node
	for _, key := range objects {
		if n := v.graph.byKey[key]; n != nil {
			starts = append(starts, n)
		}
	}
	reached := make([]bool, len(v.graph.nodes))
	descend(starts, reached, func(*node) {})
	return slices.DeleteFunc(slices.Clone(v.Roots), func(root *Root) bool { return !reached[root.node.index] })
}

// RootsOfReleases returns the roots that releases are, or wait for.
func (v *Verdict) RootsOfReleases() []*Root {
	var releases []resource.Key
	for _, n := range v.graph.nodes {
		if v.counted[n.index] && n.key.IsRelease() {
			releases = append(releases, n.key)
		}
	}
	return v.RootsOf(releases...)
}

// Key names the root.
func (r *Root) Key() resource.Key { return r.node.key }

// Quote is the message of the root's controller, or of the one that missed it. It is for a terminal only.
func (r *Root) Quote() string { return r.node.Quote }

// Describe gives a root as a status lists it.
func (v *Verdict) Describe(root *Root) v1alpha1.Stuck {
	n := root.node
	s := v1alpha1.Stuck{Root: n.key.String(), Cause: n.Cause, Subcause: n.subcause(), Detail: n.Detail, Since: apitime.Optional(n.since)}
	blocked, awaits := v.blockedBy(n)
	s.Blocks = namesOf(blocked[:min(len(blocked), v1alpha1.MaxBlocks)])
	s.MoreBlocks = int64(len(blocked) - len(s.Blocks))
	var chain []*node
	if n.loop != nil {
		chain, s.Subcause = n.loop.around(), ""
		s.Cause, s.Deadlock, s.Detail, s.Since = v1alpha1.StuckDeadlock, true, deadlockDetail(n, chain), apitime.Optional(n.loop.closedAt())
	} else {
		for i := len(blocked) - 1; i >= 0; i = awaits[i] {
			chain = append(chain, blocked[i])
		}
		chain = v.withWaiters(chain)
	}
	s.Chain = namesOf(chain[max(0, len(chain)-v1alpha1.MaxChain):])
	if len(n.unread) > 0 {
		s.Detail += ". The chain ends here, since " + v.graph.whyUnread(phrase.List(n.unread, 3))
	}
	s.Detail = phrase.Plain(s.Detail, v1alpha1.MaxDetailLength)
	return s
}

func (g *Graph) whyUnread(kinds string) string {
	if g.isSaved {
		return "the saved objects lack the " + kinds
	}
	return kinds + " cannot be read"
}

// subcause is empty if the node's cause is no longer the one that it narrows.
func (n *node) subcause() v1alpha1.Subcause {
	switch {
	case n.workload != nil && n.Cause == v1alpha1.StuckCause(n.workload.Steady.Cause):
		return n.workload.Steady.Subcause
	case n.Cause == v1alpha1.StuckKubeletExits:
		return n.object.KubeletExit
	case n.object != nil && n.Cause == v1alpha1.StuckNodeNotReady && n.object.NodeTrouble != v1alpha1.SubNodeNotReady:
		return n.object.NodeTrouble
	}
	return ""
}

// withWaiters goes on up to the release at the top, which may also have a shorter way to the root.
func (v *Verdict) withWaiters(chain []*node) []*node {
	for len(chain) > 0 && len(chain) < v1alpha1.MaxChain {
		i := slices.IndexFunc(chain[0].waiters, func(n *node) bool { return v.counted[n.index] && !slices.Contains(chain, n) })
		if i < 0 {
			break
		}
		chain = slices.Insert(chain, 0, chain[0].waiters[i])
	}
	return chain
}

func deadlockDetail(root *node, around []*node) string {
	switch {
	case len(around) == 0:
		return "waits for itself, which is a deadlock"
	case root.object == nil && root.workload == nil && root.key.Kind != resource.KindService && len(around) > 1:
		return "in a deadlock: " + around[len(around)-1].key.String() + " needs it, and " + around[0].key.String() + " would bring it only after that"
	}
	return "in a deadlock with " + phrase.List(namesOf(around), 3) + ": they wait for each other"
}

func namesOf(nodes []*node) (names []string) {
	for _, n := range nodes {
		names = append(names, n.key.String())
	}
	return names
}

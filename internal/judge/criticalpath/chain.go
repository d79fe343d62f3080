// Package criticalpath finds what set the end time of a bootstrap. It is pure. The slowest workload is not on the path if
// nothing waited for it.
package criticalpath

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
)

// rollout is one attempt of a workload.
type rollout struct {
	*workload.Attempt
	workload *workload.Workload
	*origin
}

// origin is the release of a rollout, which may be zero, and those around that.
type origin struct {
	release resource.Key
	lineage []resource.Key
	// isKnown is true if the release is in the evidence.
	isKnown bool
}

// Chain is the rollouts that waited for each other, oldest first.
type Chain struct {
	links []link
	// outlasting is the chain of a rollout that the installer had passed, but that is still not ready when all else is.
	outlasting []link
	gates      []resource.Gate
	// isFirst is true if nothing was installed before it.
	isFirst bool
}

type link struct {
	rollout
	// inferred is true if only the timing shows that the next link waited for this one.
	inferred bool
	// polls are Flux's waits between the link before and this one.
	polls []waitgraph.Poll
}

const (
	// slack allows for whole seconds, and for a node's clock.
	slack = time.Second
	// reaction is how soon an installer goes on after what it waited for.
	reaction = 5 * time.Second
)

// ChainOf looks at the rollouts that began between two times, of which either may be zero.
func ChainOf(graph *waitgraph.Graph, since, until time.Time) Chain {
	var all []rollout
	for _, w := range slices.Concat(graph.Removed, graph.Workloads) {
		release := graph.ReleaseOf(w)
		from := &origin{release, graph.Lineage(release), graph.Resources[release] != nil}
		for _, attempt := range w.Attempts() {
			if !attempt.From.Before(since.Truncate(time.Second)) && (until.IsZero() || !attempt.From.After(until)) {
				all = append(all, rollout{attempt, w, from})
			}
		}
	}
	if len(all) == 0 {
		return Chain{}
	}
	slices.SortStableFunc(all, func(a, b rollout) int { return a.From.Compare(b.From) })
	burst := chooseBurst(all)
	o := orderOf(burst, graph)
	chain := Chain{gates: graph.Gates, isFirst: burst[0] == all[0] && since.IsZero()}
	last := lastOf(burst)
	chain.links = o.linksTo(last)
	if i := slices.IndexFunc(burst, func(r rollout) bool { return r.Open() }); i >= 0 && !last.Open() && last.GaveUpAt.IsZero() {
		chain.outlasting = o.linksTo(burst[i])
	}
	return chain
}

func (o *order) linksTo(last rollout) (links []link) {
	for next, more := (link{rollout: last}), true; more; {
		var earlier link
		var since time.Time
		if earlier, more = o.before(next.rollout); more {
			since = earlier.End()
		}
		next.polls = o.graph.PollsBetween(since, next.release, next.From)
		links, next = append(links, next), earlier
	}
	slices.Reverse(links)
	return links
}

// chooseBurst returns the rollouts of the bootstrap. If those of a later install are not all done, it returns these instead.
func chooseBurst(all []rollout) []rollout {
	var bursts [][]rollout
	start, busyUntil := 0, all[0].From
	for i, r := range all {
		if evidence.EndsBootstrap(r.From.Sub(busyUntil), busyUntil.Sub(all[start].From)) {
			bursts, start = append(bursts, all[start:i]), i
		}
		busyUntil = evidence.Latest(busyUntil, r.From, r.ReadyAt)
	}
	if last := all[start:]; len(bursts) == 0 || slices.ContainsFunc(last, func(r rollout) bool { return r.Open() }) {
		return last
	}
	return bursts[0]
}

// lastOf returns the rollout from which the path runs back.
func lastOf(burst []rollout) rollout {
	lastInstall := burst[len(burst)-1].From
	rank := func(r rollout) int {
		switch {
		case r.Open() && r.workload.Steady.State == v1alpha1.WorkloadBlocked:
			return 4
		case !r.GaveUpAt.Before(lastInstall) && r.workload.Steady.Fails:
			return 3 // The installer failed on it, and did not try again.
		case r.Open() && lastInstall.Sub(r.From) <= 2*reaction:
			return 2
		case r.Open():
			return 0 // The installer went on without it.
		}
		return 1
	}
	return slices.MaxFunc(burst, func(a, b rollout) int {
		// Of those that one command installed, the first is the likeliest to hold up the others.
		later := a.From.Sub(b.From)
		if later.Abs() <= reaction {
			later = -later
		}
		return cmp.Or(rank(a)-rank(b), a.End().Compare(b.End()), cmp.Compare(later, 0))
	})
}

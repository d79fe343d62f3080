package criticalpath

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
)

// order says which rollout waited for which: as the graph declares, or else as their timing suggests.
type order struct {
	graph *waitgraph.Graph
	// ended is sorted by end.
	ended []rollout
	// reactions are the installs that came just after something had ended, oldest first.
	reactions []installAfter
}

type installAfter struct {
	at      time.Time
	awaited rollout
}

func orderOf(burst []rollout, graph *waitgraph.Graph) *order {
	o := &order{graph: graph, ended: slices.DeleteFunc(slices.Clone(burst), func(r rollout) bool { return r.Open() })}
	slices.SortStableFunc(o.ended, func(a, b rollout) int { return a.End().Compare(b.End()) })
	for _, r := range burst {
		if awaited, found := o.lastEnded(r, func(rollout) bool { return true }); found && r.From.Sub(awaited.End()) <= reaction {
			o.reactions = append(o.reactions, installAfter{r.From, awaited})
		}
	}
	return o
}

// lastEnded returns the last of some rollouts to end before another began.
func (o *order) lastEnded(next rollout, wanted func(rollout) bool) (rollout, bool) {
	count, _ := slices.BinarySearchFunc(o.ended, next.From.Add(slack+1), func(r rollout, t time.Time) int { return r.End().Compare(t) })
	for _, r := range slices.Backward(o.ended[:count]) {
		// What ends a moment later can have been awaited only if it began well before, and not by the same command.
		began := next.From.Sub(r.From)
		if began > 0 && (!r.End().After(next.From) || began > workload.Blur) && wanted(r) {
			return r, true
		}
	}
	return rollout{}, false
}

// before returns the rollout that another waited for, if there is one.
func (o *order) before(next rollout) (earlier link, found bool) {
	release := next.release
	if !release.IsZero() {
		predecessors := o.graph.PredecessorsOf(release)
		earlier.rollout, found = o.lastEnded(next, func(r rollout) bool {
			if r.release == release {
				// Helm waits for a hook, and then for everything else before the next one.
				isHook := release.Kind == resource.KindHelmRelease && (r.workload.Kind == resource.KindJob || next.workload.Kind == resource.KindJob)
				return isHook || r.workload.Wave < next.workload.Wave
			}
			return predecessors.Include(r.lineage)
		})
	}
	// What ended before the release was applied may have been awaited by whoever applied it.
	applied := o.graph.AppliedAt(release)
	if found && (!next.isKnown || earlier.End().After(applied)) {
		return earlier, true
	}
	earlier.rollout, found = o.byTiming(next, func(r rollout) bool {
		// Releases that do not depend on each other run side by side.
		return !next.isKnown || !r.isKnown || !r.End().After(applied.Add(slack)) || slices.Contains(next.lineage[1:], r.release)
	})
	earlier.inferred = true
	return earlier, found
}

// byTiming takes it that the installer waited for what became ready just before its next install.
func (o *order) byTiming(next rollout, possible func(rollout) bool) (rollout, bool) {
	usual, found := o.lastEnded(next, func(r rollout) bool { return possible(r) && !o.wasPassed(r) })
	if found && next.From.Sub(usual.End()) <= reaction {
		return usual, true
	}
	// The installer may come back to what it had passed, but only a close fit in time shows that.
	passed, fits := o.lastEnded(next, possible)
	if fits && next.From.Sub(passed.End()) <= workload.Blur {
		return passed, true
	}
	return cmp.Or(usual, passed), found || fits
}

// wasPassed reports whether the installer waited for something newer and went on, all while this was not ready.
func (o *order) wasPassed(r rollout) bool {
	first, _ := slices.BinarySearchFunc(o.reactions, r.From.Add(2*reaction), func(i installAfter, t time.Time) int { return i.at.Compare(t) })
	for _, install := range o.reactions[first:] {
		if !install.at.Before(r.End().Add(-slack)) {
			return false
		}
		if !install.awaited.From.Before(r.From.Add(-workload.Blur)) {
			return true
		}
	}
	return false
}

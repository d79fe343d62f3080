package criticalpath

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/history/workload"
)

// graph says which rollout waited for which.
type graph struct {
	// ended is sorted by end.
	ended    []rollout
	releases releases
	// reactions are the installs that came just after something had ended, oldest first.
	reactions []installAfter
}

type installAfter struct {
	at      time.Time
	awaited rollout
}

func newGraph(burst []rollout, known releases) *graph {
	g := &graph{releases: known, ended: slices.DeleteFunc(slices.Clone(burst), func(r rollout) bool { return r.Open() })}
	slices.SortStableFunc(g.ended, func(a, b rollout) int { return a.End().Compare(b.End()) })
	for _, r := range burst {
		if awaited, found := g.lastEnded(r, func(rollout) bool { return true }); found && r.From.Sub(awaited.End()) <= reaction {
			g.reactions = append(g.reactions, installAfter{r.From, awaited})
		}
	}
	return g
}

// lastEnded returns the last of some rollouts to end before another began.
func (g *graph) lastEnded(next rollout, wanted func(rollout) bool) (rollout, bool) {
	count, _ := slices.BinarySearchFunc(g.ended, next.From.Add(slack+1), func(r rollout, t time.Time) int { return r.End().Compare(t) })
	for _, r := range slices.Backward(g.ended[:count]) {
		// What ends a moment later can have been awaited only if it began well before, and not by the same command.
		began := next.From.Sub(r.From)
		if began > 0 && (!r.End().After(next.From) || began > workload.Blur) && wanted(r) {
			return r, true
		}
	}
	return rollout{}, false
}

// before returns the rollout that another waited for, if there is one, and Flux's polls in between.
func (g *graph) before(next rollout) (earlier link, polls []poll, found bool) {
	release := g.releases.of(next.workload)
	if release != (workload.Key{}) {
		polls = g.releases.pollsBefore(release, next.From)
		needed := g.releases.neededBy(release)
		earlier.rollout, found = g.lastEnded(next, func(r rollout) bool {
			other := g.releases.of(r.workload)
			if other == release {
				// Helm waits for a hook, and then for everything else before the next one.
				isHook := release.Kind == workload.KindHelmRelease && (r.workload.Kind == workload.KindJob || next.workload.Kind == workload.KindJob)
				return isHook || r.workload.Wave < next.workload.Wave
			}
			return slices.ContainsFunc(g.releases.lineage(other), func(k workload.Key) bool { return needed[k] })
		})
	}
	// What ended before the release was applied may have been awaited by whoever applied it.
	applied, isKnown := g.releases.appliedAt(release)
	if found && (!isKnown || earlier.End().After(applied)) {
		return earlier, polls, true
	}
	earlier.rollout, found = g.byTiming(next, func(r rollout) bool {
		other := g.releases.of(r.workload)
		_, otherIsKnown := g.releases[other]
		// Releases that do not depend on each other run side by side.
		return !isKnown || !otherIsKnown || !r.End().After(applied.Add(slack)) || slices.Contains(g.releases.lineage(release)[1:], other)
	})
	earlier.inferred = true
	return earlier, polls, found
}

// byTiming takes it that the installer waited for what became ready just before its next install.
func (g *graph) byTiming(next rollout, possible func(rollout) bool) (rollout, bool) {
	usual, found := g.lastEnded(next, func(r rollout) bool { return possible(r) && !g.wasPassed(r) })
	if found && next.From.Sub(usual.End()) <= reaction {
		return usual, true
	}
	// The installer may come back to what it had passed, but only a close fit in time shows that.
	passed, fits := g.lastEnded(next, possible)
	if fits && next.From.Sub(passed.End()) <= workload.Blur {
		return passed, true
	}
	return cmp.Or(usual, passed), found || fits
}

// wasPassed reports whether the installer waited for something newer and went on, all while this was not ready.
func (g *graph) wasPassed(r rollout) bool {
	first, _ := slices.BinarySearchFunc(g.reactions, r.From.Add(2*reaction), func(i installAfter, t time.Time) int { return i.at.Compare(t) })
	for _, install := range g.reactions[first:] {
		if !install.at.Before(r.End().Add(-slack)) {
			return false
		}
		if !install.awaited.From.Before(r.From.Add(-workload.Blur)) {
			return true
		}
	}
	return false
}

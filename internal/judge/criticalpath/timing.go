package criticalpath

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/history/workload"
)

// timing infers what a script or a person waited for, from what ended just before their next install.
type timing struct {
	// ended is sorted by end.
	ended []*part
	// reactions are the installs that came just after something had ended, oldest first.
	reactions []installAfter
	// awaited has the answer for each time of an install, since one command creates many parts.
	awaited map[time.Time]*part
}

type installAfter struct {
	at      time.Time
	awaited *part
}

func timingOf(installed []*part) *timing {
	t := &timing{awaited: map[time.Time]*part{}, ended: slices.DeleteFunc(slices.Clone(installed), (*part).isOpen)}
	// A release stands for all its members, and so comes after the one that ends with it.
	weight := func(p *part) int { return min(len(p.members), 1) }
	slices.SortStableFunc(t.ended, func(a, b *part) int { return cmp.Or(a.end.Compare(b.end), weight(a)-weight(b)) })
	var last time.Time
	for _, p := range installed {
		if p.parent != nil || p.from.Equal(last) {
			continue
		}
		last = p.from
		if awaited := t.lastEnded(p, func(*part) bool { return true }); awaited != nil && p.from.Sub(awaited.end) <= reaction {
			t.reactions = append(t.reactions, installAfter{p.from, awaited})
		}
	}
	return t
}

// maxLookedAt bounds the search among parts that ended at about the same time.
const maxLookedAt = 256

// lastEnded returns the last of some parts to end before another began, or nil.
func (t *timing) lastEnded(next *part, wanted func(*part) bool) *part {
	count, _ := slices.BinarySearchFunc(t.ended, next.from.Add(slack+1), func(p *part, at time.Time) int { return p.end.Compare(at) })
	for _, p := range slices.Backward(t.ended[max(0, count-maxLookedAt):count]) {
		// What ends a moment later can have been awaited only if it began well before, and not by the same command.
		began := next.from.Sub(p.from)
		if began > 0 && (!p.end.After(next.from) || began > workload.MaxUnexplained) && wanted(p) {
			return p
		}
	}
	return nil
}

// awaitedBefore takes it that the installer waited for what became ready just before its next install. It may return nil.
func (t *timing) awaitedBefore(next *part) *part {
	if _, known := t.awaited[next.from]; !known {
		t.awaited[next.from] = t.findAwaited(next)
	}
	return t.awaited[next.from]
}

func (t *timing) findAwaited(next *part) *part {
	usual := t.lastEnded(next, func(p *part) bool { return !t.wentOnWithout(p) })
	if usual != nil && next.from.Sub(usual.end) <= reaction {
		return usual
	}
	// The installer may come back to what it went on without, but only a close fit in time shows that.
	latest := t.lastEnded(next, func(*part) bool { return true })
	if latest != nil && next.from.Sub(latest.end) <= workload.MaxUnexplained {
		return latest
	}
	return cmp.Or(usual, latest)
}

// wentOnWithout reports whether the installer waited for something newer and went on, all while this was not ready.
func (t *timing) wentOnWithout(p *part) bool {
	first, _ := slices.BinarySearchFunc(t.reactions, p.from.Add(2*reaction), func(i installAfter, at time.Time) int { return i.at.Compare(at) })
	for _, install := range t.reactions[first:] {
		if !install.at.Before(p.end.Add(-slack)) {
			return false
		}
		if !install.awaited.from.Before(p.from.Add(-workload.MaxUnexplained)) {
			return true
		}
	}
	return false
}

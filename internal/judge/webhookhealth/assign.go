package webhookhealth

import (
	"maps"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// GapEnd says that the failed calls to a target are over.
type GapEnd struct {
	Target evidence.Target
	// Evidence is the proof of recovery. It is empty if the webhook was removed.
	Evidence v1alpha1.RecoveryEvidence
	At       time.Time
	// RegisteredAgain, if set in place of At, is the creationTimestamp of a new registration. The webhook was removed
	// before that, and any later failures are another gap.
	RegisteredAgain time.Time
}

// TakeGapEnds returns the gaps that have ended since the last call.
func (t *Tracker) TakeGapEnds() []GapEnd {
	ends := t.gapEnds
	t.gapEnds = nil
	return ends
}

const (
	// maxFailures bounds the failures of one webhook. Each restart of an apiserver that has no pod is a new server.
	maxFailures = 32
	// removalMemory is how long calls to a removed webhook can still show up in logs and counters.
	removalMemory = 5 * time.Minute
	// seriesPause is the longest pause in a series of failures. It is more than the time between two scrapes.
	seriesPause = 30 * time.Second
)

func (w *tracked) target(service string) evidence.Target {
	return evidence.Target{Type: w.GapType(), Webhook: w.Name, Service: service}
}

// assign gives a copy of a logged failure to each registration that the call may have gone to. One name is often both a
// mutating and a validating webhook, and only the path, where the line has one, says which of them failed.
func (t *Tracker) assign(f loggedFailure, now time.Time) {
	candidates := slices.DeleteFunc(slices.Clone(t.byName[f.target.Webhook]), func(w *tracked) bool { return !f.target.MayBe(w.Webhook) })
	candidates = evidence.WithPaths(f.path, candidates, func(w *tracked) string { return w.Path })
	f.Attributed = len(candidates) == 1
	var registeredAt time.Time
	for _, w := range candidates {
		t.add(w, f.Failure, now)
		registeredAt = evidence.Earliest(registeredAt, w.Created)
	}
	switch {
	case slices.ContainsFunc(candidates, func(w *tracked) bool { return !t.predates(&f.Failure, w) }):
	case len(candidates) > 0:
		// The gap is that of an earlier registration. The failure stands, since this one may call the same server.
		t.endGap(GapEnd{Target: f.target, RegisteredAgain: registeredAt})
	default:
		if removedAt := t.removedAt[f.target.Webhook]; !removedAt.IsZero() && f.At.Sub(removedAt) < contradictionDelay {
			t.endGap(GapEnd{Target: f.target, At: now}) // The apiserver learned of the removal after the operator did.
		}
		// Its registration may be on its way.
		t.unowned = slices.DeleteFunc(t.unowned, func(old loggedFailure) bool {
			return old.target == f.target && old.path == f.path && old.sameKind(&f.Failure)
		})
		t.unowned = append(t.unowned[max(0, len(t.unowned)+1-maxNames):], f)
	}
}

// predates reports whether a failure is from before a registration was created. Both clocks must say so, since either
// may have stepped.
func (t *Tracker) predates(f *Failure, w *tracked) bool {
	return f.LogTime.Before(w.Created) && f.At.Before(evidence.Earliest(w.Created.Add(t.clocks.least), w.seenAt))
}

func (t *Tracker) adoptUnowned(now time.Time) {
	var adopted []loggedFailure
	t.unowned = slices.DeleteFunc(t.unowned, func(f loggedFailure) bool {
		found := slices.ContainsFunc(t.byName[f.target.Webhook], func(w *tracked) bool { return f.target.MayBe(w.Webhook) })
		if found {
			adopted = append(adopted, f)
		}
		return found
	})
	for _, f := range adopted {
		t.assign(f, now)
	}
}

// add records a failure in the place of the last one of its kind, and has the webhook probed.
func (t *Tracker) add(w *tracked, f Failure, now time.Time) {
	if f.Logged() && slices.ContainsFunc(w.failures, func(old Failure) bool { return old.sameKind(&f) && old.LogTime.Equal(f.LogTime) }) {
		return
	}
	if f.Cause == v1alpha1.CauseTimeout {
		f.From = f.At.Add(-w.Timeout)
	}
	f.Fingerprint, f.FirstSeenAt = w.fingerprint, f.SeenAt
	if f.State = w.explain(&f); f.State == Unexplained && w.metEarlierServer(&f) {
		f.State = f.AwaitingProbes()
	}

	for _, last := range w.failures {
		if last.sameKind(&f) && f.SeenAt.Sub(last.SeenAt) < seriesPause && last.Fingerprint == f.Fingerprint {
			f.FirstSeenAt = evidence.Earliest(f.FirstSeenAt, last.FirstSeenAt)
		}
	}
	// One that awaits a call stays. The new one may turn out to be part of an outage, and end with it.
	i := slices.IndexFunc(w.failures, func(old Failure) bool { return old.sameKind(&f) && old.State != AwaitsCall })
	if i >= 0 {
		f.Attributed, f.At = f.Attributed || w.failures[i].Attributed, evidence.Latest(f.At, w.failures[i].At)
		w.failures = slices.Delete(w.failures, i, i+1)
	}
	if (f.FirstSeenAt.Equal(f.SeenAt) || !f.Logged()) && !f.Echo {
		t.revision++
	}
	w.failures = append([]Failure{f}, w.failures[:min(len(w.failures), maxFailures-1)]...)
	slices.SortStableFunc(w.failures, func(a, b Failure) int { return b.At.Compare(a.At) })
	w.SucceededAt = time.Time{}
	w.eachProbe(func(p *probe) {
		p.suspect(now, f.FirstSeenAt)
		if f.awaitsProbes() && p.confirmed && w.fault() == "" && !w.failsLike(&f) {
			p.requestedAt = now // The outage is over, and a gate waits only for this.
		}
	})
}

// clear drops the failures that some proof answers, and ends the gaps that have none left.
func (t *Tracker) clear(w *tracked, at time.Time, proof func(*Failure) (by v1alpha1.RecoveryEvidence, answers bool)) {
	for i, f := range slices.Backward(w.failures) {
		by, answers := proof(&f)
		if !answers {
			continue
		}
		t.revision++
		w.failures, w.DisturbedAt = slices.Delete(w.failures, i, i+1), evidence.Latest(w.DisturbedAt, f.At)
		if !f.Logged() {
			continue
		}
		for _, namesake := range t.byName[w.Name] {
			if namesake != w && f.Attributed {
				namesake.failures = slices.DeleteFunc(namesake.failures, func(other Failure) bool { return !other.Attributed && other.sameKind(&f) })
			}
		}
		t.endGapIfCleared(w.target(f.Service), by, at)
	}
}

// belongsToNamesake reports whether a failure is known to be that of another registration with the same name.
func (t *Tracker) belongsToNamesake(w *tracked, f *Failure) bool {
	return !f.Attributed && slices.ContainsFunc(t.byName[w.Name], func(namesake *tracked) bool {
		return slices.ContainsFunc(namesake.failures, func(other Failure) bool { return other.Attributed && other.sameKind(f) })
	})
}

func (t *Tracker) endGapIfCleared(target evidence.Target, by v1alpha1.RecoveryEvidence, at time.Time) {
	if !slices.ContainsFunc(t.byName[target.Webhook], func(w *tracked) bool {
		return target.MayBe(w.Webhook) && slices.ContainsFunc(w.failures, func(f Failure) bool { return f.Logged() && f.Service == target.Service })
	}) {
		t.endGap(GapEnd{Target: target, Evidence: by, At: at})
	}
}

func (t *Tracker) endGap(end GapEnd) {
	if !slices.Contains(t.gapEnds, end) {
		t.gapEnds = append(t.gapEnds, end)
	}
}

// remove ends the gaps of a registration that is gone, or that now points at another Service. Its failures are kept for
// a registration that takes its place.
func (t *Tracker) remove(w *tracked, now time.Time) {
	maps.DeleteFunc(t.removedAt, func(_ string, at time.Time) bool { return now.Sub(at) > removalMemory })
	t.removedAt[w.Name] = now
	t.revision += uint64(len(w.failures))
	if m, worthKeeping := w.memory(); worthKeeping {
		t.remembered = append(t.remembered[max(0, len(t.remembered)+1-maxRemembered):], m)
	}
	for _, service := range []string{w.Service, ""} {
		t.endGapIfCleared(w.target(service), "", now)
	}
}

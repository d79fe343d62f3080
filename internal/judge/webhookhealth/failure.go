package webhookhealth

import (
	"cmp"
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
	// contradictionDelay is how long after a failure a good probe counts against it. Until then the operator may yet see
	// the fault: a pod stops answering before its endpoint is removed.
	contradictionDelay = 5 * time.Second
	// outdatedAfter is the age at which a failure from before the operator started may be from an older version.
	outdatedAfter = 5 * time.Minute
	// maxFailures bounds the failures of one webhook. Each restart of an apiserver that has no pod is a new server.
	maxFailures = 32
	// removalMemory is how long calls to a removed webhook can still show up in logs and counters.
	removalMemory = 5 * time.Minute
)

// GapTypeOf returns the type of the gaps that failed calls to a kind of webhook make.
func GapTypeOf(kind v1alpha1.WebhookKind) v1alpha1.GapType {
	switch kind {
	case v1alpha1.KindConversion:
		return v1alpha1.GapConversion
	case v1alpha1.KindAPIService:
		return v1alpha1.GapAPIService
	}
	return v1alpha1.GapAdmission
}

// MayBe reports whether calls that a log names by a target may have been made to a registration.
func MayBe(target evidence.Target, w *evidence.Webhook) bool {
	// Some lines name no Service, and a webhook's URL can look like a Service's.
	sameService := target.Service == w.Service || target.Service == "" || w.Service == ""
	return w.Name == target.Webhook && GapTypeOf(w.Kind) == target.Type && sameService
}

func (w *tracked) target(service string) evidence.Target {
	return evidence.Target{Type: GapTypeOf(w.Kind), Webhook: w.Name, Service: service}
}

// assign gives a copy of a logged failure to each registration that the call may have gone to. One name is often both a
// mutating and a validating webhook, and only the path, where the line has one, says which of them failed.
func (t *Tracker) assign(f loggedFailure, now time.Time) {
	owned := false
	var registeredAgain time.Time
	candidates := slices.DeleteFunc(slices.Clone(t.byName[f.target.Webhook]), func(w *tracked) bool { return !MayBe(f.target, w.Webhook) })
	candidates = evidence.WithPaths(f.path, candidates, func(w *tracked) string { return w.Path })
	f.Attributed = len(candidates) == 1
	for _, w := range candidates {
		if t.predates(&f.Failure, w) {
			registeredAgain = evidence.Earliest(registeredAgain, w.Created)
			continue
		}
		owned = true
		t.add(w, f.Failure, now)
	}
	switch {
	case owned:
	case !registeredAgain.IsZero():
		t.endGap(GapEnd{Target: f.target, RegisteredAgain: registeredAgain})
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
		found := slices.ContainsFunc(t.byName[f.target.Webhook], func(w *tracked) bool { return MayBe(f.target, w.Webhook) })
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
	calledAt := f.At
	if f.Cause == v1alpha1.CauseTimeout {
		f.From = f.At.Add(-w.Timeout)
		calledAt = evidence.Earliest(f.At, evidence.Latest(f.From.Add(timeSlack), w.seenAt))
	}
	f.Outdated = calledAt.Before(w.changedAt) && (w.changedAt.After(t.listedAt) || t.listedAt.Sub(f.At) > outdatedAfter)
	f.InOutage = w.outageExplains(&f) && (w.fault() != "" || f.At.Before(w.FaultEndedAt))
	f.Reproduced, f.FirstSeenAt = w.reproduces(&f), f.SeenAt

	// A failure that probes contradict stays. The new one may turn out to be part of an outage, and end with it.
	i := slices.IndexFunc(w.failures, func(old Failure) bool { return old.sameKind(&f) && !old.Contradicted })
	if i >= 0 {
		f.continueSeries(&w.failures[i])
		w.failures = slices.Delete(w.failures, i, i+1)
	}
	if (i < 0 || !f.Logged()) && !f.Echo {
		t.revision++
	}
	w.failures = append([]Failure{f}, w.failures[:min(len(w.failures), maxFailures-1)]...)
	slices.SortStableFunc(w.failures, func(a, b Failure) int { return b.At.Compare(a.At) })
	w.SucceededAt = time.Time{}
	w.eachProbe(func(p *probe) {
		p.suspect(now, now.Sub(f.FirstSeenAt))
		if f.Reproduced && p.confirmed && w.fault() == "" && !w.failsLike(&f) {
			p.requestedAt = now // The outage is over, and a gate waits only for this.
		}
	})
}

// seriesPause is the longest pause in a series of failures. It is more than the time between two scrapes.
const seriesPause = 30 * time.Second

func (f *Failure) continueSeries(last *Failure) {
	f.Attributed = f.Attributed || last.Attributed
	f.At = evidence.Latest(f.At, last.At)
	if f.SeenAt.Sub(last.SeenAt) < seriesPause {
		f.FirstSeenAt = last.FirstSeenAt
	}
}

// reproduces reports whether the operator saw a fault at about the time of a failure, or has since.
func (w *tracked) reproduces(f *Failure) bool { return w.failsLike(f) || w.outageExplains(f) }

// outageExplains reports whether the present fault, or else the last one, can have caused a failure.
func (w *tracked) outageExplains(f *Failure) bool {
	fault, lasts := cmp.Or(w.fault(), w.LastFault), w.fault() != ""
	noService := fault == v1alpha1.CauseServiceNotFound
	switch {
	case f.Cause == v1alpha1.CauseTimeout:
		// A firewall in front of the apiserver looks like this, so the call must have begun well inside the outage.
		return !noService && !isCertificateFault(fault) && (lasts || f.From.Add(timeSlack).Before(w.FaultEndedAt))
	case lasts, f.At.Before(w.FaultEndedAt):
		return true
	}
	// The apiserver can lag behind the operator. But the operator can also see a configuration before its Service.
	return f.From.Sub(w.FaultEndedAt) < timeSlack && (!noService || f.Reason() == fault || !f.Logged())
}

// compareFailures compares each failure with what probes have found since. It returns a time at which to do so again.
func (t *Tracker) compareFailures(w *tracked, now time.Time) (again time.Time) {
	for i := range w.failures {
		f := &w.failures[i]
		// A failure from a checkpoint has no monotonic time, and the clock may have stepped back.
		f.At = evidence.Earliest(f.At, now)
		if !f.Contradicted && w.reproduces(f) {
			f.InOutage = f.InOutage || (!f.Reproduced && w.fault() != "")
			f.Reproduced, f.Attributed = true, true
		}
		if f.Reproduced || f.Contradicted {
			continue
		}
		switch from := evidence.Latest(f.At.Add(contradictionDelay), f.SeenAt); {
		case now.Before(from):
			again = evidence.Earliest(again, from)
		case w.passedSince(f, from):
			f.Contradicted = true
		default:
			w.eachProbe(func(p *probe) { p.suspect(from, 0) })
		}
	}
	w.failures = newestOfEachKind(w.failures)
	for _, by := range []v1alpha1.RecoveryEvidence{v1alpha1.ProofHandshake, v1alpha1.ProofAnswer} {
		shownAs := by
		if w.followsAvailability() {
			shownAs = v1alpha1.ProofAvailable
		}
		t.clear(w, shownAs, now, func(f *Failure) bool {
			_, needed := w.checkFor(f)
			return f.Reproduced && (needed == by || w.followsAvailability()) && w.passedSince(f, f.SeenAt)
		})
	}
	return again
}

// newestOfEachKind drops a contradicted failure once a newer one of its kind is contradicted too.
func newestOfEachKind(failures []Failure) []Failure {
	kept := failures[:0]
	for _, f := range failures {
		if !f.Contradicted || !slices.ContainsFunc(kept, func(newer Failure) bool { return newer.Contradicted && newer.sameKind(&f) }) {
			kept = append(kept, f)
		}
	}
	return kept
}

// followsAvailability reports whether the condition of an APIService says when the webhook is back.
func (w *tracked) followsAvailability() bool {
	return w.Kind == v1alpha1.KindAPIService || servedByAPIServer(w.Webhook)
}

// passedSince reports whether probes that can speak for a failure have passed at every address since a time.
func (w *tracked) passedSince(f *Failure, since time.Time) bool {
	passed := func(c Check) bool { return c.State == CheckPassed && !c.Rechecking }
	check, by := w.checkFor(f)
	switch {
	case w.fault() != "" || !passed(w.Handshake):
		return false
	case w.followsAvailability():
		return true
	case by == v1alpha1.ProofAnswer:
		return passed(check) && w.reviews.passedSince(since)
	}
	return w.handshakes.passedSince(since)
}

// clear drops the failures that some proof answers, and ends the gaps that have none left.
func (t *Tracker) clear(w *tracked, by v1alpha1.RecoveryEvidence, at time.Time, answered func(*Failure) bool) {
	var cleared []Failure
	kept := w.failures[:0]
	for i := range w.failures {
		if f := &w.failures[i]; answered(f) {
			cleared = append(cleared, *f)
		} else {
			kept = append(kept, *f)
		}
	}
	w.failures = kept
	for _, f := range cleared {
		t.revision++
		w.DisturbedAt = evidence.Latest(w.DisturbedAt, f.At)
		if !f.Logged() {
			continue
		}
		for _, namesake := range t.byName[w.Name] {
			namesake.failures = slices.DeleteFunc(namesake.failures, func(other Failure) bool { return f.Attributed && !other.Attributed && other.sameKind(&f) })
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
		return MayBe(target, w.Webhook) && slices.ContainsFunc(w.failures, func(f Failure) bool { return f.Logged() && f.Service == target.Service })
	}) {
		t.endGap(GapEnd{Target: target, Evidence: by, At: at})
	}
}

func (t *Tracker) endGap(end GapEnd) {
	if !slices.Contains(t.gapEnds, end) {
		t.gapEnds = append(t.gapEnds, end)
	}
}

// remove ends the gaps of a registration that is gone, or that now points at another Service.
func (t *Tracker) remove(w *tracked, now time.Time) {
	maps.DeleteFunc(t.removedAt, func(_ string, at time.Time) bool { return now.Sub(at) > removalMemory })
	t.removedAt[w.Name] = now
	t.revision += uint64(len(w.failures))
	for _, service := range []string{w.Service, ""} {
		t.endGapIfCleared(w.target(service), "", now)
	}
}

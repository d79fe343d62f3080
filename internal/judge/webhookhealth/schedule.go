package webhookhealth

import (
	"cmp"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

const (
	// routingLag is how long after a change a ClusterIP may still lead to the old endpoints.
	routingLag = 5 * time.Second
	// watchPause spaces out the handshakes of a gate that is stabilizing.
	watchPause = time.Second
	// quickLimit is how long a review may take before a second one is sent beside it, and the limit of that one. A
	// handler that has been fixed may never answer the request that it hung on.
	quickLimit = time.Second
	// recheckPatience is how long a result stands while a probe that was asked for is under way.
	recheckPatience = 2 * time.Second
)

// schedule is why and when a target should be probed next.
type schedule struct {
	// An attempt must begin at or after requestedAt. If a resync waits for that, overdueAt is when it gives up.
	requestedAt, overdueAt time.Time
	// An attempt should follow suspectedAt, after the back-off for calls that have been failing since suspectedSince.
	suspectedAt, suspectedSince time.Time
	// watched asks for an attempt every watchPause. noRetry is true if nothing waits for a fault to end.
	watched, noRetry bool
	// A full attempt has the webhook's whole timeout, and a quick one has quickLimit. fullBegan and quickBegan are zero
	// unless such an attempt is under way.
	fullBegan, quickBegan, quickEnded time.Time
}

// suspect asks for an attempt after a failed call.
func (s *schedule) suspect(at, since time.Time) {
	if at.After(s.suspectedAt) {
		s.suspectedAt, s.suspectedSince = at, since
	}
}

// recheck asks for a result that could open a gate to be confirmed.
func (p *probe) recheck(now time.Time) {
	if p.fault != "" || p.blocked == evidence.ProbeDropped || p.lastBegan.IsZero() {
		return
	}
	p.requestedAt = now
	if p.overdueAt.IsZero() {
		p.overdueAt = now.Add(recheckPatience + 2*p.lastEnded.Sub(p.lastBegan))
	}
}

// maySend is false for a review until a handshake with its address has passed.
func (p *probe) maySend() bool {
	return p.handshake == nil || p.handshake.last.Outcome == evidence.ProbePassed
}

// retryAt is the back-off: the pause after an attempt grows with the trouble so far. A review may make a handler panic, so
// reviews become rare once the seconds of an ordinary start are over.
func (p *probe) retryAt(attempt, troubleSince time.Time) time.Time {
	age := attempt.Sub(troubleSince)
	if p.target.IsReview() {
		return attempt.Add(min(max((age-20*time.Second)/4, time.Second), 2*time.Minute))
	}
	return attempt.Add(min(max(age/60, 250*time.Millisecond), 30*time.Second))
}

// due returns when the next attempt should begin, or zero if none is needed. clocks is how far the apiservers' are off.
func (p *probe) due(clocks clockRange) time.Time {
	switch {
	case !p.maySend(), !p.quickBegan.IsZero():
		return time.Time{}
	case !p.fullBegan.IsZero() && p.target.IsReview():
		// A quick attempt takes its whole limit on a handler that hangs, and that is part of the pause.
		retry := p.retryAt(p.quickEnded.Add(-quickLimit), evidence.Earliest(p.troubleSince, p.fullBegan))
		return evidence.Latest(p.fullBegan.Add(quickLimit), retry)
	case !p.fullBegan.IsZero():
		return time.Time{}
	case p.lastBegan.Before(p.requestedAt):
		return p.requestedAt
	case !p.metGoodServer() && p.noRetry:
		return time.Time{}
	case p.metGoodServer() && p.passes < max(p.passesToConfirm()-1, 1):
		return p.lastEnded
	case p.metGoodServer() && (!p.confirmed || p.passes < p.passesNeeded):
		return p.confirmsAt()
	case p.last.Outcome != evidence.ProbePassed:
		return p.retryAt(p.lastEnded, cmp.Or(p.troubleSince, p.lastEnded))
	}
	due := clocks.expiry(p.last)
	if p.lastBegan.Before(p.suspectedAt) {
		due = evidence.Earliest(due, evidence.Latest(p.suspectedAt, p.retryAt(p.lastBegan, p.suspectedSince)))
	}
	if p.watched {
		due = evidence.Earliest(due, p.lastBegan.Add(watchPause))
	}
	if lagEnds := p.changedAt.Add(routingLag); p.lastBegan.Before(lagEnds) && !p.target.IsReview() {
		due = evidence.Earliest(due, lagEnds)
	}
	return due
}

// clockRange is the least and the most that the operator's clock is ahead of an apiserver's. It includes zero.
type clockRange struct{ least, most time.Duration }

// expiry returns when a verified chain expires for the apiserver whose clock is furthest on.
func (c clockRange) expiry(result evidence.ProbeResult) time.Time {
	if result.ValidUntil.IsZero() {
		return time.Time{}
	}
	return result.ValidUntil.Add(c.least + time.Millisecond)
}

// validate fails a result whose certificates are not valid on the clock of every apiserver.
func (c clockRange) validate(result evidence.ProbeResult, now time.Time) evidence.ProbeResult {
	if result.Outcome == evidence.ProbeFailed || result.ValidUntil.IsZero() ||
		(now.Before(c.expiry(result)) && !now.Add(-c.most).Before(result.ValidFrom)) {
		return result
	}
	return evidence.ProbeResult{Outcome: evidence.ProbeFailed, Cause: v1alpha1.CauseInvalidCertificate}
}

package webhookhealth

import (
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

const (
	// settle is how long a webhook must have looked right to be Ready. The apiserver learns of configurations and
	// Services through watches of its own, which can be a moment behind the operator's.
	settle = 300 * time.Millisecond
	// routingLag is how long after a change a ClusterIP may still lead to the old endpoints.
	routingLag = 5 * time.Second
	// blockedPatience is how long probes must be kept out before that is put down to a policy, and not to a route or a
	// proxy rule that is on its way.
	blockedPatience = 8 * time.Second
	// lostPatience replaces it where packets have got through, before or to a sibling. A node that dies keeps its
	// endpoints for up to 50 s.
	lostPatience = time.Minute
	// steadyCause is how often in a row a ClusterIP that leads to several pods must fail in a new way to change its fault.
	steadyCause = 10
	// watchPause spaces out the probes of a gate that is stabilizing.
	watchPause = time.Second
	// quickLimit is how long a review may take before a second one is sent beside it, and the limit of that one. A
	// handler that has been fixed may never answer the request that it hung on.
	quickLimit = time.Second
	// recheckPatience is how long a result stands while a probe that was asked for is under way.
	recheckPatience = 2 * time.Second
)

// probe is the history of the attempts at one target.
type probe struct {
	target evidence.ProbeTarget
	// handshake is, for a review, the probe of the same address. No review is sent unless it has passed.
	handshake *probe

	// last is the result of the newest attempt that has ended.
	last                 evidence.ProbeResult
	lastBegan, lastEnded time.Time
	// passes counts the good attempts in a row since passingSince. confirmed is true once they were enough.
	passes, passesNeeded int
	passingSince         time.Time
	confirmed            bool
	// hasPassed is true if any attempt ever has. reachable is true while there is reason to think that packets get through.
	hasPassed, reachable bool
	// uneven is true if attempts have both passed and not since the last confirmation, as they do with one bad replica.
	uneven bool

	// fault stands until the server is seen to work or the endpoints change. Attempts that are kept out say nothing against it.
	fault v1alpha1.WebhookReason
	// certificateDemands counts the attempts in a row in which a trusted server asked for a client certificate.
	certificateDemands int
	// otherCauses counts the failures in a row that had another cause.
	otherCauses int
	// brokeAt and faultSeenAt are when attempts first and last found the fault. fromTheStart is true if they have never
	// found anything else.
	brokeAt, faultSeenAt time.Time
	fromTheStart         bool
	// blocked is how attempts were last kept out. It stands as long as fault does.
	blocked      evidence.ProbeOutcome
	troubleSince time.Time

	changedAt time.Time
	// An attempt must begin at or after requestedAt. If a resync waits for that, overdueAt is when it gives up.
	requestedAt, overdueAt time.Time
	// suspectedAt is when a failed call was last seen. An attempt must follow, but not within suspectPause of the last.
	suspectedAt  time.Time
	suspectPause time.Duration
	// floodPause replaces that for as long as failures never stop for a moment.
	floodPause time.Duration
	watched    bool
	// patientBegan and quickBegan are zero unless such an attempt is under way.
	patientBegan, quickBegan time.Time
	quickEnded               time.Time
}

// reconfigured notes a new configuration. A fault stands until it is seen to end.
func (p *probe) reconfigured(now time.Time) {
	p.changedAt, p.requestedAt, p.confirmed = now, now, false
}

// serverReplaced notes that another process may answer now. Only that can have fixed a fault unseen.
func (p *probe) serverReplaced(now time.Time) {
	p.reconfigured(now)
	p.reachable = p.reachable && p.state(now) != CheckBlocked
	p.fault, p.blocked, p.troubleSince, p.passes, p.uneven = "", "", time.Time{}, 0, false
}

// suspect asks for an attempt after a failed call. The longer calls have been failing, the longer it may wait.
func (p *probe) suspect(at time.Time, failingFor time.Duration) {
	p.suspectedAt, p.suspectPause = evidence.Latest(p.suspectedAt, at), min(max(failingFor/30, time.Second), 30*time.Second)
	p.floodPause = min(failingFor, 30*time.Second)
}

func (p *probe) record(result evidence.ProbeResult, began, ended time.Time) {
	p.last, p.lastBegan, p.lastEnded = result, began, ended
	if !began.Before(p.requestedAt) {
		p.overdueAt = time.Time{}
	}
	p.countCertificateDemand(result)
	switch {
	case result.Outcome == evidence.ProbePassed:
		p.recordPass(began)
		return
	case result.Outcome == evidence.ProbeFailed:
		p.recordFault(result.Cause, began)
	case result.Outcome == evidence.ProbeDropped && p.blocked == evidence.ProbeDropped && p.passes > 0:
		p.recordFault(v1alpha1.CauseUnreachable, began) // No policy lets some connections through.
	default:
		p.blocked = result.Outcome
	}
	p.troubleSince = evidence.Earliest(p.troubleSince, began)
	p.interrupt()
}

// countCertificateDemand ends the fault of a handshake that can never pass, once the server is seen to be back.
func (p *probe) countCertificateDemand(result evidence.ProbeResult) {
	if result.Outcome != evidence.ProbeNeedsClientCertificate || p.target.IsReview() {
		p.certificateDemands = 0
		return
	}
	p.certificateDemands++
	if p.certificateDemands >= 2*max(p.passesNeeded, 1) {
		p.fault = ""
	}
}

// interrupt starts the count of passes again.
func (p *probe) interrupt() {
	p.uneven = p.uneven || (p.passes > 0 && !p.confirmed)
	p.passes, p.confirmed = 0, false
}

func (p *probe) recordFault(cause v1alpha1.WebhookReason, began time.Time) {
	p.faultSeenAt = began
	p.otherCauses++
	switch {
	case cause == p.fault:
		p.otherCauses = 0
	case p.fault == "" || p.passesNeeded == 0 || p.otherCauses >= steadyCause:
		p.fromTheStart = p.fault == "" && p.blocked == "" && !p.hasPassed
		p.fault, p.brokeAt, p.otherCauses = cause, began, 0
	}
}

func (p *probe) recordPass(began time.Time) {
	p.hasPassed, p.reachable = true, true
	if began.Before(p.changedAt) {
		return
	}
	if p.passes == 0 {
		p.passingSince = began
	}
	p.passes++
	if p.passes >= p.passesToConfirm() && !began.Before(p.confirmsAt()) {
		p.confirmed, p.uneven, p.fault, p.blocked, p.troubleSince = true, false, "", "", time.Time{}
	}
}

// passesToConfirm is higher once a bad replica has shown itself. Otherwise trying long enough would get lucky.
func (p *probe) passesToConfirm() int {
	if p.uneven {
		return 2 * p.passesNeeded
	}
	return p.passesNeeded
}

// keptOut reports whether the last attempt did not get as far as the server.
func (p *probe) keptOut() bool {
	return p.last.Outcome == evidence.ProbeDropped || p.last.Outcome == evidence.ProbeRejected
}

func (p *probe) confirmsAt() time.Time {
	return evidence.Latest(p.passingSince, p.changedAt).Add(settle)
}

func (p *probe) state(now time.Time) CheckState {
	switch {
	case p.fault != "":
		return CheckFailed
	case p.blocked != "" && !now.Before(p.blockedAt()):
		return CheckBlocked
	case p.confirmed && p.passes >= p.passesNeeded && (p.overdueAt.IsZero() || now.Before(p.overdueAt)):
		return CheckPassed
	}
	return CheckPending
}

// blockedAt is when being kept out becomes the result.
func (p *probe) blockedAt() time.Time {
	switch {
	case p.blocked == evidence.ProbeNeedsClientCertificate:
		return p.troubleSince
	case p.blocked == evidence.ProbeDropped && p.reachable:
		return p.troubleSince.Add(lostPatience)
	}
	return p.troubleSince.Add(blockedPatience)
}

// maySend is false for a review until a handshake with its address has passed.
func (p *probe) maySend() bool {
	return p.handshake == nil || p.handshake.last.Outcome == evidence.ProbePassed
}

// due returns when the next attempt should begin, or zero if none is needed. clocks is how far the apiservers' are off.
func (p *probe) due(clocks clockRange) time.Time {
	switch {
	case !p.maySend(), !p.quickBegan.IsZero():
		return time.Time{}
	case !p.patientBegan.IsZero() && p.target.IsReview():
		return evidence.Latest(p.patientBegan.Add(quickLimit), p.quickEnded.Add(p.pauseAt(p.quickEnded)))
	case !p.patientBegan.IsZero():
		return time.Time{}
	}
	var due time.Time
	if p.lastBegan.Before(p.requestedAt) {
		due = p.requestedAt
	}
	if p.lastBegan.Before(p.suspectedAt) {
		// While calls go on failing, one more pass would clear nothing, and TLS is most of what the operator then costs.
		afterFlood := evidence.Earliest(p.suspectedAt.Add(time.Second), p.lastBegan.Add(p.floodPause))
		due = evidence.Earliest(due, evidence.Latest(p.suspectedAt, p.lastBegan.Add(p.suspectPause), afterFlood))
	}
	switch {
	case p.lastBegan.IsZero():
		return due
	case p.last.Outcome != evidence.ProbePassed:
		return evidence.Earliest(due, p.lastEnded.Add(p.pauseAt(p.lastEnded)))
	case p.passes < max(p.passesToConfirm()-1, 1):
		return p.lastEnded
	case !p.confirmed || p.passes < p.passesNeeded:
		return p.confirmsAt()
	}
	if p.watched {
		due = evidence.Earliest(due, p.lastBegan.Add(watchPause))
	}
	if lagEnds := p.changedAt.Add(routingLag); p.lastBegan.Before(lagEnds) && !p.target.IsReview() {
		due = evidence.Earliest(due, lagEnds)
	}
	return evidence.Earliest(due, clocks.expiry(p.last))
}

// pauseAt grows with the length of the trouble. It is short for a fault, because a gate is waiting for its end.
func (p *probe) pauseAt(now time.Time) time.Duration {
	age := now.Sub(evidence.Earliest(p.troubleSince, p.patientBegan, now))
	switch {
	case p.target.IsReview():
		return min(max(age/30, 500*time.Millisecond), 30*time.Second)
	case p.fault != "":
		return min(max(age/120, 250*time.Millisecond), 5*time.Second)
	}
	return min(max(age/30, 250*time.Millisecond), 30*time.Second)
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

package webhookhealth

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// FailureState says what can end a failure. A later success on its apiserver ends it in any state, and time in none.
//
//	Unexplained ── probes pass ───────────────▶ AwaitsCall
//	     │                                          │
//	     │ probes fail too, or the server changes   │ the server changes
//	     ▼                                          ▼
//	AwaitsHandshake or AwaitsAnswer ── those probes pass ──▶ ended
//
// The server changes when it gets a new endpoint, Service or CA. A call that failed during a known fault, or before such a
// change, skips Unexplained.
type FailureState string

// The states of a failure.
const (
	Unexplained     FailureState = ""
	AwaitsCall      FailureState = "AwaitsCall"
	AwaitsHandshake FailureState = "AwaitsHandshake"
	AwaitsAnswer    FailureState = "AwaitsAnswer"
)

// Failure is the latest of one apiserver's failed calls of one kind. The checkpoint holds it.
type Failure struct {
	State  FailureState `json:"state,omitempty"`
	Server Server       `json:"server"`
	// Service is the one that the log names, if any.
	Service string `json:"service,omitempty"`
	// Cause is empty if only the counters show the failure.
	Cause v1alpha1.WebhookReason `json:"cause,omitempty"`
	// Fingerprint is that of the webhook when the operator learned of the failure.
	Fingerprint string `json:"fingerprint,omitempty"`
	// The call was made, and failed, between From and At. The operator learned of it at SeenAt.
	From   time.Time `json:"from"`
	At     time.Time `json:"at"`
	SeenAt time.Time `json:"-"`
	// FirstSeenAt is SeenAt of the first failure in the series that this one continues.
	FirstSeenAt time.Time `json:"-"`
	// LogTime is At on the log's own clock.
	LogTime time.Time `json:"logTime,omitzero"`
	// Echo is true if one of the operator's own writes caused it.
	Echo bool `json:"echo,omitempty"`
	// Attributed is true if it is known which of the registrations with this name failed, and it is this one.
	Attributed bool `json:"attributed,omitempty"`
}

// Logged reports whether a log shows the failure, and so a gap lists it.
func (f *Failure) Logged() bool { return f.Cause != "" }

// Reason is the failure as a status words it.
func (f *Failure) Reason() v1alpha1.WebhookReason {
	return cmp.Or(f.Cause, v1alpha1.WebhookCallsFailing)
}

// needsAnswer reports whether the call may have failed after its handshake, so that a handshake cannot speak for it.
func (f *Failure) needsAnswer() bool {
	switch f.Cause {
	case v1alpha1.CauseServiceNotFound, v1alpha1.CauseNoEndpoints, v1alpha1.CauseUnroutableService, v1alpha1.CauseDNS,
		v1alpha1.CauseConnectionRefused, v1alpha1.CauseUnreachable, v1alpha1.CauseUntrustedCertificate,
		v1alpha1.CauseInvalidCertificate, v1alpha1.CauseClientCertificateRequired:
		return false
	}
	return true
}

// AwaitingProbes is the state in which the probes that go as far as the call did can end the failure.
func (f *Failure) AwaitingProbes() FailureState {
	if f.needsAnswer() {
		return AwaitsAnswer
	}
	return AwaitsHandshake
}

func (f *Failure) awaitsProbes() bool { return f.State == AwaitsHandshake || f.State == AwaitsAnswer }

func (f *Failure) wantsReviews() bool {
	return f.State == AwaitsAnswer || (f.State == Unexplained && f.needsAnswer())
}

// sameKind reports whether the later of two failures can stand for both.
func (f *Failure) sameKind(other *Failure) bool {
	return f.Server.is(other.Server) && f.Service == other.Service && f.Logged() == other.Logged() && f.needsAnswer() == other.needsAnswer()
}

// checkFor returns the check that can speak for a failure, and the evidence that it gives. Where no review can be sent,
// a handshake has to do, but not for a handler that is known to have answered wrongly.
func (n *Findings) checkFor(f *Failure) (Check, v1alpha1.RecoveryEvidence) {
	if f.wantsReviews() && (n.Answer.State != CheckImpossible || f.Cause == v1alpha1.CauseBadResponse) {
		return n.Answer, v1alpha1.ProofAnswer
	}
	return n.Handshake, v1alpha1.ProofHandshake
}

const (
	// contradictionDelay is how long after the first of some failures a good probe counts against them. Until then the
	// operator may yet see the fault: a pod stops answering before its endpoint is removed.
	contradictionDelay = 5 * time.Second
	// scrapeLag is how soon after the end of a fault the counters are read.
	scrapeLag = 3 * time.Second
)

// advanceFailures moves each failure to its next state, or ends it. It returns a time at which to do so again.
func (t *Tracker) advanceFailures(w *tracked, now time.Time) (again time.Time) {
	for i := range w.failures {
		f := &w.failures[i]
		// A failure from a checkpoint has no monotonic time, and the clock may have stepped back.
		f.At = evidence.Earliest(f.At, now)
		if f.State == Unexplained {
			f.State = w.explain(f)
			f.Attributed = f.Attributed || f.State != Unexplained
		}
		switch from := evidence.Latest(evidence.Earliest(f.At, f.FirstSeenAt).Add(contradictionDelay), f.FirstSeenAt); {
		case f.awaitsProbes():
		case f.Fingerprint != w.fingerprint && w.Obstacle == "":
			f.State = f.AwaitingProbes()
			w.eachProbe(func(p *probe) { p.requestedAt = now })
		case f.State == AwaitsCall:
		case now.Before(from):
			again = evidence.Earliest(again, from)
		case w.passedSince(f, from):
			f.State = AwaitsCall
		default:
			w.eachProbe(func(p *probe) { p.suspect(from, from) })
		}
	}
	w.failures = newestAwaitingCalls(w.failures)
	t.clear(w, now, func(f *Failure) (v1alpha1.RecoveryEvidence, bool) {
		_, by := w.checkFor(f)
		if w.followsAvailability() {
			by = v1alpha1.ProofAvailable
		}
		return by, f.awaitsProbes() && w.passedSince(f, f.SeenAt)
	})
	return again
}

// explain returns the state of a failure that the operator has seen a reason for, and otherwise Unexplained.
func (w *tracked) explain(f *Failure) FailureState {
	switch inOutage := w.outageExplains(f); {
	case inOutage && (w.fault() != "" || f.At.Before(w.faultEndedAt)):
		return AwaitsHandshake
	case inOutage, w.failsLike(f): // A call that was made as an outage ended may have reached the handler.
		return f.AwaitingProbes()
	}
	return Unexplained
}

// outageExplains reports whether the present fault, or else the last one, can have caused a failure.
func (w *tracked) outageExplains(f *Failure) bool {
	fault, lasts := cmp.Or(w.fault(), w.lastFault), w.fault() != ""
	noService := fault == v1alpha1.CauseServiceNotFound
	switch {
	case f.At.Add(contradictionDelay).Before(w.faultBeganAt), f.Cause == v1alpha1.CauseBadResponse && !w.followsAvailability():
		return false // It came first, or the handler was up.
	case f.Cause == v1alpha1.CauseTimeout:
		// A firewall in front of the apiserver looks like this, so the call must have begun well inside the outage.
		return !noService && !isCertificateFault(fault) && (lasts || f.From.Add(timeSlack).Before(w.faultEndedAt))
	case lasts, f.At.Before(w.faultEndedAt):
		return !isCertificateFault(fault) || f.Cause != v1alpha1.CauseConnectionRefused
	case !f.Logged():
		return f.At.Sub(w.faultEndedAt) < scrapeLag
	}
	// The apiserver can lag behind the operator. But the operator can also see a configuration before its Service.
	return f.At.Sub(w.faultEndedAt) < timeSlack && (!noService || f.Cause == fault)
}

// failsLike reports whether the operator's probes fail as the call did, though that alone would be no proof of a fault.
func (n *Findings) failsLike(f *Failure) bool {
	if f.wantsReviews() && n.Answer.State == CheckFailed {
		return true
	}
	switch f.Cause {
	case v1alpha1.CauseTimeout, v1alpha1.CauseUnreachable:
		return n.Handshake.State == CheckBlocked && n.Handshake.Reason == v1alpha1.WebhookProbeInconclusive
	// In TLS 1.2 a server turns away a client that has no certificate without saying why.
	case v1alpha1.CauseClientCertificateRequired, v1alpha1.CauseConnectionClosed, "":
		return n.Handshake.State == CheckBlocked && n.Handshake.Reason == v1alpha1.CauseClientCertificateRequired
	}
	return false
}

// metEarlierServer reports whether a call was made before the endpoints, the Service or the CA last changed.
func (w *tracked) metEarlierServer(f *Failure) bool {
	calledAt := f.At
	if f.Cause == v1alpha1.CauseTimeout {
		calledAt = evidence.Earliest(f.At, f.From.Add(timeSlack))
	}
	if calledAt.Before(w.replacedAt) && f.At.After(w.seenAt) {
		return true
	}
	// Before the operator saw the webhook, only the objects can tell. These causes are the same for every caller, so
	// probes cannot pass unless something has changed.
	sameForAll := f.Cause == v1alpha1.CauseServiceNotFound || f.Cause == v1alpha1.CauseNoEndpoints || isCertificateFault(f.Cause)
	return f.Logged() && !f.At.After(w.seenAt) && (sameForAll || f.LogTime.Add(calledAt.Sub(f.At)).Before(w.EndpointsChangedAt))
}

// newestAwaitingCalls drops a failure that awaits a call once a newer one of its kind does too.
func newestAwaitingCalls(failures []Failure) []Failure {
	kept := failures[:0]
	for _, f := range failures {
		if f.State != AwaitsCall || !slices.ContainsFunc(kept, func(newer Failure) bool { return newer.State == AwaitsCall && newer.sameKind(&f) }) {
			kept = append(kept, f)
		}
	}
	return kept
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

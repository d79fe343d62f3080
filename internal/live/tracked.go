package live

import (
	"crypto/x509"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/ledger"
	"github.com/bootreport/bootreport/internal/report"
)

// settle is how long a webhook must have looked right before it is called Ready. The apiserver learns of
// configurations and Services through watches of its own, which can be a moment behind ours.
const settle = 300 * time.Millisecond

// tracked is a hook with the evidence on it. All times are on our clock.
type tracked struct {
	hook
	backend backend
	// badBundle is set if caBundle holds no certificate.
	badBundle v1alpha1.WebhookReason
	// changed is when its registration last changed, and moved is when its Service or endpoints did.
	changed, moved time.Time
	probe          *probe

	state  v1alpha1.WebhookState
	reason v1alpha1.WebhookReason
	// down is when it was last seen not to work, and recovered is when it was first verified after that.
	down, recovered time.Time
	// suspected is when a call to it was last known to fail.
	suspected time.Time
	// succeeded is the last interval in which the apiserver counted successes and no failure.
	succeeded interval
	// failing is the last interval in which it counted failures that say something new, and counted is the end of the
	// last with any.
	failing interval
	counted time.Time
	echo    bool
}

type interval struct{ from, to time.Time }

// backend is what objects say of a hook's Service.
type backend struct {
	// address is empty if it cannot be probed, and then state and reason say why.
	address   string
	endpoints uint64
	state     v1alpha1.WebhookState
	reason    v1alpha1.WebhookReason
}

func (t *tracked) register(h hook, now time.Time) {
	t.hook, t.changed, t.badBundle = h, now, ""
	t.state, t.reason = v1alpha1.WebhookPending, v1alpha1.WebhookProbing
	switch {
	case h.caBundle == "":
		t.badBundle = v1alpha1.WebhookMissingCABundle
	case !x509.NewCertPool().AppendCertsFromPEM([]byte(h.caBundle)):
		t.badBundle = v1alpha1.WebhookInvalidCABundle
	}
}

// judge updates the state. It returns a time at which to judge again, or zero.
func (t *tracked) judge(now time.Time) (again time.Time) {
	state, reason := t.evidence(now)
	if state == v1alpha1.WebhookUnverified && now.Before(t.changed.Add(settle)) {
		state, reason, again = v1alpha1.WebhookPending, v1alpha1.WebhookProbing, t.changed.Add(settle)
	}
	switch {
	case state == v1alpha1.WebhookNotReady:
		t.down, t.recovered = now, time.Time{}
	case state == v1alpha1.WebhookPending && t.state == v1alpha1.WebhookNotReady:
		return again // It stays NotReady until there is an answer, which saves a write.
	case state == v1alpha1.WebhookReady && !t.down.IsZero() && t.recovered.IsZero() && reason != v1alpha1.WebhookCallsSucceeding:
		t.recovered = now
		if t.probe != nil {
			t.recovered = t.probe.last
		}
	}
	t.state, t.reason = state, reason
	return again
}

func (t *tracked) evidence(now time.Time) (v1alpha1.WebhookState, v1alpha1.WebhookReason) {
	p := t.probe
	switch {
	case t.Kind == v1alpha1.KindAPIService:
		return t.State, t.Reason
	case t.backend.state == v1alpha1.WebhookNotReady:
		return t.backend.state, t.backend.reason
	case p != nil && p.outcome == verified:
		if confirm := latest(p.since, t.changed).Add(settle); p.last.Before(confirm) {
			if !p.running {
				p.request(latest(confirm, now))
			}
			return v1alpha1.WebhookPending, v1alpha1.WebhookProbing
		}
		return v1alpha1.WebhookReady, v1alpha1.WebhookHandshakeVerified
	// The apiserver's own successes outrank our probe: its network and its trust store are not ours.
	case t.succeeding() && (p == nil || p.outcome != failed || !t.succeeded.from.Before(p.since)):
		return v1alpha1.WebhookReady, v1alpha1.WebhookCallsSucceeding
	case t.backend.reason == v1alpha1.WebhookExternalAddress:
		return t.backend.state, t.backend.reason
	case t.badBundle != "":
		return v1alpha1.WebhookNotReady, t.badBundle
	case p == nil:
		return t.backend.state, t.backend.reason
	case p.last.Before(t.changed):
		return v1alpha1.WebhookPending, v1alpha1.WebhookProbing
	case p.outcome == failed:
		return v1alpha1.WebhookNotReady, v1alpha1.WebhookReason(p.cause)
	}
	return v1alpha1.WebhookUnverified, v1alpha1.WebhookProbeInconclusive
}

// succeeding reports whether calls have succeeded since anything last changed or failed.
func (t *tracked) succeeding() bool {
	return !t.succeeded.to.IsZero() && !t.succeeded.from.Before(latest(t.changed, t.moved, t.suspected))
}

func (t *tracked) count(sample *Sample, calls Calls, echo bool) {
	switch {
	case calls.Failed > 0:
		t.succeeded, t.counted = interval{}, sample.To
		// Calls that failed while it was seen to be down say nothing new.
		if t.state == v1alpha1.WebhookNotReady || t.down.Before(sample.From) {
			t.failing, t.echo = interval{sample.From, sample.To}, echo
		}
	case calls.Succeeded > 0:
		t.succeeded, t.failing = interval{sample.From, sample.To}, interval{}
		// A webhook's first calls ever cannot have been made before it was registered.
		if calls.First && t.suspected.IsZero() && t.down.IsZero() {
			t.succeeded.from = latest(sample.From, t.changed, t.moved)
		}
	}
}

func latest(times ...time.Time) time.Time {
	var last time.Time
	for _, t := range times {
		if t.After(last) {
			last = t
		}
	}
	return last
}

// Webhook is a registered webhook with what can prove that its gaps ended.
type Webhook struct {
	report.Webhook
	Scope Scope
	// Changed is when its registration last changed, on our clock.
	Changed                  time.Time
	down, recovered, counted time.Time
	succeeded                interval
}

func (t *tracked) publish() Webhook {
	w := Webhook{
		Webhook: report.Webhook{Webhook: t.Webhook, Resources: t.resources, Created: t.created},
		Scope:   t.Scope, Changed: t.changed, down: t.down, recovered: t.recovered, counted: t.counted, succeeded: t.succeeded,
	}
	w.State, w.Reason = t.state, t.reason
	if t.failing.to.After(t.recovered) {
		w.Counted = &report.CountedFailures{From: t.failing.from, To: t.failing.to, Echo: t.echo}
	}
	return w
}

// FailedSince reports whether probes or counters show that this registration did not work at or after a time.
func (w *Webhook) FailedSince(t time.Time) bool {
	return latest(w.down, w.recovered, w.counted).After(t)
}

// ProofAfter returns evidence that the webhook worked after a failure, with its time on our clock, if there is any.
func (w *Webhook) ProofAfter(failure ledger.Failure) (time.Time, v1alpha1.RecoveryEvidence) {
	heard := failure.Heard()
	switch {
	case w.State != v1alpha1.WebhookReady:
	case w.recovered.After(heard) && w.Kind == v1alpha1.KindAPIService:
		return w.recovered, v1alpha1.ProofAvailable
	case w.recovered.After(heard) && w.handshakeMends(failure):
		return w.recovered, v1alpha1.ProofHandshake
	case w.succeeded.from.After(heard):
		return w.succeeded.to, v1alpha1.ProofMetrics
	}
	return time.Time{}, ""
}

// handshakeMends reports whether a handshake that failed and then worked can speak for a call that failed.
func (w *Webhook) handshakeMends(failure ledger.Failure) bool {
	// A timeout or a dropped connection may lie behind a good handshake, unless the server went down after it.
	return failure.ShowsInHandshake() || (failure.Cause != v1alpha1.CauseBadResponse && w.down.After(failure.Heard()))
}

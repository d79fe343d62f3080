package webhookhealth

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Observation is all the evidence on one registered webhook. It is read-only, and knows nothing of a report's spec.
type Observation struct {
	*evidence.Webhook
	Findings
	// Failures are the failed calls that nothing has cleared.
	Failures []Failure
}

// Findings is the part of an observation that compares with ==.
type Findings struct {
	// Obstacle is why the objects alone show that a call would fail.
	Obstacle v1alpha1.WebhookReason
	// Handshake and Answer are what TLS handshakes and reviews found.
	Handshake, Answer Check
	// SucceededAt is a time after which an apiserver called it with success. Any change or failure resets it.
	SucceededAt time.Time
	// LastFault is the obstacle or failed handshake that ended at FaultEndedAt.
	LastFault    v1alpha1.WebhookReason
	FaultEndedAt time.Time
	// DisturbedAt is when it last changed, or last came out of any trouble.
	DisturbedAt time.Time
	// Echoing is true while the operator's own writes are known to fail it.
	Echoing bool
}

// Equal reports whether both give the same verdicts.
func (o Observation) Equal(other Observation) bool {
	return o.Webhook == other.Webhook && o.Findings == other.Findings && slices.Equal(o.Failures, other.Failures)
}

// Check is what the probes of one kind found at all the addresses of a webhook.
type Check struct {
	State CheckState
	// Reason is set if it failed, is blocked, or is impossible.
	Reason v1alpha1.WebhookReason
	// BadAnswer is how a review failed. Its Reason is always NoAnswer.
	BadAnswer v1alpha1.WebhookReason
	// Rechecking is true if State is the last result, and newer probes have yet to confirm it.
	Rechecking bool
	// Mixed is true if some replicas fail it and others pass.
	Mixed bool
	// BrokeAt is when it was first seen to fail in this way. FromTheStart is true if probes have never found anything else.
	BrokeAt      time.Time
	FromTheStart bool
}

// CheckState is the result of a check.
type CheckState int

// The states of a check.
const (
	// CheckPending has no result yet.
	CheckPending CheckState = iota
	CheckPassed
	CheckFailed
	// CheckBlocked means that something keeps the operator out, which need not keep the apiserver out.
	CheckBlocked
	// CheckImpossible means that no probe can be sent.
	CheckImpossible
)

// Server is one apiserver. Logs know it by its pod, and metrics by its process and, where they can, its pod.
type Server struct {
	Pod     string `json:"pod,omitempty"`
	Process string `json:"process,omitempty"`
}

func (s Server) is(other Server) bool {
	if s.Pod != "" && other.Pod != "" {
		return s.Pod == other.Pod
	}
	return s.Process == other.Process && (s.Process != "" || s.Pod == other.Pod)
}

// Failure is the latest of one apiserver's failed calls of one kind. The checkpoint holds it.
type Failure struct {
	Server Server `json:"server"`
	// Service is the one that the log names, if any.
	Service string `json:"service,omitempty"`
	// Cause is empty if only the counters show the failure.
	Cause v1alpha1.WebhookReason `json:"cause,omitempty"`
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

	// Reproduced is true if the operator saw a fault too, so that its probes can tell when the failure is over.
	Reproduced bool `json:"reproduced,omitempty"`
	// InOutage is true if that fault was at the level of a handshake, and so explains the failure by itself.
	InOutage bool `json:"inOutage,omitempty"`
	// Contradicted is true if probes passed instead. The fault is then on a path that only the apiserver takes, or gone.
	Contradicted bool `json:"contradicted,omitempty"`
	// Outdated is true if the webhook has changed since, or may have.
	Outdated bool `json:"outdated,omitempty"`
	// Attributed is true if it is known which of the registrations with this name failed, and it is this one.
	Attributed bool `json:"attributed,omitempty"`
}

// Logged reports whether a log shows the failure, and so a gap lists it.
func (f *Failure) Logged() bool { return f.Cause != "" }

// Reason is the failure as a status words it.
func (f *Failure) Reason() v1alpha1.WebhookReason {
	if !f.Logged() {
		return v1alpha1.WebhookCallsFailing
	}
	return f.Cause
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

// sameKind reports whether the later of two failures can stand for both.
func (f *Failure) sameKind(other *Failure) bool {
	return f.Server.is(other.Server) && f.Service == other.Service && f.Logged() == other.Logged() && f.needsAnswer() == other.needsAnswer()
}

// failsLike reports whether the operator's probes fail as the call did, though that alone would be no proof of a fault.
func (n *Findings) failsLike(f *Failure) bool {
	blockedBy := func(reason v1alpha1.WebhookReason) bool {
		return n.Handshake.State == CheckBlocked && n.Handshake.Reason == reason
	}
	needsCertificate := blockedBy(v1alpha1.CauseClientCertificateRequired)
	switch {
	case f.needsAnswer() && n.Answer.State == CheckFailed:
		// A handler may choke on a made-up object, so that is not held against it where an outage explains the call, or where
		// an earlier version failed in another way.
		unrelated := f.InOutage || (f.Outdated && f.Logged() && f.Cause != n.Answer.BadAnswer)
		return !unrelated || f.Cause == v1alpha1.CauseBadResponse
	case f.Cause == v1alpha1.CauseTimeout, f.Cause == v1alpha1.CauseUnreachable:
		return !f.Outdated && blockedBy(v1alpha1.WebhookProbeInconclusive)
	case f.Cause == v1alpha1.CauseConnectionClosed, !f.Logged():
		// In TLS 1.2 a server turns away a client that has no certificate without saying why.
		return !f.Outdated && needsCertificate
	}
	return f.Cause == v1alpha1.CauseClientCertificateRequired && needsCertificate
}

// checkFor returns the check that can speak for a failure, and the evidence that it gives. Where no review can be sent,
// the end of an outage has to do, but not for a handler that is known to have answered wrongly.
func (n *Findings) checkFor(f *Failure) (Check, v1alpha1.RecoveryEvidence) {
	if f.needsAnswer() && (n.Answer.State != CheckImpossible || f.Cause == v1alpha1.CauseBadResponse) {
		return n.Answer, v1alpha1.ProofAnswer
	}
	return n.Handshake, v1alpha1.ProofHandshake
}

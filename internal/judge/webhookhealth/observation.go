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
	// DisturbedAt is when it last changed, or last came out of any trouble.
	DisturbedAt time.Time
	// HasAnswered is true if a review has ever passed.
	HasAnswered bool
}

// Equal reports whether both give the same verdicts.
func (o Observation) Equal(other Observation) bool {
	return o.Webhook == other.Webhook && o.Findings == other.Findings && slices.Equal(o.Failures, other.Failures)
}

// fault returns what the operator sees to be wrong at the level of a handshake, or "".
func (n *Findings) fault() v1alpha1.WebhookReason {
	if n.Obstacle == "" && n.Handshake.State == CheckFailed {
		return n.Handshake.Reason
	}
	return n.Obstacle
}

// failsOnlyReviews reports whether the apiserver's calls succeed, and the handler has never taken our made-up object. One that
// hangs, or that fails in only some replicas, has more wrong with it than that.
func (n *Findings) failsOnlyReviews() bool {
	return n.Answer.State == CheckFailed && n.Answer.Reason != v1alpha1.CauseTimeout && !n.Answer.Mixed && !n.HasAnswered && !n.SucceededAt.IsZero()
}

// Check is what the probes of one kind found at all the addresses of a webhook.
type Check struct {
	State CheckState
	// Reason is set if it failed, is blocked, or is impossible.
	Reason v1alpha1.WebhookReason
	// Rechecking is true if State is the last result, and newer probes have yet to confirm it.
	Rechecking bool
	// Mixed is true if some replicas fail it and others pass.
	Mixed bool
	// BrokeAt is when it was first seen to fail in this way.
	BrokeAt time.Time
}

// CheckState is the result of a check.
type CheckState int

// The states of a check.
const (
	// CheckPending has no result yet.
	CheckPending CheckState = iota
	CheckPassed
	CheckFailed
	// CheckBlocked means that the probes do not reach every replica, although the apiserver may.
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

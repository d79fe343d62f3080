package webhookhealth

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Policy is what one report asks of a webhook.
type Policy struct {
	Verify v1alpha1.Verification
	// Block is true if a webhook that is Unverified holds the gate.
	Block       bool
	QuietPeriod time.Duration
	// ArmedAt is when the report was armed. A call from before it is no proof.
	ArmedAt time.Time
	// Named is true if the report expects this very webhook.
	Named bool
	// AlreadyOpen is true if the gate is open. It then stays open while probes check again what they had found.
	AlreadyOpen bool
	// CallsInvisible is true if neither a log nor metrics would show a failed call.
	CallsInvisible bool
}

// Verdict is the state of a webhook under a policy.
type Verdict struct {
	State  v1alpha1.WebhookState
	Reason v1alpha1.WebhookReason
	// Rule names the rule that decided.
	Rule string
	// Holds is true if it keeps the gate shut.
	Holds bool
	// Failing are the failures that still count, the newest first.
	Failing []*Failure
	// Expires is when the same observation would give another verdict. It is zero if that never happens.
	Expires time.Time
}

// rule decides a webhook's state, or returns the zero Verdict to leave that to the next rule.
type rule struct {
	name   string
	decide func(*judgement) Verdict
}

// rules are in order of precedence: faults, then open questions, then missing proof, and only then proof.
var rules = []rule{
	{"no request can reach it", (*judgement).unused},
	{"its objects show a fault", (*judgement).obstacle},
	{"a handshake failed", (*judgement).handshakeFailed},
	{"its calls fail", (*judgement).callsFail},
	{"it is being checked", (*judgement).beingChecked},
	{"verify asks for a call", (*judgement).notCalled},
	{"verify asks for an answer", (*judgement).noAnswer},
	{"its last call failed", (*judgement).lastCallFailed},
	{"a probe is proof", (*judgement).provenByProbe},
	{"a call is proof", (*judgement).provenByCall},
	{"there is no proof either way", (*judgement).unproven},
}

const (
	// logDelay is how long a counted failure waits for its log line, which tells a fault from a cancelled call.
	logDelay = time.Second
	// faultLinger is how long a webhook stays NotReady while the end of its fault is checked. That saves a write.
	faultLinger = time.Second
)

// judgement is one call of Judge.
type judgement struct {
	*Observation
	Policy
	now, expires time.Time
}

// Judge applies the rules to an observation.
func Judge(o *Observation, policy Policy, now time.Time) Verdict {
	j := &judgement{Observation: o, Policy: policy, now: now}
	var v Verdict
	for _, r := range rules {
		v = r.decide(j)
		if v.State != "" {
			v.Rule = r.name
			break
		}
	}
	for i := range j.Failures {
		f := &j.Failures[i]
		isDown := v.State == v1alpha1.WebhookNotReady && !f.Contradicted
		if !j.Unused && (isDown || j.stillCounts(f) || j.awaitsCheck(f)) {
			v.Failing = append(v.Failing, f)
		}
	}
	v.Expires = j.expires
	return v
}

// before reports whether a deadline is still ahead, and makes the verdict expire at it.
func (j *judgement) before(deadline time.Time) bool {
	ahead := j.now.Before(deadline)
	if ahead {
		j.expires = evidence.Earliest(j.expires, deadline)
	}
	return ahead
}

func notReady(reason v1alpha1.WebhookReason) Verdict {
	return Verdict{State: v1alpha1.WebhookNotReady, Reason: reason, Holds: true}
}

func unverified(reason v1alpha1.WebhookReason, holds bool) Verdict {
	return Verdict{State: v1alpha1.WebhookUnverified, Reason: reason, Holds: holds}
}

func ready(reason v1alpha1.WebhookReason) Verdict {
	return Verdict{State: v1alpha1.WebhookReady, Reason: reason}
}

// unused makes one exception. Some add-ons ship a configuration with neither rules nor a caBundle, and fill both in
// when their pod starts. A report that names such a webhook waits for that.
func (j *judgement) unused() Verdict {
	stub := j.Kind != v1alpha1.KindConversion && j.Service != "" && j.CABundle == ""
	awaited := stub && j.Named
	if j.Unused && !awaited {
		return unverified(v1alpha1.WebhookUnused, false)
	}
	return Verdict{}
}

// obstacle gives way to a successful call where the operator can be wrong: the apiserver may have the CA among its
// system's roots, and may route in a way that its flags do not show.
func (j *judgement) obstacle() Verdict {
	uncertain := j.Obstacle == v1alpha1.WebhookMissingCABundle || j.Obstacle == v1alpha1.CauseUnroutableService
	if j.Obstacle == "" || (uncertain && !j.SucceededAt.IsZero()) {
		return Verdict{}
	}
	return notReady(j.Obstacle)
}

func (j *judgement) handshakeFailed() Verdict {
	// An older call counts only against what has always looked like a policy that keeps the operator out.
	likePolicy := j.Handshake.FromTheStart && !isCertificateFault(j.Handshake.Reason)
	if j.Handshake.State != CheckFailed || (j.callOutranks(j.Handshake) && (likePolicy || j.calledSinceArming())) {
		return Verdict{}
	}
	return notReady(j.Handshake.Reason)
}

// callOutranks reports whether the apiserver gets through where probes fail, since its network and trust are its own.
// If only some replicas fail, a successful call may have been luck.
func (n *Findings) callOutranks(c Check) bool {
	// A handler that has never answered a review may just choke on it. A server that refuses may have died after the call.
	chokes := c.Reason == v1alpha1.WebhookNoAnswer && c.FromTheStart
	return !n.SucceededAt.IsZero() && (chokes || n.SucceededAt.After(c.BrokeAt)) && !c.Mixed
}

func (j *judgement) callsFail() Verdict {
	for i := range j.Failures {
		if f := &j.Failures[i]; !j.awaitsCheck(f) && j.stillCounts(f) {
			return notReady(f.Reason())
		}
	}
	return Verdict{}
}

// stillCounts reports whether a failure is recent, or would happen again. To say that an echo has stopped would take a
// write, which would fail the webhook again.
func (j *judgement) stillCounts(f *Failure) bool {
	return j.failsLike(f) || (f.Echo && j.Echoing) || j.before(f.At.Add(j.QuietPeriod))
}

// awaitsCheck reports whether a failure is about to be explained: by its log line, or as part of an outage that is over.
func (j *judgement) awaitsCheck(f *Failure) bool {
	if !f.Logged() && j.before(f.FirstSeenAt.Add(logDelay)) {
		return true
	}
	check, _ := j.checkFor(f)
	return f.Reproduced && !j.failsLike(f) && j.Handshake.State == CheckPassed && (check.State == CheckPassed || check.State == CheckPending)
}

func (j *judgement) beingChecked() Verdict {
	undecided := func(c Check) bool { return c.State == CheckPending || (c.Rechecking && !j.AlreadyOpen) }
	checking := undecided(j.Handshake) || (j.Verify == v1alpha1.VerifyAnswer && undecided(j.Answer))
	for i := range j.Failures {
		f := &j.Failures[i]
		unanswered := f.needsAnswer() && !f.Contradicted && undecided(j.Answer)
		checking = checking || ((j.Block || !j.AlreadyOpen) && (unanswered || j.awaitsCheck(f)))
	}
	switch {
	case !checking:
		return Verdict{}
	case j.LastFault != "" && j.before(j.FaultEndedAt.Add(faultLinger)):
		return notReady(j.LastFault)
	}
	return Verdict{State: v1alpha1.WebhookPending, Reason: v1alpha1.WebhookProbing, Holds: true}
}

func (j *judgement) calledSinceArming() bool {
	return !j.SucceededAt.IsZero() && !j.SucceededAt.Before(j.ArmedAt)
}

// notCalled spares an APIService, which the apiserver itself calls to set its Available condition.
func (j *judgement) notCalled() Verdict {
	if j.Verify != v1alpha1.VerifyCall || j.calledSinceArming() || j.Kind == v1alpha1.KindAPIService {
		return Verdict{}
	}
	return unverified(v1alpha1.WebhookNotCalled, true)
}

// noAnswer is not NotReady, because a handler may choke on a made-up object.
func (j *judgement) noAnswer() Verdict {
	if j.Verify != v1alpha1.VerifyAnswer || j.Answer.State != CheckFailed || (j.calledSinceArming() && j.callOutranks(j.Answer)) {
		return Verdict{}
	}
	return unverified(v1alpha1.WebhookNoAnswer, true)
}

func (j *judgement) lastCallFailed() Verdict {
	stands := func(f Failure) bool {
		bygone := f.Outdated && f.Contradicted
		return j.Block || (!bygone && !j.awaitsCheck(&f))
	}
	if j.Kind == v1alpha1.KindAPIService || !slices.ContainsFunc(j.Failures, stands) {
		return Verdict{}
	}
	return unverified(v1alpha1.WebhookLastCallFailed, j.Block)
}

// provenByProbe names the least proof that was asked for, so that the reason does not change with every call.
func (j *judgement) provenByProbe() Verdict {
	var reason v1alpha1.WebhookReason
	switch {
	case j.Handshake.State != CheckPassed:
		return Verdict{}
	case j.Kind == v1alpha1.KindAPIService, j.Verify == v1alpha1.VerifyHandshake && servedByAPIServer(j.Webhook):
		return ready(v1alpha1.WebhookAvailable)
	case j.Verify == v1alpha1.VerifyHandshake:
		reason = v1alpha1.WebhookHandshakeVerified
	case j.Verify == v1alpha1.VerifyAnswer && j.Answer.State == CheckPassed:
		reason = v1alpha1.WebhookAnswerVerified
	default:
		return Verdict{}
	}
	if j.CallsInvisible {
		return unverified(v1alpha1.WebhookCallsInvisible, j.Block)
	}
	return ready(reason)
}

func (j *judgement) provenByCall() Verdict {
	if j.calledSinceArming() {
		return ready(v1alpha1.WebhookCallsSucceeding)
	}
	return Verdict{}
}

func (j *judgement) unproven() Verdict {
	switch {
	case j.Obstacle != "", j.Handshake.State == CheckFailed:
		// Only a call from before the arming speaks against the fault, so the operator cannot tell.
		return unverified(v1alpha1.WebhookNotCalled, j.Block)
	case j.Handshake.State != CheckPassed:
		return unverified(j.Handshake.Reason, j.Block)
	}
	return unverified(j.Answer.Reason, j.Block)
}

// Down returns why the webhook would fail a call now, whatever a report asks of it, or "" if it would not. While that is
// being checked, it returns WebhookProbing.
func (o *Observation) Down() v1alpha1.WebhookReason {
	j := &judgement{Observation: o}
	if o.Unused {
		return ""
	}
	for _, v := range []Verdict{j.obstacle(), j.handshakeFailed()} {
		if v.State != "" {
			return v.Reason
		}
	}
	// Reviews were sent because of failed calls, and show only that the handler does not take a made-up object.
	chokes := o.Answer.FromTheStart && len(o.Failures) > 0 && !slices.ContainsFunc(o.Failures, func(f Failure) bool { return o.failsLike(&f) })
	switch {
	case o.Handshake.State == CheckPending:
		return v1alpha1.WebhookProbing
	case o.Answer.State == CheckFailed && !o.callOutranks(o.Answer) && !chokes:
		return v1alpha1.WebhookNoAnswer
	}
	return ""
}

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
	// Block is true if a webhook that the operator cannot check holds the gate.
	Block       bool
	QuietPeriod time.Duration
	// A call from before ArmedAt is no proof. It is zero if any call since the last change will do.
	ArmedAt time.Time
	// Awaited is true if a gate waits for this webhook, and Needed if it is all that an entry of expected matches.
	Awaited, Needed bool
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

// rules are in order of precedence. A webhook is Ready only if it shows no fault, no apiserver's last call to it has
// failed, and there is proof. A policy changes only how much proof is asked for.
var rules = []rule{
	{"no request can reach it", (*judgement).unused},
	{"its objects show a fault", (*judgement).obstacle},
	{"a handshake failed", (*judgement).handshakeFailed},
	{"its calls fail", (*judgement).callsFail},
	{"it is being checked", (*judgement).beingChecked},
	{"its last call failed", (*judgement).lastCallFailed},
	{"a probe is proof", (*judgement).provenByProbe},
	{"a call is proof", (*judgement).provenByCall},
	{"there is no proof", (*judgement).unproven},
}

// logDelay is how long a counted failure waits for its log line, which tells a fault from a cancelled call.
const logDelay = time.Second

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
		isDown := v.State == v1alpha1.WebhookNotReady && f.State != AwaitsCall
		if v.Reason != v1alpha1.WebhookUnused && (isDown || j.stillFails(f) || j.awaitsLine(f) || j.aboutToEnd(f)) {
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

// unused makes two exceptions for a gate that waits for the webhook. Some add-ons ship a configuration with no rules, and
// their server adds those when it starts. And the namespace that opts in often comes after the gate.
func (j *judgement) unused() Verdict {
	// One with a caBundle and a Service may be scaled to zero on purpose, so only the rollout behind it is awaited.
	isHalfInstalled := j.CABundle == "" || (j.Needed && j.Obstacle == v1alpha1.CauseServiceNotFound)
	mayGetRules := j.Awaited && j.Kind != v1alpha1.KindConversion && j.Service != "" && isHalfInstalled
	if (j.Unused && !mayGetRules) || (!j.Unused && j.Dormant && !j.Needed) {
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
	if j.Handshake.State != CheckFailed || j.callOutranks(j.Handshake) {
		return Verdict{}
	}
	return notReady(j.Handshake.Reason)
}

// callOutranks reports whether the apiserver gets through where probes fail, since its network and trust are its own.
// If only some replicas fail, a successful call may have been luck.
func (j *judgement) callOutranks(c Check) bool {
	return j.calledSinceArming() && j.SucceededAt.After(c.BrokeAt) && !c.Mixed
}

func (j *judgement) calledSinceArming() bool {
	return !j.SucceededAt.IsZero() && !j.SucceededAt.Before(j.ArmedAt)
}

func (j *judgement) callsFail() Verdict {
	for i := range j.Failures {
		if f := &j.Failures[i]; !j.awaitsLine(f) && !j.aboutToEnd(f) && j.stillFails(f) {
			return notReady(f.Reason())
		}
	}
	return Verdict{}
}

// stillFails reports whether a failure is recent, or would happen again. To say that an echo has stopped would take a
// write, which would fail the webhook again.
func (j *judgement) stillFails(f *Failure) bool {
	return j.failsLike(f) || f.Echo || j.before(f.At.Add(j.QuietPeriod))
}

// awaitsLine reports whether a log line may yet show that a counted failure was a cancelled call.
func (j *judgement) awaitsLine(f *Failure) bool {
	return !f.Logged() && j.before(f.FirstSeenAt.Add(logDelay))
}

// aboutToEnd reports whether the probes that will end a failure are under way.
func (j *judgement) aboutToEnd(f *Failure) bool {
	check, _ := j.checkFor(f)
	return f.awaitsProbes() && j.Handshake.State == CheckPassed && (check.State == CheckPassed || check.State == CheckPending)
}

func (j *judgement) beingChecked() Verdict {
	undecided := func(c Check) bool { return c.State == CheckPending || (c.Rechecking && !j.AlreadyOpen) }
	checking := undecided(j.Handshake) || (j.Verify == v1alpha1.VerifyAnswer && undecided(j.Answer)) ||
		slices.ContainsFunc(j.Failures, func(f Failure) bool {
			return j.awaitsLine(&f) || j.aboutToEnd(&f) || (f.wantsReviews() && undecided(j.Answer))
		})
	if !checking {
		return Verdict{}
	}
	return Verdict{State: v1alpha1.WebhookPending, Reason: v1alpha1.WebhookProbing, Holds: true}
}

// lastCallFailed spares an APIService. The apiserver goes on calling that, and its Available condition decides.
func (j *judgement) lastCallFailed() Verdict {
	if j.Kind == v1alpha1.KindAPIService || len(j.Failures) == 0 {
		return Verdict{}
	}
	return unverified(v1alpha1.WebhookLastCallFailed, true)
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
	proven := j.calledSinceArming()
	if j.Verify == v1alpha1.VerifyAnswer && j.Answer.State == CheckFailed {
		proven = j.callOutranks(j.Answer) || (j.failsOnlyReviews() && j.Handshake.State == CheckPassed)
	}
	if !proven {
		return Verdict{}
	}
	return ready(v1alpha1.WebhookCallsSucceeding)
}

// unproven holds the gate if the proof that verify asks for could have come and has not. Otherwise Block decides.
func (j *judgement) unproven() Verdict {
	switch {
	case j.Verify == v1alpha1.VerifyCall:
		return unverified(v1alpha1.WebhookNotCalled, true)
	case j.Verify == v1alpha1.VerifyAnswer && j.Answer.State == CheckFailed:
		return unverified(v1alpha1.WebhookNoAnswer, true)
	case j.Obstacle != "":
		// Only a call from before the arming speaks against the fault.
		return unverified(v1alpha1.WebhookNotCalled, j.Block)
	case j.Handshake.State != CheckPassed:
		return unverified(j.Handshake.Reason, j.Block)
	}
	return unverified(j.Answer.Reason, j.Block)
}

// Down returns why the objects and the probes say that a call would fail now, or "" if they do not. While that is being
// checked, it returns WebhookProbing.
func (o Observation) Down() v1alpha1.WebhookReason {
	o.Failures = nil
	policy := Policy{Verify: v1alpha1.VerifyHandshake, AlreadyOpen: true}
	if o.Answer.State == CheckFailed {
		policy.Verify = v1alpha1.VerifyAnswer
	}
	if v := Judge(&o, policy, time.Time{}); v.Holds {
		return v.Reason
	}
	return ""
}

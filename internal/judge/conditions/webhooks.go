package conditions

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/component"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
)

// Webhook is a webhook with its verdict under the report's spec.
type Webhook struct {
	v1alpha1.Webhook
	// Observation is nil for one that is known only from a gap.
	Observation *webhookhealth.Observation
	Health      webhookhealth.Verdict
	// Selected is true if the spec asks for it to be judged, and Judged if it then counts toward WebhooksReady.
	Selected, Judged bool
	// sibling is true for a conversion webhook that is selected only because a selected webhook has the same Service.
	sibling bool
}

// Registered reports whether it has an object in the cluster.
func (w *Webhook) Registered() bool { return w.Observation != nil }

func (w *Webhook) isAdmission() bool {
	return w.Kind == v1alpha1.KindMutating || w.Kind == v1alpha1.KindValidating
}

// failing reports whether the apiserver's own calls fail, and not only the operator's probes.
func (w *Webhook) failing() bool {
	return w.State == v1alpha1.WebhookNotReady && (!w.Registered() || len(w.Health.Failing) > 0)
}

// selectRegistered returns the registered webhooks, with no verdict yet.
func (j *Judgement) selectRegistered() []*Webhook {
	all, services := make([]*Webhook, len(j.Webhooks)), map[string]bool{}
	for i := range j.Webhooks {
		o := &j.Webhooks[i]
		w := &Webhook{Observation: o, Webhook: v1alpha1.Webhook{
			Name: o.Name, Configuration: o.Configuration, Kind: o.Kind, FailurePolicy: o.FailurePolicy, Service: o.Service,
		}}
		w.Selected = j.Selects(&w.Webhook)
		services[w.Service] = services[w.Service] || (w.Selected && w.Service != "")
		all[i] = w
	}
	// An add-on's objects cannot be stored while its CRDs cannot convert them.
	for _, w := range all {
		if !w.Selected && w.Kind == v1alpha1.KindConversion && services[w.Service] && !j.ignores(&w.Webhook) {
			w.Selected, w.sibling = true, true
		}
	}
	return all
}

// judgeRegistered gives each registered webhook its verdict.
func (j *Judgement) judgeRegistered(all []*Webhook) {
	// An entry that matches only dormant webhooks would otherwise wait for nothing.
	matches := func(glob string, w *Webhook) bool {
		return j.matchesWebhook(glob, &w.Webhook) && (glob != everyWebhook || j.starNeedsMatch())
	}
	onlyDormant := slices.DeleteFunc(slices.Clone(j.Spec.Webhooks.Expected), func(glob string) bool {
		return slices.ContainsFunc(all, func(w *Webhook) bool {
			return w.isAdmission() && !w.Observation.Unused && !w.Observation.Dormant && matches(glob, w)
		})
	})
	for _, w := range all {
		policy := j.policyFor(w)
		policy.Needed = w.Selected && slices.ContainsFunc(onlyDormant, func(glob string) bool { return matches(glob, w) })
		w.Health = webhookhealth.Judge(w.Observation, policy, j.Now)
		w.State, w.Reason = w.Health.State, w.Health.Reason
		w.Judged = w.Selected && w.Reason != v1alpha1.WebhookUnused
		if w.State == v1alpha1.WebhookNotReady {
			w.Detail = j.podTrouble(w)
		}
		j.before(w.Health.Expires)
	}
}

// gatesOnWebhooks reports whether a rollout may be waiting for this report's word on webhooks.
func (j *Judgement) gatesOnWebhooks() bool {
	return j.Spec.Expects() && j.GatesOn(v1alpha1.ConditionWebhooksReady)
}

// verify is the spec's, or else its default. An overview sends no reviews.
func (j *Judgement) verify() v1alpha1.Verification {
	if j.gatesOnWebhooks() {
		return cmp.Or(j.Spec.Webhooks.Verify, v1alpha1.VerifyAnswer)
	}
	return cmp.Or(j.Spec.Webhooks.Verify, v1alpha1.VerifyHandshake)
}

// demandsProof reports whether a lack of proof makes WebhooksReady False, and not only Unknown.
func (j *Judgement) demandsProof() bool {
	return j.gatesOnWebhooks() || j.Spec.Webhooks.Unverified == v1alpha1.UnverifiedBlock || j.verify() != v1alpha1.VerifyHandshake
}

// policyFor asks for proof only of the webhooks that the spec itself selects.
func (j *Judgement) policyFor(w *Webhook) webhookhealth.Policy {
	policy := webhookhealth.Policy{
		Verify: v1alpha1.VerifyHandshake, QuietPeriod: j.Spec.Webhooks.QuietPeriod.Duration, AlreadyOpen: !w.Selected || j.webhooksAlreadyOpen(),
		CallsInvisible: j.noneWorks(v1alpha1.ConditionWebhooksReady),
	}
	if !w.Selected || w.sibling {
		return policy
	}
	policy.Verify, policy.Awaited = j.verify(), j.gatesOnWebhooks()
	if j.Spec.Webhooks.Verify == "" && w.Observation.Answer.State == webhookhealth.CheckFailed {
		policy.Verify = v1alpha1.VerifyAnswer // An overview asks for no review, but does not overlook one that failed.
	}
	if j.demandsProof() {
		policy.ArmedAt = j.armedAt
	}
	// A server outside the cluster is no part of the cluster's start.
	byDefault := j.gatesOnWebhooks() || !w.Observation.IsExternal()
	policy.Block = j.Spec.Webhooks.Unverified == v1alpha1.UnverifiedBlock || (j.Spec.Webhooks.Unverified == "" && byDefault)
	return policy
}

func (j *Judgement) webhooksAlreadyOpen() bool {
	return j.wasTrue(v1alpha1.ConditionWebhooksReady) && (j.wasTrue(v1alpha1.ConditionReady) || !j.GatesOn(v1alpha1.ConditionWebhooksReady))
}

// withUnregistered adds a webhook for each open gap that has none, and puts the worst first.
func (j *Judgement) withUnregistered(all []*Webhook) []*Webhook {
	for _, g := range j.Gaps {
		if g.State == v1alpha1.GapOpen && len(g.Owners) == 0 {
			w := &Webhook{Webhook: g.AsWebhook(), Health: webhookhealth.Verdict{Holds: true}}
			fault, _ := g.lastFault()
			w.State, w.Reason, w.Selected = v1alpha1.WebhookNotReady, fault.Cause, j.Selects(&w.Webhook)
			w.Judged = w.Selected
			all = append(all, w)
		}
	}
	states := []v1alpha1.WebhookState{v1alpha1.WebhookNotReady, v1alpha1.WebhookPending, v1alpha1.WebhookUnverified, v1alpha1.WebhookReady}
	rank := func(w *Webhook) int {
		if w.failing() {
			return -1
		}
		return slices.Index(states, w.State)
	}
	slices.SortFunc(all, func(a, b *Webhook) int {
		return cmp.Or(rank(a)-rank(b),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.Configuration, b.Configuration), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Service, b.Service))
	})
	return all
}

// Wants says what evidence the operator should go and get for this report.
func (j *Judgement) Wants() webhookhealth.Wants {
	wants := webhookhealth.Wants{}
	for _, w := range j.AllWebhooks {
		want := webhookhealth.Want{
			Watch: j.stabilizing && j.GatesOn(v1alpha1.ConditionWebhooksReady),
			Call:  w.State == v1alpha1.WebhookUnverified && w.Health.Holds && j.demandsProof(),
		}
		if j.verify() == v1alpha1.VerifyAnswer && !w.sibling {
			want.Review, want.Opening = true, j.opening
		}
		if w.Judged && w.Registered() && want != (webhookhealth.Want{}) {
			want.ArmedAt = j.armedAt.UTC().Truncate(time.Microsecond) // As the status stores it.
			wants[w.Observation.WebhookKey] = want
		}
	}
	return wants
}

// everyWebhook is the entry of expected that stands for all admission and conversion webhooks.
const everyWebhook = "*"

// Selects reports whether the spec asks for a webhook to be judged.
func (j *Judgement) Selects(w *v1alpha1.Webhook) bool {
	spec := j.Spec.Webhooks
	if j.ignores(w) || (spec.FailOpen == v1alpha1.FailOpenReport && w.FailurePolicy == v1alpha1.PolicyIgnore) {
		return false
	}
	if w.Kind != v1alpha1.KindAPIService && (len(spec.Expected) == 0 || slices.Contains(spec.Expected, everyWebhook)) {
		return true
	}
	return slices.ContainsFunc(spec.Expected, func(glob string) bool { return glob != everyWebhook && j.matchesWebhook(glob, w) })
}

// ignores takes no component's name, which may stand for more webhooks than its writer knows of.
func (j *Judgement) ignores(w *v1alpha1.Webhook) bool {
	return slices.ContainsFunc(j.Spec.Webhooks.Ignore, func(glob string) bool { return component.MatchWebhook(glob, w) })
}

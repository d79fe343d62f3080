package conditions

import (
	"cmp"
	"slices"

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
}

// Registered reports whether it has an object in the cluster.
func (w *Webhook) Registered() bool { return w.Observation != nil }

// failing reports whether the apiserver's own calls fail, and not only the operator's probes.
func (w *Webhook) failing() bool {
	return w.State == v1alpha1.WebhookNotReady && (!w.Registered() || len(w.Health.Failing) > 0)
}

// judgeRegistered gives each registered webhook its verdict. The spec's demands for proof apply to those that it judges.
func (j *Judgement) judgeRegistered() []*Webhook {
	spec := j.Spec.Webhooks
	lenient := webhookhealth.Policy{
		Verify: v1alpha1.VerifyHandshake, QuietPeriod: spec.QuietPeriod.Duration, ArmedAt: j.armedAt, AlreadyOpen: true,
		CallsInvisible: j.noneWorks(v1alpha1.ConditionWebhooksReady),
	}
	strict := lenient
	strict.Verify, strict.Block = spec.Verify, spec.Unverified == v1alpha1.UnverifiedBlock
	strict.AlreadyOpen = j.webhooksAlreadyOpen()

	all := make([]*Webhook, len(j.Webhooks))
	for i := range j.Webhooks {
		o := &j.Webhooks[i]
		w := &Webhook{Observation: o, Webhook: v1alpha1.Webhook{
			Name: o.Name, Configuration: o.Configuration, Kind: o.Kind, FailurePolicy: o.FailurePolicy, Service: o.Service,
		}}
		selected, policy := j.Selects(&w.Webhook), lenient
		if selected {
			policy = strict
			policy.Named = j.namesWebhook(&w.Webhook)
		}
		w.Health = webhookhealth.Judge(o, policy, j.Now)
		w.State, w.Reason = w.Health.State, w.Health.Reason
		w.Selected, w.Judged = selected, selected && w.Reason != v1alpha1.WebhookUnused
		if w.State == v1alpha1.WebhookNotReady {
			w.Detail = j.podTrouble(w)
		}
		j.before(w.Health.Expires)
		all[i] = w
	}
	return all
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
			Review: j.Spec.Webhooks.Verify == v1alpha1.VerifyAnswer,
			Watch:  j.stabilizing && j.GatesOn(v1alpha1.ConditionWebhooksReady),
			Call:   w.State == v1alpha1.WebhookUnverified && w.Health.Holds,
		}
		if w.Judged && w.Registered() && want != (webhookhealth.Want{}) {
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
	if slices.ContainsFunc(spec.Ignore, func(glob string) bool { return component.MatchWebhook(glob, w) }) ||
		(spec.FailOpen == v1alpha1.FailOpenReport && w.FailurePolicy == v1alpha1.PolicyIgnore) {
		return false
	}
	if w.Kind != v1alpha1.KindAPIService && (len(spec.Expected) == 0 || slices.Contains(spec.Expected, everyWebhook)) {
		return true
	}
	return j.namesWebhook(w)
}

func (j *Judgement) namesWebhook(w *v1alpha1.Webhook) bool {
	return slices.ContainsFunc(j.Spec.Webhooks.Expected, func(glob string) bool { return glob != everyWebhook && component.MatchWebhook(glob, w) })
}

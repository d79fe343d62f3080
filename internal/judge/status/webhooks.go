package status

import (
	"cmp"
	"slices"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/component"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
)

// webhook is a webhook with its verdict under the report's spec.
type webhook struct {
	v1alpha1.Webhook
	// observation is nil for one that is known only from a gap.
	observation *webhookhealth.Observation
	health      webhookhealth.Verdict
	// selected is true if the spec asks for it to be judged, and judged if it then counts toward WebhooksReady.
	selected, judged bool
}

func (w *webhook) registered() bool { return w.observation != nil }

// failing reports whether the apiserver's own calls fail, and not only the operator's probes.
func (w *webhook) failing() bool {
	return w.State == v1alpha1.WebhookNotReady && (!w.registered() || len(w.health.Failing) > 0)
}

// judgeRegistered gives each registered webhook its verdict. The spec's demands for proof apply to those that it judges.
func (e *evaluation) judgeRegistered() []webhook {
	spec := e.Spec.Webhooks
	lenient := webhookhealth.Policy{
		Verify: v1alpha1.VerifyHandshake, QuietPeriod: spec.QuietPeriod.Duration, ArmedAt: e.armedAt, AlreadyOpen: true,
		CallsInvisible: e.noneWorks(v1alpha1.ConditionWebhooksReady),
	}
	strict := lenient
	strict.Verify, strict.Block = spec.Verify, spec.Unverified == v1alpha1.UnverifiedBlock
	strict.AlreadyOpen = e.webhooksAlreadyOpen()

	all := make([]webhook, len(e.Webhooks))
	for i := range e.Webhooks {
		o := &e.Webhooks[i]
		w := webhook{observation: o, Webhook: v1alpha1.Webhook{
			Name: o.Name, Configuration: o.Configuration, Kind: o.Kind, FailurePolicy: o.FailurePolicy, Service: o.Service,
		}}
		selected, policy := e.selects(&w.Webhook), lenient
		if selected {
			policy = strict
			policy.Named = e.namesWebhook(&w.Webhook)
		}
		w.health = webhookhealth.Judge(o, policy, e.Now)
		w.State, w.Reason = w.health.State, w.health.Reason
		w.selected, w.judged = selected, selected && w.Reason != v1alpha1.WebhookUnused
		if w.State == v1alpha1.WebhookNotReady {
			w.Detail = e.podTrouble(&w)
		}
		e.before(w.health.Expires)
		all[i] = w
	}
	return all
}

func (e *evaluation) webhooksAlreadyOpen() bool {
	return e.wasTrue(v1alpha1.ConditionWebhooksReady) && (e.wasTrue(v1alpha1.ConditionReady) || !e.gatesOnWebhooks())
}

func (e *evaluation) gatesOnWebhooks() bool {
	return slices.Contains(e.Spec.ReadyWhen, v1alpha1.ConditionWebhooksReady)
}

// withUnregistered adds a webhook for each open gap that has none, and puts the worst first.
func (e *evaluation) withUnregistered(registered []webhook) []*webhook {
	all := make([]*webhook, len(registered))
	for i := range registered {
		all[i] = &registered[i]
	}
	for _, g := range e.gaps {
		if g.state == v1alpha1.GapOpen && len(g.owners) == 0 {
			w := &webhook{Webhook: g.asWebhook(), health: webhookhealth.Verdict{Holds: true}}
			fault, _ := g.lastFault()
			w.State, w.Reason, w.selected = v1alpha1.WebhookNotReady, fault.Cause, e.selects(&w.Webhook)
			w.judged = w.selected
			all = append(all, w)
		}
	}
	rank := []v1alpha1.WebhookState{v1alpha1.WebhookNotReady, v1alpha1.WebhookPending, v1alpha1.WebhookUnverified, v1alpha1.WebhookReady}
	slices.SortFunc(all, func(a, b *webhook) int {
		return cmp.Or(slices.Index(rank, a.State)-slices.Index(rank, b.State), firstIf(a.failing(), b.failing()),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.Configuration, b.Configuration), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Service, b.Service))
	})
	return all
}

func (e *evaluation) listWebhooks() []v1alpha1.Webhook {
	var list []v1alpha1.Webhook
	for _, w := range e.webhooks {
		if w.registered() {
			list = append(list, w.Webhook)
		}
	}
	return list
}

// wants says what evidence the operator should go and get for this report.
func (e *evaluation) wants() webhookhealth.Wants {
	wants := webhookhealth.Wants{}
	for _, w := range e.webhooks {
		want := webhookhealth.Want{
			Review: e.Spec.Webhooks.Verify == v1alpha1.VerifyAnswer,
			Watch:  e.stabilizing && e.gatesOnWebhooks(),
			Call:   w.State == v1alpha1.WebhookUnverified && w.health.Holds,
		}
		if w.judged && w.registered() && want != (webhookhealth.Want{}) {
			wants[w.observation.WebhookKey] = want
		}
	}
	return wants
}

func (e *evaluation) rulings() map[evidence.WebhookKey]Ruling {
	rulings := make(map[evidence.WebhookKey]Ruling, len(e.webhooks))
	for _, w := range e.webhooks {
		if w.registered() {
			rulings[w.observation.WebhookKey] = Ruling{w.State, w.Reason, w.health.Rule, w.judged}
		}
	}
	return rulings
}

// everyWebhook is the entry of expected that stands for all admission and conversion webhooks.
const everyWebhook = "*"

func matches(glob string, w *v1alpha1.Webhook) bool {
	return component.Match(glob, w.Name) ||
		(w.Configuration != "" && component.Match(glob, w.Configuration)) ||
		(w.Service != "" && component.Match(glob, w.Service))
}

// selects reports whether the spec asks for a webhook to be judged.
func (e *evaluation) selects(w *v1alpha1.Webhook) bool {
	spec := e.Spec.Webhooks
	if slices.ContainsFunc(spec.Ignore, func(glob string) bool { return matches(glob, w) }) ||
		(spec.FailOpen == v1alpha1.FailOpenReport && w.FailurePolicy == v1alpha1.PolicyIgnore) {
		return false
	}
	if w.Kind != v1alpha1.KindAPIService && (len(spec.Expected) == 0 || slices.Contains(spec.Expected, everyWebhook)) {
		return true
	}
	return e.namesWebhook(w)
}

func (e *evaluation) namesWebhook(w *v1alpha1.Webhook) bool {
	return slices.ContainsFunc(e.Spec.Webhooks.Expected, func(glob string) bool { return glob != everyWebhook && matches(glob, w) })
}

// missingWebhooks returns the entries of expected for which nothing is known to be registered.
func (e *evaluation) missingWebhooks() []string {
	expected := e.Spec.Webhooks.Expected
	// "*" normally needs no match. If it is a latched report's only entry, it needs one webhook. Otherwise the report
	// would latch Ready before anything is installed.
	starNeedsMatch := e.Spec.Latch && e.Cluster != nil && len(expected) == 1
	found := func(glob string) bool {
		switch {
		case glob == everyWebhook:
			return !starNeedsMatch || slices.ContainsFunc(e.webhooks, func(w *webhook) bool {
				return w.registered() && w.Kind != v1alpha1.KindAPIService && !w.observation.Unused
			})
		case e.Cluster == nil:
			return slices.ContainsFunc(e.gaps, func(g gap) bool { return g.Recovered() && matches(glob, new(g.asWebhook())) })
		}
		return slices.ContainsFunc(e.webhooks, func(w *webhook) bool { return w.registered() && matches(glob, &w.Webhook) })
	}
	return slices.DeleteFunc(slices.Clone(expected), found)
}

// webhookNames are those by which a spec can expect a registered webhook.
func (e *evaluation) webhookNames() (names []string) {
	for _, w := range e.webhooks {
		if w.registered() {
			names = append(names, w.Name, w.Configuration, w.Service)
		}
	}
	return names
}

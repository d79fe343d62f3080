package status

import (
	"cmp"
	"slices"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/judge/apitime"
	"github.com/bootreport/bootreport/internal/judge/conditions"
)

func (l lister) listWebhooks(wanted func(*conditions.Webhook) bool) []v1alpha1.Webhook {
	var list []v1alpha1.Webhook
	for _, w := range l.AllWebhooks {
		if w.Registered() && wanted(w) {
			list = append(list, w.Webhook)
		}
	}
	return list
}

func (l lister) listGaps(wanted func(conditions.Gap) bool) []v1alpha1.WebhookGap {
	var list []v1alpha1.WebhookGap
	for _, g := range l.Gaps {
		if !wanted(g) {
			continue
		}
		if l.Spec.Since != nil || l.Spec.Until != nil {
			cut, ok := g.Within(l.InPeriod)
			if !ok {
				continue
			}
			g.Gap = &cut
		}
		list = append(list, l.describeGap(g))
	}
	slices.SortStableFunc(list, func(a, b v1alpha1.WebhookGap) int { return a.FirstFailure.Compare(b.FirstFailure.Time) })
	return list
}

func (l lister) describeGap(g conditions.Gap) v1alpha1.WebhookGap {
	out := v1alpha1.WebhookGap{
		Webhook: g.Webhook, Type: g.Type, Service: g.Service, FailurePolicy: g.AsWebhook().FailurePolicy,
		FirstFailure: apitime.Of(g.First), LastFailure: apitime.Of(g.Last.At),
		FailedClosed: g.FailedClosedCalls, FailedOpen: g.FailedOpenCalls,
		State: g.State,
	}
	if g.Recovered() {
		out.RecoveredAt, out.RecoveryEvidence = apitime.Optional(g.Proof.At), g.Proof.Evidence
	}
	for _, tally := range g.Causes {
		out.Causes = append(out.Causes, v1alpha1.CauseCount{Reason: tally.Cause, Count: tally.Count})
	}
	if len(g.Owners) > 0 && g.State != v1alpha1.GapRemoved {
		// Where paths do not say which of the registrations with one name was called, it lists what any of them guards.
		called := evidence.WithPaths(g.Paths, g.Owners, func(w *conditions.Webhook) string { return w.Observation.Path })
		var resources []string
		for _, w := range called {
			resources = append(resources, w.Observation.Resources...)
		}
		slices.Sort(resources)
		resources = slices.Compact(resources)
		out.Configuration, out.Resources = called[0].Configuration, resources[:min(len(resources), v1alpha1.MaxNames)]
		if len(called) == 1 && out.Service == "" {
			out.Service = called[0].Service
		}
	}
	out.Configuration = cmp.Or(out.Configuration, l.History.Configurations[g.Webhook])
	out.Component = l.Grouping.OwnerOf(out.Webhook, out.Service, out.Configuration)
	return out
}

func (l lister) listDowntime(wanted func(*ledger.Downtime) bool) []v1alpha1.WebhookDowntime {
	var list []v1alpha1.WebhookDowntime
	for i := range l.History.Downtime {
		d := &l.History.Downtime[i]
		end := d.To
		if end.IsZero() && l.Spec.Since != nil {
			end = l.Spec.Since.Time // It still lasts.
		}
		if l.InPeriod(d.From, cmp.Or(end, d.From)) && wanted(d) {
			list = append(list, v1alpha1.WebhookDowntime{
				Webhook: d.Webhook, Service: d.Service, Component: l.Grouping.OwnerOf(d.Webhook, d.Service, d.Configuration),
				Reason: d.Reason, From: apitime.Of(d.From), To: apitime.Optional(d.To),
			})
		}
	}
	return list
}

package status

import (
	"cmp"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/ledger"
)

func (e *evaluation) listDowntime(wanted func(*ledger.Downtime) bool) []v1alpha1.WebhookDowntime {
	var list []v1alpha1.WebhookDowntime
	for i := range e.History.Downtime {
		d := &e.History.Downtime[i]
		end := d.To
		if end.IsZero() && e.Spec.Since != nil {
			end = e.Spec.Since.Time // It still lasts.
		}
		if e.listed(d.From, cmp.Or(end, d.From)) && wanted(d) {
			list = append(list, v1alpha1.WebhookDowntime{
				Webhook: d.Webhook, Service: d.Service, Component: e.grouping.ownerOf(d.Webhook, d.Service, d.Configuration),
				Reason: d.Reason, From: micro(d.From), To: optional(d.To),
			})
		}
	}
	return list
}

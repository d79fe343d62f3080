package webhookhealth

import (
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Selection picks the webhooks that a gate depends on.
type Selection func(evidence.WebhookKey) bool

// All is the Selection of every webhook.
func All(evidence.WebhookKey) bool { return true }

// selected returns some webhooks, and the APIServices that serve any of them.
func (t *Tracker) selected(selection Selection) []*tracked {
	var webhooks []*tracked
	for key, w := range t.webhooks {
		if !selection(key) {
			continue
		}
		webhooks = append(webhooks, w)
		if servedByAPIServer(w.Webhook) {
			webhooks = append(webhooks, t.byName[apiServiceOf(w.Path)]...)
		}
	}
	return webhooks
}

// Recheck asks for every result that could open a gate to be confirmed by a new probe.
func (t *Tracker) Recheck(selection Selection, now time.Time) {
	for _, w := range t.selected(selection) {
		w.eachProbe(func(p *probe) {
			if p.fault != "" || p.blocked == evidence.ProbeDropped || p.lastBegan.IsZero() {
				return
			}
			p.requestedAt = now
			if p.overdueAt.IsZero() {
				p.overdueAt = now.Add(recheckPatience + 2*p.lastEnded.Sub(p.lastBegan))
			}
		})
	}
}

// Rechecked reports whether the probes that Recheck asked for have ended or are overdue. It also gives webhooks that
// are Pending a moment to get their result, so that a restart or a new report does not show as Unknown.
func (t *Tracker) Rechecked(selection Selection, requestedAt, now time.Time) bool {
	patient := now.Before(evidence.Latest(requestedAt.Add(2*settle), t.listedAt.Add(blockedPatience+2*settle)))
	waits := false
	for _, w := range t.selected(selection) {
		w.eachProbe(func(p *probe) {
			waits = waits || (p.lastBegan.Before(requestedAt) && now.Before(p.overdueAt) && p.maySend())
		})
		pending := w.Handshake.State == CheckPending || (w.reviewing && w.Answer.State == CheckPending)
		changedSince := w.changedAt.After(evidence.Latest(requestedAt, t.listedAt).Add(settle))
		waits = waits || (patient && pending && !changedSince && w.Kind != v1alpha1.KindAPIService)
	}
	return !waits
}

package ledger

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Downtime is a stretch in which a registered webhook would have failed for one reason. Its times are on an apiserver's
// clock, like those of the logs beside which it is shown.
type Downtime struct {
	Webhook       string                 `json:"webhook"`
	Service       string                 `json:"service,omitempty"`
	Configuration string                 `json:"configuration,omitempty"`
	Reason        v1alpha1.WebhookReason `json:"reason"`
	From          time.Time              `json:"from"`
	// To is zero while it lasts.
	To time.Time `json:"to,omitzero"`
}

// SyncDowntime takes the webhooks that are down now, without times, and ends the downtime of all others. One with no
// Reason is being checked: its downtime goes on if it has any.
func (l *Ledger) SyncDowntime(down []Downtime, now time.Time) {
	type key struct{ webhook, service string }
	// One name is often both a mutating and a validating webhook. They share an entry, with the first reason.
	current := make(map[key]Downtime, len(down))
	for _, d := range down {
		if k := (key{d.Webhook, d.Service}); current[k].Reason == "" {
			current[k] = d
		}
	}
	for i := range l.Downtime {
		d := &l.Downtime[i]
		if !d.To.IsZero() {
			continue
		}
		k := key{d.Webhook, d.Service}
		if c, found := current[k]; found && (c.Reason == "" || c.Reason == d.Reason) {
			delete(current, k)
			continue
		}
		d.To = evidence.Latest(d.From, now)
		l.revision++
	}
	for _, d := range down {
		if k := (key{d.Webhook, d.Service}); d.Reason != "" && current[k] == d {
			delete(current, k)
			d.From = now
			l.Downtime = append(l.Downtime, d)
			l.revision++
		}
	}
	l.trimDowntime()
}

// trimDowntime drops only entries that have ended. One that lasts would come back at the next call.
func (l *Ledger) trimDowntime() {
	if len(l.Downtime) <= maxDowntime {
		return
	}
	from, to := middle(l.Downtime, maxDowntime*3/4, func(d Downtime) time.Time { return d.From })
	lasting := slices.DeleteFunc(slices.Clone(l.Downtime[from:to]), func(d Downtime) bool { return !d.To.IsZero() })
	l.Evicted.Downtime += int64(to - from - len(lasting))
	l.Downtime = slices.Replace(l.Downtime, from, to, lasting...)
}

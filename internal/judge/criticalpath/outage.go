package criticalpath

import (
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// Outage is a stretch in which a webhook did not work.
type Outage struct {
	Webhook string
	// Service is zero for a URL.
	Service resource.Key
	// To is zero while it lasts.
	From, To time.Time
	// Probed is true if probes saw it end. Otherwise it runs from the first rejected request to the last.
	Probed bool
}

// Outages are in any order.
type Outages []Outage

// Refine splits each wait for a failing webhook at the moment of its recovery. What follows is the controller's back-off.
func (all Outages) Refine(track workload.Track, end time.Time) workload.Track {
	refined, failing := track, workload.Wait{}
	for phase, to := range track.Until(end) {
		if phase.Cause == v1alpha1.WaitWebhook {
			failing = phase.Wait
		}
		if phase.Webhook == "" || phase.Webhook != failing.Webhook {
			continue
		}
		last, found := all.last(phase.Webhook, phase.From, to)
		switch {
		case !found:
		case last.To.IsZero() || (!to.IsZero() && !last.To.Before(to)):
			refined = refined.With(phase.From, to, failing)
		case last.Probed:
			refined = refined.With(phase.From, last.To, failing).With(last.To, to, workload.Wait{
				Cause: v1alpha1.WaitRetryBackoff, Timer: v1alpha1.TimerControllerRetry,
				Detail: "webhook " + phase.Webhook + " had recovered, but the controller had not tried again",
			})
		}
	}
	return refined
}

// last returns the outage of a webhook that ends last, of those that overlap a stretch.
func (all Outages) last(webhook string, from, to time.Time) (last Outage, found bool) {
	for _, o := range all {
		overlaps := o.Webhook == webhook && (to.IsZero() || o.From.Before(to)) && (o.To.IsZero() || o.To.After(from))
		if overlaps && (!found || o.To.IsZero() || (!last.To.IsZero() && o.To.After(last.To))) {
			last, found = o, true
		}
	}
	return last, found
}

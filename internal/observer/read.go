package observer

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/report"
)

// Reading says which sources are known to be complete up to a moment. Streams and watches lag, and can die in silence,
// so nothing should open a gate on their word alone.
type Reading struct {
	Began, Ended time.Time
	// Logs and Objects are nil if that source has caught up.
	Logs, Objects error
	Metrics       bool
}

// Read catches up with all that was logged, stored or counted before the call, and probes every verified webhook again.
func (o *Observer) Read(ctx context.Context) Reading {
	r := Reading{Began: time.Now()}
	var reads sync.WaitGroup
	reads.Go(func() { r.Logs = o.logs.Drain(ctx) })
	reads.Go(func() { r.Metrics = o.sampler.Sync(ctx) })
	reads.Go(func() {
		if r.Objects = o.objects.Sync(ctx); r.Objects == nil {
			r.Objects = o.monitor.Sync(ctx)
		}
	})
	reads.Wait()
	r.Ended = time.Now()
	return r
}

// Refresh is Read for callers that need both logs and objects.
func (o *Observer) Refresh(ctx context.Context) error {
	r := o.Read(ctx)
	return errors.Join(r.Logs, r.Objects)
}

// Doubt withdraws what the view claims for sources that a reading could not confirm, and reports whether there
// were any.
func (v *View) Doubt(r Reading) (doubted bool) {
	c := &v.Cluster
	if r.Logs != nil && c.Logs.True() {
		c.Logs = report.CannotTell(v1alpha1.ReasonCatchingUp, "Not sure to have read the whole log: %v.", r.Logs)
		c.APIServers, doubted = nil, true
	}
	if r.Objects != nil && c.ObjectsProblem == nil {
		// Never Forbidden, which stalls a report: one refusal may come from an apiserver that is still starting.
		c.ObjectsProblem, doubted = objectsUnreadable(r.Objects), true
	}
	if !r.Metrics && c.MetricsProblem == "" {
		c.MetricsProblem, doubted = "the last scrape of the apiserver's metrics failed", true
	}
	return doubted
}

package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/phrase"
)

// Downtime is a set of stretches from status.webhookDowntime, oldest first. They may overlap: several webhooks can be
// down at once, and one name can be registered twice.
type Downtime []v1alpha1.WebhookDowntime

// watchLag is how much later than a failed call the operator may see the fault, or how much earlier its end.
const watchLag = 2 * time.Second

// DowntimeOf returns all the downtime of a report.
func DowntimeOf(status *v1alpha1.ClusterBootstrapReportStatus) Downtime {
	return oldestFirst(status.WebhookDowntime)
}

func oldestFirst(stretches Downtime) Downtime {
	return slices.SortedStableFunc(slices.Values(stretches), func(a, b v1alpha1.WebhookDowntime) int { return a.From.Compare(b.From.Time) })
}

// Of returns the stretches of one webhook.
func (d Downtime) Of(webhook string) Downtime {
	return slices.DeleteFunc(slices.Clone(d), func(s v1alpha1.WebhookDowntime) bool { return s.Webhook != webhook })
}

// Webhooks lists the webhooks in the order in which they first went down.
func (d Downtime) Webhooks() []string {
	var names []string
	for _, s := range d {
		names = union(names, s.Webhook)
	}
	return names
}

// Ongoing reports whether a stretch has not ended.
func (d Downtime) Ongoing() bool {
	return slices.ContainsFunc(d, func(s v1alpha1.WebhookDowntime) bool { return s.To == nil })
}

// End is the latest time that a stretch names. A report does not say when it was read, so a stretch that has not
// ended is only known to reach its own start.
func (d Downtime) End() time.Time {
	var end time.Time
	for _, s := range d {
		end = evidence.Latest(end, s.From.Time)
		if s.To != nil {
			end = evidence.Latest(end, s.To.Time)
		}
	}
	return end
}

// Length is the time that the stretches cover, with overlaps counted once. It is a lower bound if d is Ongoing.
func (d Downtime) Length() time.Duration {
	if len(d) == 0 {
		return 0
	}
	return d.lengthWithin(d[0].From.Time, d.End())
}

func (d Downtime) lengthWithin(from, to time.Time) time.Duration {
	var length time.Duration
	countedUntil := from
	for _, s := range d {
		start, end := evidence.Latest(s.From.Time, countedUntil), to
		if s.To != nil && s.To.Time.Before(to) {
			end = s.To.Time
		}
		if end.After(start) {
			length += end.Sub(start)
			countedUntil = end
		}
	}
	return length
}

// unbrokenRuns splits one webhook's stretches wherever it worked in between.
func (d Downtime) unbrokenRuns() []Downtime {
	var runs []Downtime
	for _, s := range d {
		last := len(runs) - 1
		if last >= 0 && (runs[last].Ongoing() || s.From.Sub(runs[last].End()) <= watchLag) {
			runs[last] = append(runs[last], s)
		} else {
			runs = append(runs, Downtime{s})
		}
	}
	return runs
}

// splitAtLastRecovery divides one webhook's stretches into those from before it last worked, and the present fault.
func (d Downtime) splitAtLastRecovery() (past, present Downtime) {
	for _, run := range d.unbrokenRuns() {
		if run.Ongoing() {
			present = run
		} else {
			past = append(past, run...)
		}
	}
	return past, present
}

// byReason splits the stretches by reason, in the order in which the reasons first occurred.
func (d Downtime) byReason() []Downtime {
	return groupBy(d, func(s v1alpha1.WebhookDowntime) v1alpha1.WebhookReason { return s.Reason })
}

// reasons gives "no ready endpoints (1m30s), then no caBundle (still going on)".
func (d Downtime) reasons() string {
	groups := d.byReason()
	var parts []string
	for _, group := range groups {
		part := phrase.Reason(group[0].Reason)
		switch {
		case group.Ongoing():
			part += " (still going on)"
		case len(groups) > 1:
			part += fmt.Sprintf(" (%s)", phrase.Duration(group.Length()))
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", then ")
}

// mainStretch has the reason to act on: the present one, or else the one that lasted longest.
func (d Downtime) mainStretch() v1alpha1.WebhookDowntime {
	for _, s := range slices.Backward(d) {
		if s.To == nil {
			return s
		}
	}
	return slices.MaxFunc(d.byReason(), func(a, b Downtime) int { return cmp.Compare(a.Length(), b.Length()) })[0]
}

func (d Downtime) remedy() string {
	main := d.mainStretch()
	return phrase.Remedy(main.Reason, main.Service)
}

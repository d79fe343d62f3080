package finding

import (
	"fmt"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

// longDowntime is worth a warning even if no call failed. Less is the ordinary wait for a pod.
const longDowntime = time.Minute

// splitDowntime gives each unbroken run of downtime to the gap that it contains, so that one fault makes one finding.
// aroundGaps has an entry for each gap, and rest has the runs that no gap tells.
func (h history) splitDowntime() (aroundGaps []Downtime, rest Downtime) {
	aroundGaps = make([]Downtime, len(h.WebhookGaps))
	for _, webhook := range h.downtime.Webhooks() {
		for _, run := range h.downtime.Of(webhook).unbrokenRuns() {
			i := slices.IndexFunc(h.WebhookGaps, run.isSameFaultAs)
			if i < 0 {
				rest = append(rest, run...)
			} else {
				aroundGaps[i] = append(aroundGaps[i], run...)
			}
		}
	}
	return aroundGaps, oldestFirst(rest)
}

func (d Downtime) isSameFaultAs(gap v1alpha1.WebhookGap) bool {
	if d[0].Webhook != gap.Webhook {
		return false
	}
	if d.Ongoing() {
		// The finding of a gap that is over would not say that the webhook is down now.
		return gap.State == v1alpha1.GapOpen
	}
	return d[0].From.Sub(gap.LastFailure.Time) <= watchLag && gap.FirstFailure.Sub(d.End()) <= watchLag
}

// Covers reports whether the failed calls of a gap span all of a stretch of downtime.
func Covers(gap v1alpha1.WebhookGap, s v1alpha1.WebhookDowntime) bool {
	return gap.Webhook == s.Webhook && s.To != nil && gap.FirstFailure.Sub(s.From.Time) <= watchLag && s.To.Sub(gap.LastFailure.Time) <= watchLag
}

// downtimeSentence adds downtime to the evidence of another finding.
func (h history) downtimeSentence(d Downtime) string {
	if d.Ongoing() {
		return fmt.Sprintf(" It was first seen down at %s: %s.", h.clock.When(d[0].From.Time, d[0].From.Time), d.reasons())
	}
	return fmt.Sprintf(" It was seen down for %s: %s.", phrase.Duration(d.Length()), d.reasons())
}

// downtimeFindings tell the downtime that no other finding does. Behind a gate that works, that is all of it.
// An ordinary start leaves nothing to change, so only the timeline has it.
func (h history) downtimeFindings(untold Downtime) []Finding {
	var findings []Finding
	for _, webhook := range untold.Webhooks() {
		past, present := untold.Of(webhook).splitAtLastRecovery()
		if len(past) > 0 && !h.isOrdinaryStart(past) {
			findings = append(findings, h.downtimeFinding(past))
		}
		toldAsBroken := slices.ContainsFunc(h.Webhooks, func(hook v1alpha1.Webhook) bool {
			return hook.Name == webhook && hook.State == v1alpha1.WebhookNotReady
		})
		if len(present) > 0 && !toldAsBroken {
			findings = append(findings, h.downtimeFinding(present))
		}
	}
	return findings
}

func (h history) downtimeFinding(d Downtime) Finding {
	from, to, length := d[0].From.Time, d.End(), d.Length()
	f := Finding{
		Topic: Webhooks, Severity: Notice, From: from, To: to,
		Evidence: fmt.Sprintf("At %s: %s.", h.clock.When(from, to), d.reasons()),
		Steps:    Advise(d.remedy()),
		// Below every gap, which did harm.
		weight: -1 / (1 + length.Seconds()),
	}
	name, lasted := "Webhook "+d[0].Webhook, phrase.Duration(length)
	if runs := len(d.unbrokenRuns()); runs > 1 {
		lasted = fmt.Sprintf("%s in all, over %d periods", lasted, runs)
	}
	// A handler may fail on a made-up object and still serve real ones, so that alone is not called "down".
	onlyUnanswered := len(d.byReason()) == 1 && d[0].Reason == v1alpha1.WebhookNoAnswer
	switch {
	case d.Ongoing() && d.mainStretch().Reason == v1alpha1.WebhookNoAnswer:
		f.Severity, f.Title = Warning, name+" does not answer the operator's reviews"
	case d.Ongoing():
		f.Severity, f.Title = Critical, name+" is still down"
	case onlyUnanswered:
		f.Title = fmt.Sprintf("%s did not answer the operator's reviews for %s", name, lasted)
	default:
		f.Title = fmt.Sprintf("%s was down for %s", name, lasted)
	}
	if length >= longDowntime {
		f.Severity = min(f.Severity, Warning)
	}
	if !d.Ongoing() {
		f.Evidence += h.harmDuring(from, to)
	}
	return f
}

func (h history) isOrdinaryStart(d Downtime) bool {
	appeared, known := h.serviceAppeared(d[0].Service)
	return known && d.Length() < longDowntime && d.End().Sub(appeared) <= startUp && passesByItself(d.mainStretch().Reason)
}

// harmDuring speaks only where a failed call would have been listed as a gap.
func (h history) harmDuring(from, to time.Time) string {
	if !h.Coverage.ShowsCalls(from, to) || h.Omitted.WebhookGaps > 0 {
		return " This evidence cannot show whether a call failed."
	}
	return " No failed call was logged while it was down."
}

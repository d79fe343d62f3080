package webhookhealth

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Want is what a report needs to know of one webhook.
type Want struct {
	// Review asks for a review after each change and each arming. Opening asks for one more, as the gate is about to open.
	Review, Opening bool
	ArmedAt         time.Time
	// Watch asks for a handshake every second.
	Watch bool
	// Call is true while the report waits for a successful call.
	Call bool
}

// Wants are the wants of one report.
type Wants map[evidence.WebhookKey]Want

const (
	// callPatience is how long the counters are read more often for the sake of one webhook.
	callPatience = 5 * time.Minute
	// freshReview is the age up to which a review need not be repeated for an opening.
	freshReview = time.Second
)

// SetWants replaces the wants of a report. It returns whether they have changed.
func (t *Tracker) SetWants(report string, wants Wants, now time.Time) bool {
	old := t.wants[report]
	changed := len(old) != len(wants)
	for key, want := range wants {
		was := old[key]
		changed = changed || want != was
		w := t.webhooks[key]
		if w == nil || !want.Review {
			continue
		}
		armed, opening := !was.Review || !want.ArmedAt.Equal(was.ArmedAt), want.Opening && !was.Opening
		for p := range w.reviews.all() {
			if armed || (opening && now.Sub(p.lastEnded) > freshReview) {
				p.recheck(now)
			}
		}
	}
	t.wants[report] = wants
	if len(wants) == 0 {
		delete(t.wants, report)
	}
	return changed
}

// applyWants gives each webhook the probes that the reports and its own failures need.
func (t *Tracker) applyWants(now time.Time) {
	for key, w := range t.webhooks {
		w.want = Want{}
		for _, wants := range t.wants {
			want := wants[key]
			w.want.Review, w.want.Watch, w.want.Call = w.want.Review || want.Review, w.want.Watch || want.Watch, w.want.Call || want.Call
			w.want.ArmedAt = evidence.Latest(w.want.ArmedAt, want.ArmedAt)
		}
		needed := w.want.Review || slices.ContainsFunc(w.failures, func(f Failure) bool { return f.wantsReviews() })
		reviewing := needed && w.whyNotReviewed(t.options) == ""
		t.reassign, w.reviewing = t.reassign || reviewing != w.reviewing, reviewing
	}
	if t.reassign {
		t.assignProbes(now)
	}
	for _, p := range t.probes {
		p.watched, p.noRetry = false, p.target.IsReview()
	}
	for _, w := range t.webhooks {
		for p := range w.handshakes.all() {
			p.watched = p.watched || w.want.Watch
		}
		for p := range w.reviews.all() {
			p.noRetry = p.noRetry && w.failsOnlyReviews() && len(w.failures) == 0
		}
	}
}

// NeedsCounters reports whether only the apiserver's counters can settle a question that is open.
func (t *Tracker) NeedsCounters(now time.Time) bool {
	for _, w := range t.webhooks {
		if w.Kind == v1alpha1.KindAPIService || w.Unused {
			continue
		}
		// A call counts only from the first scrape after a change.
		waits := w.want.Call && now.Sub(evidence.Latest(w.want.ArmedAt, w.changedAt)) < callPatience
		recent := func(f Failure) bool { return !f.Echo && now.Sub(evidence.Earliest(f.At, f.FirstSeenAt)) < callPatience }
		if w.fault() == "" && (waits || now.Sub(w.faultEndedAt) < timeSlack || slices.ContainsFunc(w.failures, recent)) {
			return true
		}
	}
	return false
}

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

// Recheck asks for every handshake that could open a gate to be repeated.
func (t *Tracker) Recheck(selection Selection, now time.Time) {
	for _, w := range t.selected(selection) {
		for p := range w.handshakes.all() {
			p.recheck(now)
		}
	}
}

// Rechecked reports whether the probes that Recheck and SetWants asked for have ended or are overdue. It also gives webhooks that
// are Pending a moment to get their result, so that a restart or a new report does not show as Unknown.
func (t *Tracker) Rechecked(selection Selection, requestedAt, now time.Time) bool {
	mayWait := now.Before(evidence.Latest(requestedAt.Add(2*settle), t.listedAt.Add(blockedPatience+2*settle)))
	waits := false
	for _, w := range t.selected(selection) {
		w.eachProbe(func(p *probe) {
			waits = waits || (p.lastBegan.Before(requestedAt) && now.Before(p.overdueAt) && p.maySend())
		})
		pending := w.Handshake.State == CheckPending || (w.reviewing && w.Answer.State == CheckPending)
		changedSince := w.changedAt.After(evidence.Latest(requestedAt, t.listedAt).Add(settle))
		waits = waits || (mayWait && pending && !changedSince && w.Kind != v1alpha1.KindAPIService)
	}
	return !waits
}

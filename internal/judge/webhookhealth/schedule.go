package webhookhealth

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Attempt is one probe to be sent.
type Attempt struct {
	Target evidence.ProbeTarget
	Began  time.Time
	// Limit, if set, cuts the attempt short.
	Limit time.Duration
}

// maxInFlight bounds the handshakes that are under way, and the reviews. Handlers that hang cannot hold up handshakes.
const maxInFlight = 64

// Want is what a report needs to know of one webhook.
type Want struct {
	// Review asks for reviews, and Watch for a probe every second.
	Review, Watch bool
	// Call is true while the report waits for a successful call.
	Call bool
}

// Wants are the wants of one report.
type Wants map[evidence.WebhookKey]Want

// SetWants replaces the wants of a report. It returns whether they have changed.
func (t *Tracker) SetWants(report string, wants Wants, now time.Time) bool {
	old := t.wants[report]
	changed := len(old) != len(wants)
	for key, want := range wants {
		changed = changed || want != old[key]
		if want.Call && !old[key].Call {
			t.hurryCounters(now.Add(callPatience))
		}
	}
	t.wants[report] = wants
	if len(wants) == 0 {
		delete(t.wants, report)
	}
	return changed
}

func (t *Tracker) wanted(key evidence.WebhookKey) Want {
	var all Want
	for _, wants := range t.wants {
		w := wants[key]
		all = Want{Review: all.Review || w.Review, Watch: all.Watch || w.Watch, Call: all.Call || w.Call}
	}
	return all
}

// callPatience is how long the counters are read more often for the sake of one webhook.
const callPatience = 5 * time.Minute

func (t *Tracker) hurryCounters(until time.Time) { t.hurryUntil = evidence.Latest(t.hurryUntil, until) }

// NeedsCounters reports whether only the apiserver's counters can settle a question that is open.
func (t *Tracker) NeedsCounters(now time.Time) bool {
	for _, w := range t.webhooks {
		if w.Kind == v1alpha1.KindAPIService || w.Unused {
			continue
		}
		// A call counts only from the first scrape after a change.
		waits := w.want.Call && (now.Before(t.hurryUntil) || now.Sub(w.changedAt) < callPatience)
		recent := func(f Failure) bool { return !f.Echo && now.Sub(evidence.Earliest(f.At, f.FirstSeenAt)) < callPatience }
		if w.fault() == "" && (waits || slices.ContainsFunc(w.failures, recent)) {
			return true
		}
	}
	return false
}

// assignProbes gives each webhook the probes that it needs, and drops all others.
func (t *Tracker) assignProbes(now time.Time) {
	probes := make(map[evidence.ProbeTarget]*probe, len(t.probes))
	get := func(target evidence.ProbeTarget, handshake *probe) *probe {
		p := cmp.Or(probes[target], t.probes[target], &probe{target: target, changedAt: now, requestedAt: now})
		p.handshake, probes[target] = handshake, p
		return p
	}
	for _, w := range t.webhooks {
		w.handshakes, w.reviews = probeSet{}, probeSet{}
		if w.whyNotProbed(t.options) != "" {
			continue
		}
		handshake := func(address string) *probe {
			return get(evidence.ProbeTarget{Address: address, ServerName: w.ServerName, CABundle: w.CABundle}, nil)
		}
		review := func(p *probe) *probe {
			target := p.target
			target.Review = w.Review
			return get(target, p)
		}
		if w.Backend.Address != "" {
			w.handshakes.clusterIP = handshake(w.Backend.Address)
			if w.reviewing {
				w.reviews.clusterIP = review(w.handshakes.clusterIP)
			}
		}
		if !t.options.EndpointProbes {
			continue
		}
		for _, address := range w.Backend.Endpoints {
			w.handshakes.endpoints = append(w.handshakes.endpoints, handshake(address))
			if w.reviewing {
				w.reviews.endpoints = append(w.reviews.endpoints, review(handshake(address)))
			}
		}
	}
	t.probes, t.reassign = probes, false
}

// StartProbes returns the attempts to begin now, and when to call it again. Each must be answered with ProbeEnded.
func (t *Tracker) StartProbes(now time.Time) (attempts []Attempt, next time.Time) {
	type waiting struct {
		*probe
		due time.Time
	}
	var queue []waiting
	for _, p := range t.probes {
		switch due := p.due(t.clocks); {
		case due.After(now):
			next = evidence.Earliest(next, due)
		case !due.IsZero():
			queue = append(queue, waiting{p, due})
		}
	}
	// Probes that are kept out take longest and tell least, so they go last.
	slices.SortFunc(queue, func(a, b waiting) int {
		return cmp.Or(cmp.Compare(a.blocked, b.blocked), a.due.Compare(b.due), cmp.Compare(a.target.Address, b.target.Address))
	})
	for _, p := range queue {
		inFlight := t.inFlightOf(p.target)
		if *inFlight >= maxInFlight {
			continue
		}
		*inFlight++
		attempt := Attempt{Target: p.target, Began: now}
		if p.patientBegan.IsZero() {
			p.patientBegan = now
			next = evidence.Earliest(next, p.probe.due(t.clocks))
		} else {
			p.quickBegan, attempt.Limit = now, quickLimit
		}
		attempts = append(attempts, attempt)
	}
	return attempts, next
}

func (t *Tracker) inFlightOf(target evidence.ProbeTarget) *int {
	if target.IsReview() {
		return &t.reviewsInFlight
	}
	return &t.handshakesInFlight
}

// ProbeEnded takes the result of an attempt.
func (t *Tracker) ProbeEnded(attempt Attempt, result evidence.ProbeResult, now time.Time) {
	*t.inFlightOf(attempt.Target)--
	p := t.probes[attempt.Target]
	switch {
	case p == nil:
		return
	case attempt.Limit == 0 && attempt.Began.Equal(p.patientBegan):
		p.patientBegan = time.Time{}
	case attempt.Limit > 0 && attempt.Began.Equal(p.quickBegan):
		p.quickBegan, p.quickEnded = time.Time{}, now
		if now.Sub(attempt.Began) >= attempt.Limit && result.Outcome != evidence.ProbePassed {
			return // A slow handler has its whole timeout.
		}
		if !p.patientBegan.IsZero() {
			// The attempt that it overtook has hung, or is only slow. That is no fault, and no pass.
			p.interrupt()
			p.patientBegan = time.Time{}
		}
	default:
		return // It was overtaken, or belongs to an earlier probe of the same target.
	}
	if !attempt.Began.Before(p.lastBegan) {
		p.record(t.clocks.validate(result, now), attempt.Began, now)
	}
}

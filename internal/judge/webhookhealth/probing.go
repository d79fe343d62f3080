package webhookhealth

import (
	"cmp"
	"slices"
	"time"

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

// assignProbes gives each webhook the probes that it needs, and drops all others.
func (t *Tracker) assignProbes(now time.Time) {
	probes := make(map[evidence.ProbeTarget]*probe, len(t.probes))
	get := func(target evidence.ProbeTarget, handshake *probe) *probe {
		p := cmp.Or(probes[target], t.probes[target], &probe{target: target, result: result{changedAt: now}, schedule: schedule{requestedAt: now}})
		p.handshake, probes[target] = handshake, p
		return p
	}
	both := func(w *tracked, address string) (handshake, review *probe) {
		target := evidence.ProbeTarget{Address: address, ServerName: w.ServerName, CABundle: w.CABundle}
		handshake = get(target, nil)
		if target.Review = w.Review; w.reviewing {
			review = get(target, handshake)
		}
		return handshake, review
	}
	for _, w := range t.webhooks {
		w.handshakes, w.reviews = probeSet{}, probeSet{}
		if w.whyNotProbed(t.options) != "" {
			continue
		}
		if w.Backend.Address != "" && !t.options.Forwarded {
			w.handshakes.clusterIP, w.reviews.clusterIP = both(w, w.Backend.Address)
		}
		if !t.options.EndpointProbes {
			continue
		}
		for _, address := range w.Backend.Endpoints {
			handshake, review := both(w, address)
			w.handshakes.endpoints = append(w.handshakes.endpoints, handshake)
			if review != nil {
				w.reviews.endpoints = append(w.reviews.endpoints, review)
			}
		}
	}
	t.probes, t.reassign = probes, false
}

// StartProbes returns the attempts to begin now, and when to call it again. Each must be answered with ProbeEnded.
func (t *Tracker) StartProbes(now time.Time) (attempts []Attempt, next time.Time) {
	var queue []*probe
	for _, p := range t.probes {
		switch due := p.due(t.clocks); {
		case due.After(now):
			next = evidence.Earliest(next, due)
		case !due.IsZero():
			queue = append(queue, p)
		}
	}
	// Probes that are kept out take longest and tell least, so they go last.
	slices.SortFunc(queue, func(a, b *probe) int {
		return cmp.Or(cmp.Compare(a.blocked, b.blocked), a.lastBegan.Compare(b.lastBegan), cmp.Compare(a.target.Address, b.target.Address))
	})
	for _, p := range queue {
		inFlight := t.inFlightOf(p.target)
		if *inFlight >= maxInFlight {
			continue
		}
		*inFlight++
		attempt := Attempt{Target: p.target, Began: now}
		if p.fullBegan.IsZero() {
			p.fullBegan = now
			next = evidence.Earliest(next, p.due(t.clocks))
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
	case attempt.Limit == 0 && attempt.Began.Equal(p.fullBegan):
		p.fullBegan = time.Time{}
	case attempt.Limit > 0 && attempt.Began.Equal(p.quickBegan):
		p.quickBegan, p.quickEnded = time.Time{}, now
		if now.Sub(attempt.Began) >= attempt.Limit && result.Outcome != evidence.ProbePassed {
			return // A slow handler has its whole timeout.
		}
		if !p.fullBegan.IsZero() {
			// The attempt that it overtook has hung, or is only slow. That is no fault, and no pass.
			p.interrupt()
			p.fullBegan = time.Time{}
		}
	default:
		return // It was overtaken, or belongs to an earlier probe of the same target.
	}
	if !attempt.Began.Before(p.lastBegan) {
		p.record(t.clocks.validate(result, now), attempt.Began, now)
	}
}

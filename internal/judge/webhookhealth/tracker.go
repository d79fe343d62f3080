// Package webhookhealth decides whether a webhook would answer a call now. It is pure: it has no lock, no I/O and no
// clock of its own, and all its times are on the operator's clock.
//
// A Tracker takes in what the sources saw, says which probes to send, and gives an Observation of each webhook. Judge
// turns an observation into a Verdict, by an ordered list of rules and under one report's Policy.
package webhookhealth

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Options says which probes may be sent. The others need Probes.
type Options struct {
	Probes, EndpointProbes, Reviews bool
	// Forwarded is true if probes go through pods/portforward, which reaches endpoints and no ClusterIP.
	Forwarded bool
}

// ControlPlane is what is known of the apiservers.
type ControlPlane struct {
	// Servers are those that run. The failures of any other can no longer be cleared by its own success.
	Servers []Server
	Routing evidence.Routing
	// SharesNetwork is true if an apiserver dials ClusterIPs from the same network as the operator.
	SharesNetwork bool
	// OperatorAhead says, for each apiserver, how far the operator's clock is ahead of its own.
	OperatorAhead []time.Duration
}

// Tracker holds the evidence on all registered webhooks. It is not safe for concurrent use.
type Tracker struct {
	options Options
	plane   ControlPlane
	clocks  clockRange
	// listedAt is when the webhooks were first listed.
	listedAt time.Time
	webhooks map[evidence.WebhookKey]*tracked
	byName   map[string][]*tracked
	// removedAt remembers the names that were registered until lately.
	removedAt map[string]time.Time

	probes                              map[evidence.ProbeTarget]*probe
	handshakesInFlight, reviewsInFlight int
	// reassign is true if some webhook needs other probes than it has.
	reassign bool
	wants    map[string]Wants

	// unowned are failures of webhooks that are not known to be registered, the oldest first.
	unowned []loggedFailure
	// loggedAt is when each apiserver last logged a failed call to each name, a cancelled one too.
	loggedAt map[string]map[string]time.Time
	echoes   echoes
	gapEnds  []GapEnd

	// remembered has the faults and failures of webhooks that are not registered, or not listed yet.
	remembered []Memory
	// earlySamples came before the first list, and are counted with it.
	earlySamples []*evidence.Sample
	revision     uint64
}

// tracked is one registered webhook.
type tracked struct {
	*evidence.Webhook
	Findings
	// failures are in the order of At, the newest first.
	failures []Failure
	// succeededOn has, for each apiserver process, a time after which it counted a success.
	succeededOn    map[string]time.Time
	bundleObstacle v1alpha1.WebhookReason
	// lastFault is the obstacle or failed handshake that ended at faultEndedAt. faultBeganAt is zero for one that was
	// there when the operator started.
	lastFault                  v1alpha1.WebhookReason
	faultBeganAt, faultEndedAt time.Time
	// fingerprint covers its Service, its CA and known, and replacedAt is when it was last seen to change.
	known       Endpoints
	fingerprint string
	replacedAt  time.Time
	// seenAt is when this registration was first seen. changedAt is when it or its endpoints last changed, and
	// configuredAt is when it did itself.
	seenAt, changedAt, configuredAt time.Time

	handshakes, reviews probeSet
	want                Want
	reviewing           bool
}

// NewTracker returns a tracker that knows no webhook.
func NewTracker(options Options) *Tracker {
	return &Tracker{
		options: options, removedAt: map[string]time.Time{}, wants: map[string]Wants{}, loggedAt: map[string]map[string]time.Time{},
	}
}

// SetControlPlane replaces what is known of the apiservers.
func (t *Tracker) SetControlPlane(plane ControlPlane) {
	t.plane, t.clocks = plane, clockRange{}
	for _, ahead := range plane.OperatorAhead {
		t.clocks = clockRange{min(t.clocks.least, ahead), max(t.clocks.most, ahead)}
	}
}

// SetWebhooks replaces the registered webhooks.
func (t *Tracker) SetWebhooks(webhooks []evidence.Webhook, now time.Time) {
	t.listedAt = cmp.Or(t.listedAt, now)
	gone, earlySamples := t.webhooks, t.earlySamples
	t.earlySamples = nil
	t.webhooks, t.byName = make(map[evidence.WebhookKey]*tracked, len(webhooks)), make(map[string][]*tracked, len(webhooks))
	var added []*tracked
	newEndpoints := map[*tracked]bool{}
	for _, webhook := range webhooks {
		w := gone[webhook.WebhookKey]
		if w != nil && w.UID == webhook.UID && w.Service == webhook.Service {
			delete(gone, webhook.WebhookKey)
		} else {
			w = &tracked{Webhook: &evidence.Webhook{}, seenAt: now, succeededOn: map[string]time.Time{}}
			added = append(added, w)
		}
		if !reflect.DeepEqual(w.Webhook, &webhook) {
			t.reassign = true
			newEndpoints[w] = w.update(new(webhook), now)
		}
		t.webhooks[w.WebhookKey], t.byName[w.Name] = w, append(t.byName[w.Name], w)
	}
	for _, w := range gone {
		t.reassign = true
		t.remove(w, now)
	}
	if !t.reassign {
		return
	}
	t.assignProbes(now)
	for w, endpoints := range newEndpoints {
		w.eachProbe(func(p *probe) {
			if endpoints {
				p.serverReplaced(now)
			} else if w.changedAt.Equal(now) && !p.target.IsReview() { // A review's target has all that matters to it.
				p.reconfigured(now)
			}
		})
	}
	for _, w := range added {
		t.recall(w, now)
	}
	t.adoptUnowned(now)
	for _, sample := range earlySamples {
		t.Counted(sample, now)
	}
}

// update takes a new version of the webhook, and reports whether its endpoints have changed.
func (w *tracked) update(webhook *evidence.Webhook, now time.Time) (newEndpoints bool) {
	reconfigured := !reflect.DeepEqual(w.Registration, webhook.Registration)
	newEndpoints = !reflect.DeepEqual(w.Backend, webhook.Backend)
	if w.Revision != webhook.Revision {
		// It may look as before, if a change was undone between two steps.
		w.DisturbedAt = now
	}
	w.Webhook, w.bundleObstacle = webhook, bundleObstacle(webhook)
	if before := w.fingerprint; w.takeFingerprint() != before && before != "" {
		w.replacedAt = now
	}
	if reconfigured {
		w.configuredAt = now
		// What probes found of the old configuration does not keep a gate open. A fault stays, to be seen to end.
		for _, check := range []*Check{&w.Handshake, &w.Answer} {
			if check.State != CheckFailed {
				*check = Check{}
			}
		}
	}
	if reconfigured || newEndpoints {
		w.changedAt, w.DisturbedAt, w.SucceededAt = now, now, time.Time{}
	}
	return newEndpoints
}

func (w *tracked) eachProbe(visit func(*probe)) {
	for _, set := range []probeSet{w.handshakes, w.reviews} {
		for p := range set.all() {
			visit(p)
		}
	}
}

// Step brings all findings up to date, and returns when to do so again even if nothing happens.
func (t *Tracker) Step(now time.Time) (next time.Time) {
	t.applyWants(now)
	// A webhook that an aggregated API serves takes on the findings of its APIService.
	for _, apiServices := range []bool{true, false} {
		for _, w := range t.webhooks {
			if (w.Kind == v1alpha1.KindAPIService) == apiServices {
				next = evidence.Earliest(next, t.examine(w, now))
			}
		}
	}
	for _, w := range t.webhooks {
		next = evidence.Earliest(next, t.advanceFailures(w, now))
	}
	t.applyWants(now) // A failure in another state may need reviews, or no more of them.
	for _, p := range t.probes {
		for _, deadline := range []time.Time{p.overdueAt, p.blockedAt()} {
			if deadline.After(now) {
				next = evidence.Earliest(next, deadline)
			}
		}
	}
	return next
}

// Observations returns one for each webhook, in the order of their names.
func (t *Tracker) Observations() []Observation {
	all := make([]Observation, 0, len(t.webhooks))
	for _, w := range slices.SortedFunc(maps.Values(t.webhooks), compareTracked) {
		failures := slices.DeleteFunc(slices.Clone(w.failures), func(f Failure) bool { return t.belongsToNamesake(w, &f) })
		all = append(all, Observation{Webhook: w.Webhook, Findings: w.Findings, Failures: failures})
	}
	return all
}

func compareTracked(a, b *tracked) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Configuration, b.Configuration), cmp.Compare(a.Kind, b.Kind))
}

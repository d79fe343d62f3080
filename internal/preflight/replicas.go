package preflight

import (
	"context"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/source/probe"
)

// A caller cannot choose which of a webhook's replicas gets a call, and the apiserver keeps using the connections that
// it has. A burst of calls that overlap makes it open new ones, and so finds a replica whose handler fails. It often
// misses one that takes no connection, since a good connection comes free first. And a call that times out closes its
// connection, so a later burst can miss one that hangs. Only probes from here find those.
const maxBurst = 2 * maxParallelRequests

func (g *guard) replicated() bool { return len(g.Backend.Endpoints) > 1 }

// burstFor repeats a trial for each webhook that has several endpoints.
func burstFor(guards []*guard, trials []trial) []trial {
	var chosen, burst []trial
	for _, g := range guards {
		calls := func(t trial) bool { return t.mayHaveCalled(g) }
		at := slices.IndexFunc(trials, calls)
		if g.replicated() && at >= 0 && !slices.ContainsFunc(chosen, calls) {
			chosen = append(chosen, trials[at])
			burst = append(burst, slices.Repeat(trials[at:at+1], burstSize(trials[at]))...)
		}
	}
	return burst
}

// burstSize is small enough that no webhook on the way times out, even if it answers one call at a time.
func burstSize(t trial) int {
	size := maxBurst
	for _, g := range t.route.reaches {
		size = min(size, int(g.Timeout/max(t.took, time.Millisecond)/2))
	}
	return size
}

// probeReplicas checks each endpoint of the webhooks that have several, or notes that it may not.
func (v *visit) probeReplicas(ctx context.Context, guards []*guard, trials []trial) (Outcome, error) {
	var outcome Outcome
	for _, g := range guards {
		if !g.replicated() {
			continue
		}
		if !v.ProbeEndpoints {
			outcome.note(fmt.Sprintf("The %s has %d replicas, and dry runs can miss one that hangs or takes no connection. "+
				"Where pod addresses can be reached, --probe-webhooks checks each.", g.subject(), len(g.Backend.Endpoints)))
			continue
		}
		results, err := v.probeEndpoints(ctx, g, g.reviewLike(trials))
		if err != nil {
			return Outcome{}, err
		}
		outcome.add(results.judge(g))
	}
	return outcome, nil
}

// reviewLike returns a review for the kind of object that a trial has sent to the webhook. It is zero if there is none,
// or if the webhook cannot take a dry run.
func (g *guard) reviewLike(trials []trial) evidence.Review {
	review := g.Review
	if review.APIVersion == "" || review.Conversion {
		return review
	}
	at := slices.IndexFunc(trials, func(t trial) bool { return t.mayHaveCalled(g) })
	if at < 0 {
		return evidence.Review{}
	}
	sent := &trials[at].write.request
	review.Kind, review.Resource, review.Namespaced = sent.Kind, sent.Resource.Resource, sent.Namespace != ""
	review.Operation = admissionv1.OperationType(sent.Operation)
	return review
}

// probeResults are in the order of a webhook's endpoints. There are reviews only if every handshake has passed.
type probeResults struct{ handshakes, reviews []evidence.ProbeResult }

func (v *visit) probeEndpoints(ctx context.Context, g *guard, review evidence.Review) (probeResults, error) {
	ticker := time.NewTicker(patience)
	defer ticker.Stop()
	onSlow := func() {
		b := g.failing(v1alpha1.WebhookReason(v1alpha1.CauseTimeout))
		b.Problem = "no answer yet from every replica"
		v.report(Outcome{Blockers: []Blocker{b}})
	}
	return hedge(ctx, ticker.C, onSlow, never, func(ctx context.Context) (results probeResults, err error) {
		results.handshakes, err = g.probeEach(ctx, evidence.Review{})
		if err == nil && review.APIVersion != "" && countPassed(results.handshakes) == len(results.handshakes) {
			results.reviews, err = g.probeEach(ctx, review)
		}
		return results, err
	})
}

func (g *guard) probeEach(ctx context.Context, review evidence.Review) ([]evidence.ProbeResult, error) {
	results := make([]evidence.ProbeResult, len(g.Backend.Endpoints))
	return results, each(ctx, g.Backend.Endpoints, func(ctx context.Context, i int, address string) error {
		results[i] = probe.Do(ctx, evidence.ProbeTarget{Address: address, ServerName: g.ServerName, CABundle: g.CABundle, Review: review})
		return nil
	})
}

func countPassed(results []evidence.ProbeResult) (n int) {
	for _, result := range results {
		if result.Outcome == evidence.ProbePassed {
			n++
		}
	}
	return n
}

// judge blocks on a failed review only if another replica has answered. The webhook has answered a dry run, so if
// no replica answers, its handler cannot take a made-up object.
func (p probeResults) judge(g *guard) Outcome {
	var outcome Outcome
	results := p.handshakes
	if countPassed(p.reviews) > 0 {
		results = p.reviews
	} else if len(p.reviews) > 0 {
		outcome.note(fmt.Sprintf("No replica of the %s answered a review of a made-up object, so only TLS was checked on each.", g.subject()))
	}
	for i, result := range results {
		b := g.failing(v1alpha1.WebhookReason(result.Cause))
		b.Problem += " at its endpoint " + g.Backend.Endpoints[i]
		switch result.Outcome {
		case evidence.ProbeFailed:
			outcome.block(b)
		case evidence.ProbeDropped, evidence.ProbeRejected:
			b.Outlook, b.Problem = Unverifiable, "its endpoint "+g.Backend.Endpoints[i]+" cannot be reached from here"
			b.Advice = "Run this where pod addresses can be reached, or leave out --probe-webhooks."
			outcome.block(b)
		}
	}
	return outcome
}

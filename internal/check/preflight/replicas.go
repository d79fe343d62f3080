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
		review, probes := g.reviewLike(trials), make([]replicaProbe, len(g.Backend.Endpoints))
		err := each(ctx, g.Backend.Endpoints, func(ctx context.Context, i int, address string) (err error) {
			probes[i], err = v.probeReplica(ctx, g, address, review)
			return err
		})
		if err != nil {
			return Outcome{}, err
		}
		outcome.add(judgeReplicas(g, probes))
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

// replicaProbe is the result of a replica's review, or of its handshake if it got no review.
type replicaProbe struct {
	evidence.ProbeResult
	address  string
	reviewed bool
}

func (v *visit) probeReplica(ctx context.Context, g *guard, address string, review evidence.Review) (replicaProbe, error) {
	target := evidence.ProbeTarget{Address: address, ServerName: g.ServerName, CABundle: g.CABundle}
	handshake := probe.Do(ctx, target)
	target.Review = review
	if handshake.Outcome != evidence.ProbePassed || !target.IsReview() {
		return replicaProbe{ProbeResult: handshake, address: address}, nil
	}
	whileSlow := g.failing(v1alpha1.CauseTimeout)
	whileSlow.Problem = "no answer yet at its endpoint " + address
	return awaitOne(ctx, v, whileSlow, never, func(ctx context.Context) (replicaProbe, error) {
		return replicaProbe{ProbeResult: probe.Do(ctx, target), address: address, reviewed: true}, nil
	})
}

// judgeReplicas is for a webhook that has answered a dry run.
func judgeReplicas(g *guard, probes []replicaProbe) Outcome {
	var outcome Outcome
	excused := madeUpObjectFailure(probes)
	for _, p := range probes {
		b := g.failing(p.Cause)
		switch {
		case p.Outcome == evidence.ProbePassed && p.reviewed:
		case p.Outcome == evidence.ProbeDropped, p.Outcome == evidence.ProbeRejected:
			b.Outlook, b.Problem = Unverifiable, "its endpoint "+p.address+" cannot be reached from here"
			b.Advice = "Run this where pod addresses can be reached, or leave out --probe-webhooks."
			outcome.block(b)
		case p.Outcome == evidence.ProbeFailed && (!p.reviewed || p.Cause != excused):
			b.Problem += " at its endpoint " + p.address
			outcome.block(b)
		default:
			outcome.note(fmt.Sprintf("The %s cannot be checked with a review, so dry runs can miss a replica that hangs.", g.subject()))
		}
	}
	return outcome
}

// madeUpObjectFailure returns how a handler fails that cannot process a review's object, or "" if some replica can.
// Where replicas fail in different ways, it is the way that is least like a fault of one replica.
func madeUpObjectFailure(probes []replicaProbe) v1alpha1.WebhookReason {
	if slices.ContainsFunc(probes, func(p replicaProbe) bool { return p.reviewed && p.Outcome == evidence.ProbePassed }) {
		return ""
	}
	for _, cause := range []v1alpha1.WebhookReason{v1alpha1.CauseBadResponse, v1alpha1.CauseConnectionClosed, v1alpha1.CauseTimeout} {
		if slices.ContainsFunc(probes, func(p replicaProbe) bool { return p.reviewed && p.Cause == cause }) {
			return cause
		}
	}
	return ""
}

package preflight

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/source/probe"
)

// tunnelTimeout is for a forwarded port to open.
const tunnelTimeout = 10 * time.Second

// replicated reports whether a dry run can miss a replica. A caller cannot choose which one gets a call, and the
// apiserver may keep using the connections that it has, even to a pod that is no longer ready. It picks an endpoint for
// each call only from 1.37, and only with aggregator routing.
func (g *guard) replicated() bool { return g.pods.count > 1 && !g.Backend.ExternalName }

// checkReplicas probes each ready endpoint of some webhooks. One that no trial has called gets only handshakes.
func (v *visit) checkReplicas(ctx context.Context, guards []*guard, trials []trial) (Outcome, error) {
	outcomes := make([]Outcome, len(guards))
	err := each(ctx, guards, func(ctx context.Context, i int, g *guard) (err error) {
		review := g.reviewLike(trials)
		outcomes[i], err = v.replicas.get(fmt.Sprint(g.WebhookKey, g.revision, g.Backend.Endpoints, review), func() (Outcome, error) {
			probes, err := v.probeReplicas(ctx, g, review)
			return judgeReplicas(g, probes), err
		})
		return err
	})
	var all Outcome
	for _, outcome := range outcomes {
		all.add(outcome)
	}
	return all, err
}

// probeReplicas sends few reviews, since a policy engine may write Events for each. It sends none unless every
// handshake passes, and while a replica keeps failing its review, it leaves the others alone.
func (v *visit) probeReplicas(ctx context.Context, g *guard, review evidence.Review) ([]replicaProbe, error) {
	handshakes, err := v.probeAll(ctx, g, g.Backend.Endpoints, evidence.Review{})
	if err != nil || review == (evidence.Review{}) || slices.ContainsFunc(handshakes, replicaProbe.fellShort) {
		return handshakes, err
	}
	for _, address := range g.Backend.Endpoints {
		cause, wasFaulty := v.faulty.LoadAndDelete(g.probeTarget(address, review))
		if !wasFaulty {
			continue
		}
		again, err := v.probeAll(ctx, g, []string{address}, review)
		if err != nil {
			return nil, err
		}
		if again[0].Outcome == evidence.ProbeFailed && again[0].Cause == cause {
			v.faulty.Store(g.probeTarget(address, review), cause)
			return again, nil
		}
	}
	reviews, err := v.probeAll(ctx, g, g.Backend.Endpoints, review)
	for _, p := range assignBlame(reviews) {
		if p.Outcome == evidence.ProbeFailed && p.blame == blameReplica {
			v.faulty.Store(g.probeTarget(p.address, review), p.Cause)
		}
	}
	return reviews, err
}

func (g *guard) probeTarget(address string, review evidence.Review) evidence.ProbeTarget {
	return evidence.ProbeTarget{Address: address, ServerName: g.ServerName, CABundle: g.CABundle, Review: review}
}

// reviewLike returns a review for the kind of object that a trial has sent to the webhook. It is zero if there is none,
// or if the webhook cannot take a dry run.
func (g *guard) reviewLike(trials []trial) evidence.Review {
	review := g.Review
	if review.APIVersion == "" || review.Conversion {
		return review
	}
	trials = slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return !slices.Contains(t.route.reaches, g) })
	if len(trials) == 0 {
		return evidence.Review{}
	}
	// A made-up object of a built-in kind is the likelier to be valid.
	at := slices.IndexFunc(trials, func(t trial) bool { return scheme.Scheme.Recognizes(t.write.request.Kind) })
	sent := &trials[max(at, 0)].write.request
	review.Kind, review.Resource, review.Namespaced = sent.Kind, sent.Resource.Resource, sent.Namespace != ""
	review.Operation = admissionv1.OperationType(sent.Operation)
	if at < 0 {
		// The manifest is the one valid object of a custom kind that is at hand, and the dry run has shown it to the webhook.
		fields := maps.Clone(sent.Object.Object)
		delete(fields, "metadata")
		encoded, _ := json.Marshal(fields) // It was decoded from JSON.
		review.Fields = string(encoded)
	}
	return review
}

// replicaProbe is the result of a replica's review or handshake.
type replicaProbe struct {
	evidence.ProbeResult
	address             string
	reviewed, forwarded bool
	blame               blame
	// unreached is why no port could be forwarded.
	unreached error
}

// blame says what a failed probe is put down to.
type blame int

const (
	blameReplica blame = iota
	// blameObject means that the handler cannot take the review's made-up object.
	blameObject
	// blameUnknown means that it could be either.
	blameUnknown
)

// fellShort is false for a server that wants a client certificate, since it has shown its own.
func (p replicaProbe) fellShort() bool {
	return p.Outcome != evidence.ProbePassed && p.Outcome != evidence.ProbeNeedsClientCertificate
}

func (v *visit) probeAll(ctx context.Context, g *guard, addresses []string, review evidence.Review) ([]replicaProbe, error) {
	probes := make([]replicaProbe, len(addresses))
	return probes, each(ctx, addresses, func(ctx context.Context, i int, address string) (err error) {
		whileSlow := g.failing(v1alpha1.CauseTimeout)
		whileSlow.Problem = "no answer yet at its endpoint " + address
		probes[i], err = awaitOne(ctx, v, whileSlow, never, func(ctx context.Context) (replicaProbe, error) {
			return v.probe(ctx, g.probeTarget(address, review)), nil
		})
		return err
	})
}

func (v *visit) probe(ctx context.Context, target evidence.ProbeTarget) replicaProbe {
	p := replicaProbe{address: target.Address, reviewed: target.IsReview(), forwarded: !v.ProbeEndpoints}
	if !p.forwarded {
		p.ProbeResult = probe.Do(ctx, target)
		return p
	}
	// The port is opened first, so that the way to a distant cluster does not count against the server's time.
	opening, cancel := context.WithTimeout(ctx, tunnelTimeout)
	defer cancel()
	opened, err := v.forwarder.Dial(opening, target)
	if err != nil {
		p.Outcome, p.unreached = evidence.ProbeDropped, err
		return p
	}
	defer opened.Close()
	used := false
	p.ProbeResult = probe.Dialer(func(ctx context.Context, target evidence.ProbeTarget) (net.Conn, error) {
		if used {
			return v.forwarder.Dial(ctx, target)
		}
		used = true
		return opened, nil
	}).Do(ctx, target)
	return p
}

const probeDirectly = "Where pod addresses can be reached, pass --probe-webhooks."

// judgeReplicas is for a webhook that has answered a dry run.
func judgeReplicas(g *guard, probes []replicaProbe) Outcome {
	var outcome Outcome
	noProof := func(problem, advice string) {
		outcome.block(Blocker{Outlook: Unverifiable, Subject: g.subject(), Problem: problem, Advice: advice})
	}
	if listed := len(g.Backend.Endpoints); listed == 0 || g.Backend.HasMoreEndpoints {
		noProof(fmt.Sprintf("only %d of its %d endpoints can be probed", listed, g.pods.count), "")
	}
	noneOnLoopback := !slices.ContainsFunc(probes, func(p replicaProbe) bool {
		return !p.forwarded || p.reviewed || p.Outcome != evidence.ProbeFailed || p.Cause != v1alpha1.CauseConnectionRefused
	})
	for _, p := range probes {
		switch {
		case p.Outcome == evidence.ProbePassed && p.reviewed:
		case p.blame == blameUnknown:
			noProof("no replica answers a review, and a made-up object may not be the only cause: "+describeFailures(probes),
				"Read the log of each pod behind Service "+g.Service+".")
		case !p.fellShort() || p.blame == blameObject:
			// Beside a replica that fell short, no review was tried.
			if p.blame == blameObject || !slices.ContainsFunc(probes, replicaProbe.fellShort) {
				outcome.note(fmt.Sprintf("The %s cannot be checked with a review. Each of its replicas passed a TLS handshake.", g.subject()))
			}
		case p.Outcome != evidence.ProbeFailed && !p.forwarded:
			noProof("its endpoint "+p.address+" cannot be reached from here", "Leave out --probe-webhooks, to go through pods/portforward.")
		case p.Outcome != evidence.ProbeFailed:
			noProof("its replica at "+p.address+" cannot be checked: "+describe(cmp.Or(p.unreached, errPortLost)),
				fmt.Sprintf("That takes create on pods/portforward in namespace %s, and a kubelet that the apiserver can reach. %s", g.pods.Namespace, probeDirectly))
		case noneOnLoopback:
			noProof("no replica listens on its pod's loopback address, where a forwarded port leads", probeDirectly)
		case p.Cause == v1alpha1.CauseUntrustedCertificate && g.CABundle == "":
			noProof("without a caBundle, the certificates of its replicas cannot be verified", g.missingCABundle().Advice)
		default:
			b := g.failing(p.Cause)
			b.Problem += " at its endpoint " + p.address
			outcome.block(b)
		}
	}
	return outcome
}

var errPortLost = errors.New("the forwarded port was lost")

// assignBlame marks the failed reviews, if no replica can process their object, and returns its argument.
func assignBlame(probes []replicaProbe) []replicaProbe {
	if slices.ContainsFunc(probes, func(p replicaProbe) bool { return p.reviewed && p.Outcome == evidence.ProbePassed }) {
		return probes
	}
	// Replicas that run the same code fail on the same object in the same way. A timeout shows nothing of the way.
	found := blameObject
	for _, p := range probes {
		first := probes[0]
		if !p.handlerFailed() || p.Cause == v1alpha1.CauseTimeout || p.Cause != first.Cause || p.HTTPStatus != first.HTTPStatus || p.ReplyCode != first.ReplyCode {
			found = blameUnknown
		}
	}
	for i, p := range probes {
		if p.handlerFailed() {
			probes[i].blame = found
		}
	}
	return probes
}

// handlerFailed reports whether a review failed in a way that its object can cause.
func (p replicaProbe) handlerFailed() bool {
	return p.reviewed && p.Outcome == evidence.ProbeFailed &&
		(p.Cause == v1alpha1.CauseBadResponse || p.Cause == v1alpha1.CauseConnectionClosed || p.Cause == v1alpha1.CauseTimeout)
}

// describeFailures names one address for each way in which the handlers failed.
func describeFailures(probes []replicaProbe) string {
	var failures []string
	seen := map[string]bool{}
	for _, p := range probes {
		way := phrase.Reason(p.Cause)
		switch {
		case p.ReplyCode != 0:
			way = fmt.Sprintf("a reply with code %d", p.ReplyCode)
		case p.HTTPStatus != 0:
			way = fmt.Sprintf("HTTP %d", p.HTTPStatus)
		}
		if p.handlerFailed() && !seen[way] {
			seen[way], failures = true, append(failures, way+" at "+p.address)
		}
	}
	return strings.Join(failures, ", ")
}

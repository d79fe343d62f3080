package webhookhealth

import (
	"iter"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// probeSet is the probes of one kind at the addresses of a webhook.
type probeSet struct {
	// clusterIP is nil for a headless Service.
	clusterIP *probe
	endpoints []*probe
}

func (s probeSet) empty() bool { return s.clusterIP == nil && len(s.endpoints) == 0 }

func (s probeSet) all() iter.Seq[*probe] {
	return func(yield func(*probe) bool) {
		for _, p := range s.endpoints {
			if !yield(p) {
				return
			}
		}
		if s.clusterIP != nil {
			yield(s.clusterIP)
		}
	}
}

func (s probeSet) any(is func(*probe) bool) bool {
	return slices.ContainsFunc(s.endpoints, is) || (s.clusterIP != nil && is(s.clusterIP))
}

// passedSince reports whether every probe that passes has done so in an attempt that began after a time.
func (s probeSet) passedSince(t time.Time) bool {
	return !s.empty() && !s.any(func(p *probe) bool { return p.confirmed && p.effective() == p && p.lastBegan.Before(t) })
}

// effective returns the probe that speaks for an address. A review has no result of its own where handshakes are
// kept out.
func (p *probe) effective() *probe {
	if p.handshake != nil && p.handshake.blocked != "" {
		return p.handshake
	}
	return p
}

// check sums up the probes. sharesNetwork is true if the apiserver dials from the operator's own network.
func (s probeSet) check(sharesNetwork bool, now time.Time) Check {
	// Endpoints come first, so that they give the reason. A ClusterIP fails in the way of whichever it leads to.
	var byState [CheckImpossible][]*probe
	for p := range s.all() {
		state := p.effective().state(now)
		byState[state] = append(byState[state], p.effective())
	}
	anyPasses := len(byState[CheckPassed]) > 0
	if failed := byState[CheckFailed]; len(failed) > 0 {
		check := Check{State: CheckFailed, Reason: failed[0].fault}
		for _, p := range failed {
			check.BrokeAt = evidence.Latest(check.BrokeAt, p.brokeAt)
			check.Mixed = check.Mixed || (p.uneven && p.passesNeeded > 0) || (anyPasses && !p.keptOut())
		}
		return check
	}
	if cause := s.routingFault(sharesNetwork, anyPasses); cause != "" {
		return Check{State: CheckFailed, Reason: cause, BrokeAt: s.clusterIP.effective().troubleSince}
	}
	// A ClusterIP that passes speaks for the endpoints that the operator cannot reach.
	if s.clusterIP != nil && slices.Contains(byState[CheckPassed], s.clusterIP) {
		for _, state := range []CheckState{CheckPending, CheckBlocked} {
			byState[state] = slices.DeleteFunc(byState[state], (*probe).keptOut)
		}
	}
	switch blocked := byState[CheckBlocked]; {
	case len(byState[CheckPending]) > 0, s.empty():
		return Check{}
	case len(blocked) > 0:
		return Check{State: CheckBlocked, Reason: blockedReasons[blocked[0].blocked]}
	}
	return Check{State: CheckPassed}
}

var blockedReasons = map[evidence.ProbeOutcome]v1alpha1.WebhookReason{
	evidence.ProbeDropped:                v1alpha1.WebhookProbeInconclusive,
	evidence.ProbeRejected:               v1alpha1.WebhookProbeRejected,
	evidence.ProbeNeedsClientCertificate: v1alpha1.CauseClientCertificateRequired,
}

// routingFault returns a cause if what keeps the operator from the ClusterIP cannot be a policy against the operator.
// kube-proxy rejects connections to a Service whose endpoints it has yet to learn of.
func (s probeSet) routingFault(sharesNetwork, endpointPasses bool) v1alpha1.WebhookReason {
	if s.clusterIP == nil {
		return ""
	}
	switch blocked := s.clusterIP.effective().blocked; {
	case blocked == evidence.ProbeRejected && (sharesNetwork || endpointPasses):
		return v1alpha1.CauseConnectionRefused
	case blocked == evidence.ProbeDropped && sharesNetwork:
		return v1alpha1.CauseUnreachable
	}
	return ""
}

// passesPerEndpoint is how often a ClusterIP must pass in a row, for each of its endpoints, if some cannot be probed directly.
// That misses one bad endpoint about once in a thousand times.
const passesPerEndpoint = 7

// compareProbes lets each probe learn from the others. endpoints is how many the Service has.
func (s probeSet) compareProbes(endpoints int) {
	anyPasses := s.any(func(p *probe) bool { return p.confirmed })
	hidden := len(s.endpoints) < endpoints || slices.ContainsFunc(s.endpoints, func(p *probe) bool { return p.effective().keptOut() })
	for p := range s.all() {
		p.reachable = p.reachable || anyPasses
	}
	// The ClusterIP must pass often enough to have met each endpoint that is not probed itself.
	if s.clusterIP != nil {
		s.clusterIP.passesNeeded = 0
		if hidden && endpoints > 1 {
			s.clusterIP.passesNeeded = passesPerEndpoint * endpoints
		}
	}
}

// orRechecking returns the new check or, while that has no result, the previous one. A failure is not kept: it may be
// over, and the webhook is not Ready either way.
func (c Check) orRechecking(previous Check) Check {
	if c.State != CheckPending || previous.State == CheckPending || previous.State == CheckFailed {
		return c
	}
	previous.Rechecking = true
	return previous
}

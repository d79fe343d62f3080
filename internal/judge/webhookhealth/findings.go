package webhookhealth

import (
	"cmp"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// whyNotProbed returns the reason for which no handshake is sent, or "".
func (w *tracked) whyNotProbed(options Options) v1alpha1.WebhookReason {
	switch {
	case w.Unused:
		return v1alpha1.WebhookUnused
	case w.IsExternal():
		return v1alpha1.WebhookExternalAddress
	case !options.Probes:
		return v1alpha1.WebhookProbesDisabled
	case w.SkipsTLSVerify, servedByAPIServer(w.Webhook), w.bundleObstacle != "", w.Backend.EndpointsHash == 0, !w.Backend.PortFound,
		w.Backend.Address == "" && !options.EndpointProbes:
		return v1alpha1.WebhookProbeInconclusive
	}
	return ""
}

// whyNotReviewed returns the reason for which no review can ever be sent in this configuration, or "".
func (w *tracked) whyNotReviewed(options Options) v1alpha1.WebhookReason {
	switch {
	case w.IsExternal():
		return v1alpha1.WebhookExternalAddress
	case !options.Probes:
		return v1alpha1.WebhookProbesDisabled
	case !options.Reviews, w.Review == evidence.Review{}, servedByAPIServer(w.Webhook):
		return v1alpha1.WebhookNotReviewable
	}
	return ""
}

// examine updates the findings of a webhook from its objects and probes. It returns a time at which to do so again.
func (t *Tracker) examine(w *tracked, now time.Time) (again time.Time) {
	before := w.Findings
	w.handshakes.compareProbes(len(w.Backend.Endpoints))
	w.reviews.compareProbes(len(w.Backend.Endpoints))
	for review := range w.reviews.all() {
		// A server that has been down may be another process now, whatever the old one answered.
		if downAt := review.handshake.faultSeenAt; review.changedAt.Before(downAt) {
			review.serverReplaced(downAt)
		}
	}

	w.Obstacle = cmp.Or(routeObstacle(w.Webhook, t.plane.Routing), w.bundleObstacle)
	handshake := t.handshakeCheck(w, now)
	if servedByAPIServer(w.Webhook) {
		w.Obstacle, handshake = t.aggregatedCheck(w)
	}
	if settled := w.changedAt.Add(settle); now.Before(settled) && handshake.State != CheckFailed {
		handshake, again = Check{}, settled
	}
	w.Handshake = handshake.orRechecking(before.Handshake)
	if w.Obstacle != "" {
		w.Handshake = handshake
	}
	w.Answer = t.answerCheck(w, handshake, now)
	w.HasAnswered = w.HasAnswered || w.Answer.State == CheckPassed

	if before.fault() != "" && w.fault() == "" {
		w.lastFault, w.faultEndedAt, w.DisturbedAt = before.fault(), now, now
		// Another process may answer now, so earlier results and calls are nothing to fall back on.
		w.Handshake, w.SucceededAt = handshake, time.Time{}
	}
	if before.fault() == "" && w.fault() != "" && now.Sub(t.listedAt) > contradictionDelay {
		w.faultBeganAt = now
	}
	if before.Answer.State == CheckFailed && w.Answer.State != CheckFailed {
		w.DisturbedAt = now
	}
	if before.fault() != w.fault() {
		t.revision++
	}
	return again
}

func (t *Tracker) handshakeCheck(w *tracked, now time.Time) Check {
	check := Check{State: CheckImpossible, Reason: w.whyNotProbed(t.options)}
	if check.Reason == "" {
		check = w.handshakes.check(t.plane.SharesNetwork, now)
	}
	switch {
	case w.Kind == v1alpha1.KindAPIService:
		return apiServiceCheck(w)
	case t.options.Forwarded && check.State != CheckFailed && w.handshakes.any((*probe).keptOut):
		// No route is on its way: the apiserver or a kubelet has said no.
		return Check{State: CheckBlocked, Reason: v1alpha1.WebhookNotForwarded}
	case check.State == CheckPassed && w.Backend.Address == "" && t.plane.Routing != evidence.RoutingByEndpoint:
		// The pods of a headless Service work, but the apiserver may be unable to route to them.
		return Check{State: CheckImpossible, Reason: v1alpha1.WebhookProbeInconclusive}
	case check.State == CheckPassed && w.Backend.HasMoreEndpoints:
		// Probes can still find a fault, but they do not reach every replica.
		return Check{State: CheckBlocked, Reason: v1alpha1.WebhookNotCalled}
	}
	return check
}

// apiServiceCheck takes only faults of the certificate from probes. The apiserver itself tests that an APIService can be
// reached, but does so without verifying its certificate.
func apiServiceCheck(w *tracked) Check {
	for p := range w.handshakes.all() {
		if isCertificateFault(p.fault) {
			return Check{State: CheckFailed, Reason: p.fault, BrokeAt: p.brokeAt}
		}
	}
	underWay := w.handshakes.any(func(p *probe) bool { return p.blocked == "" && p.fault == "" && !p.confirmed })
	if w.Availability != v1alpha1.WebhookAvailable || underWay {
		return Check{}
	}
	return Check{State: CheckPassed}
}

// aggregatedCheck judges a webhook by the APIService that its path names. A handshake would only meet the apiserver.
func (t *Tracker) aggregatedCheck(w *tracked) (v1alpha1.WebhookReason, Check) {
	for _, api := range t.byName[apiServiceOf(w.Path)] {
		if api.Kind == v1alpha1.KindAPIService {
			return api.Obstacle, api.Handshake
		}
	}
	return v1alpha1.WebhookUnavailable, Check{State: CheckImpossible, Reason: v1alpha1.WebhookProbeInconclusive}
}

// answerCheck has a result only where the handshake has one.
func (t *Tracker) answerCheck(w *tracked, handshake Check, now time.Time) Check {
	if reason := w.whyNotReviewed(t.options); reason != "" {
		return Check{State: CheckImpossible, Reason: reason}
	}
	check := w.reviews.check(false, now)
	switch {
	case handshake.State == CheckFailed, handshake.State == CheckImpossible:
		return Check{State: CheckImpossible, Reason: handshake.Reason}
	case check.State == CheckFailed:
		return check
	case handshake.State == CheckBlocked:
		return handshake
	case !w.reviewing, w.Answer.State == CheckImpossible:
		return check
	}
	return check.orRechecking(w.Answer)
}

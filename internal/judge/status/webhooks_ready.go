package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

func (e *evaluation) webhooksReady() verdict {
	byState := map[v1alpha1.WebhookState][]*webhook{}
	for _, w := range e.webhooks {
		if w.judged {
			byState[w.State] = append(byState[w.State], w)
		}
	}
	switch down := byState[v1alpha1.WebhookNotReady]; {
	case len(down) > 0 && down[0].failing():
		return conditionFalse(v1alpha1.ReasonWebhookFailing, "%s", e.blame(down, "is failing"))
	case len(down) > 0:
		return conditionFalse(v1alpha1.ReasonWebhookNotReady, "%s", e.blame(down, "would fail"))
	case e.Cluster == nil:
		return e.webhooksInSavedLogs()
	}
	if v, lacks := e.lacking(v1alpha1.ConditionWebhooksReady); lacks {
		return v
	}

	pending, unverified, missing := byState[v1alpha1.WebhookPending], byState[v1alpha1.WebhookUnverified], e.missingWebhooks()
	holding := slices.DeleteFunc(slices.Clone(unverified), func(w *webhook) bool { return !w.health.Holds })
	rollout, rollsOut := e.rolloutBehindWebhooks()
	ready := phrase.Count(len(byState[v1alpha1.WebhookReady]), "webhook")
	switch {
	case len(missing) > 0:
		return conditionFalse(v1alpha1.ReasonWebhookMissing,
			"No webhook is registered for %s. %s", listOf(missing), suggestion(missing, e.webhookNames(), "status.webhooks"))
	case rollsOut:
		return rollout
	case len(holding) > 0 && e.rearmed && e.Unconfirmed:
		// A call counts only from the first scrape after the arming, so it is too early to ask for one.
		return conditionUnknown(v1alpha1.ReasonProbing, "Checking %s.", listOf(names(holding)))
	case len(holding) > 0:
		return conditionFalse(v1alpha1.ReasonWebhookUnverified, "%s", e.blame(holding, "is not verified"))
	case len(pending) > 0:
		return conditionUnknown(v1alpha1.ReasonProbing, "Checking %s.", listOf(names(pending)))
	case len(unverified) > 0:
		return conditionTrue(v1alpha1.ReasonWebhooksReady, "%s ready. These are not failing, but could not be verified: %s.", ready, listOf(names(unverified)))
	}
	return conditionTrue(v1alpha1.ReasonWebhooksReady, "%s judged, none failing.", ready)
}

// webhooksInSavedLogs is the condition when no judged gap is open.
func (e *evaluation) webhooksInSavedLogs() verdict {
	spec := e.Spec.Webhooks
	switch missing := e.missingWebhooks(); {
	case len(missing) > 0:
		return conditionUnknown(v1alpha1.ReasonNotInEvidence,
			"Saved logs show failures only, and nothing in them proves that %s works. Run analyze on the cluster.", listOf(missing))
	case len(e.History.Processes) == 0:
		return conditionUnknown(v1alpha1.ReasonNotInEvidence, "Only kube-apiserver's log shows webhook calls. Add it.")
	case e.onlyAudit() && !slices.ContainsFunc(e.History.Audits, showsFailedCalls):
		return conditionUnknown(v1alpha1.ReasonNotInEvidence,
			"An audit log shows failed calls only if it has the outcome of writes, from Kubernetes 1.24. Add kube-apiserver's log.")
	case len(spec.Expected) == 0 && (spec.Unverified == v1alpha1.UnverifiedBlock || spec.Verify != v1alpha1.VerifyHandshake):
		return conditionUnknown(v1alpha1.ReasonNotInEvidence,
			"The spec asks for proof of every webhook, and saved logs cannot give it. Run analyze on the cluster.")
	}
	if open := e.unjudgedOpenGaps(); len(open) > 0 {
		return conditionTrue(v1alpha1.ReasonOpenGapNotJudged,
			"Still failing when the log ended, but not judged: %s. An APIService counts only if webhooks.expected names it.", listOf(open))
	}
	return conditionTrue(v1alpha1.ReasonNoOpenGaps, "No webhook was failing when the log ended. Webhooks that were never called do not appear in logs.")
}

func (e *evaluation) unjudgedOpenGaps() []string {
	var open []string
	for _, g := range e.gaps {
		if g.state != v1alpha1.GapOpen {
			continue
		}
		if name := nounOf(g.asWebhook().Kind) + " " + g.Webhook; !slices.Contains(open, name) {
			open = append(open, name)
		}
	}
	return open
}

func nounOf(kind v1alpha1.WebhookKind) string {
	switch kind {
	case v1alpha1.KindConversion:
		return "the conversion webhook of"
	case v1alpha1.KindAPIService:
		return "APIService"
	}
	return "webhook"
}

func names(webhooks []*webhook) []string {
	list := make([]string, len(webhooks))
	for i, w := range webhooks {
		list[i] = w.Name
	}
	return slices.Compact(list)
}

// blame names the first webhook with its cause and the next step, and then the others.
func (e *evaluation) blame(webhooks []*webhook, trouble string) string {
	w := webhooks[0]
	noun := nounOf(w.Kind)
	noun = strings.ToUpper(noun[:1]) + noun[1:]
	if w.FailurePolicy == v1alpha1.PolicyIgnore && w.State == v1alpha1.WebhookNotReady {
		trouble += " open"
	}
	name := w.Name
	if w.registered() && slices.ContainsFunc(e.webhooks, func(o *webhook) bool { return o.Name == w.Name && o.Configuration != w.Configuration }) {
		name += " in " + w.Configuration
	}
	message := fmt.Sprintf("%s %s %s (%s). %s", noun, name, trouble, w.Reason, phrase.WebhookRemedy(&w.Webhook))
	if others := names(webhooks)[1:]; len(others) > 0 {
		message += " Also: " + listOf(others) + "."
	}
	return message
}

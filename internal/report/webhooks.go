package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/component"
)

// webhook is a webhook with all the evidence on it.
type webhook struct {
	v1alpha1.Webhook
	// failing is true if the apiserver's own calls fail, and not only our probe.
	failing bool
	// registered is false for one that is known only from a gap.
	registered bool
}

// judgeWebhooks lets failed calls outrank probes: a handshake says nothing of a webhook that answers 404.
func (e *evaluation) judgeWebhooks() []webhook {
	var all []webhook
	for _, live := range e.registered() {
		w := webhook{Webhook: live.Webhook, registered: true}
		if c := live.Counted; c != nil && !e.loggedSince(live.Name, c.From) {
			if e.before(c.To.Add(e.Spec.Webhooks.QuietPeriod.Duration)) || (c.Echo && live.Echoing) {
				w.fail(v1alpha1.WebhookCallsFailing)
			} else {
				w.doubtHandshake()
			}
		}
		all = append(all, w)
	}
	for _, g := range e.gaps {
		if g.state == v1alpha1.GapQuiet && !g.Superseded && !g.Last.ShowsInHandshake() && g.Last.Cause != v1alpha1.CauseCanceled {
			for _, i := range g.owners {
				all[i].doubtHandshake()
			}
		}
		if g.state != v1alpha1.GapOpen {
			continue
		}
		cause := v1alpha1.WebhookReason(g.Last.Cause)
		// Where one name is registered twice, a probe that finds one of them down says whose calls failed.
		down := e.stillDown(g)
		for _, i := range g.owners {
			if !down || all[i].State == v1alpha1.WebhookNotReady {
				all[i].fail(cause)
			}
		}
		if len(g.owners) == 0 {
			w := webhook{Webhook: g.asWebhook()}
			w.fail(cause)
			all = append(all, w)
		}
	}
	rank := []v1alpha1.WebhookState{v1alpha1.WebhookNotReady, v1alpha1.WebhookPending, v1alpha1.WebhookUnverified, v1alpha1.WebhookReady}
	slices.SortFunc(all, func(a, b webhook) int {
		return cmp.Or(slices.Index(rank, a.State)-slices.Index(rank, b.State), firstIf(a.failing, b.failing),
			CompareWebhooks(&a.Webhook, &b.Webhook))
	})
	return all
}

// loggedSince reports whether the log has a webhook's failures. It says exactly when and why a call failed, so
// counters stand in only where it is missing or has a hole.
func (e *evaluation) loggedSince(webhook string, t time.Time) bool {
	return slices.ContainsFunc(e.gaps, func(g gap) bool { return g.Webhook == webhook && t.Sub(g.Last.Heard()) < time.Second })
}

// CompareWebhooks orders webhooks by what they are, whatever their state.
func CompareWebhooks(a, b *v1alpha1.Webhook) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Configuration, b.Configuration), cmp.Compare(a.Kind, b.Kind),
		cmp.Compare(a.Service, b.Service))
}

func (w *webhook) fail(reason v1alpha1.WebhookReason) {
	if w.State != v1alpha1.WebhookNotReady {
		w.State, w.Reason = v1alpha1.WebhookNotReady, reason
	}
	w.failing = true
}

// doubtHandshake is for a webhook whose last call failed in a way that a handshake does not show.
func (w *webhook) doubtHandshake() {
	if w.Reason == v1alpha1.WebhookHandshakeVerified {
		w.State, w.Reason = v1alpha1.WebhookUnverified, v1alpha1.WebhookProbeInconclusive
	}
}

func (g gap) asWebhook() v1alpha1.Webhook {
	w := v1alpha1.Webhook{Name: g.Webhook, Service: g.Service, FailurePolicy: g.policy()}
	if g.Type != v1alpha1.GapAdmission {
		w.Kind = v1alpha1.WebhookKind(g.Type)
	}
	return w
}

func (e *evaluation) listWebhooks() []v1alpha1.Webhook {
	var list []v1alpha1.Webhook
	for _, w := range e.webhooks {
		if w.registered {
			list = append(list, w.Webhook)
		}
	}
	return list
}

// everyWebhook is the entry of expected that stands for all admission and conversion webhooks.
const everyWebhook = "*"

func matches(glob string, w *v1alpha1.Webhook) bool {
	return component.Match(glob, w.Name) ||
		(w.Configuration != "" && component.Match(glob, w.Configuration)) ||
		(w.Service != "" && component.Match(glob, w.Service))
}

func (e *evaluation) judges(w *v1alpha1.Webhook) bool {
	spec := e.Spec.Webhooks
	if slices.ContainsFunc(spec.Ignore, func(glob string) bool { return matches(glob, w) }) ||
		(spec.FailOpen == v1alpha1.FailOpenReport && w.FailurePolicy == v1alpha1.PolicyIgnore) {
		return false
	}
	if w.Kind != v1alpha1.KindAPIService && (len(spec.Expected) == 0 || slices.Contains(spec.Expected, everyWebhook)) {
		return true
	}
	return slices.ContainsFunc(spec.Expected, func(glob string) bool { return glob != everyWebhook && matches(glob, w) })
}

// missingWebhooks returns the entries of expected for which nothing is known to be registered.
func (e *evaluation) missingWebhooks() []string {
	return slices.DeleteFunc(slices.Clone(e.Spec.Webhooks.Expected), func(glob string) bool {
		if glob == everyWebhook {
			// It only widens what is judged, unless it is what keeps a latch from closing on an empty cluster.
			return !e.Spec.Latch || e.Cluster == nil || len(e.Spec.Webhooks.Expected) > 1 ||
				slices.ContainsFunc(e.webhooks, func(w webhook) bool { return w.registered && w.Kind != v1alpha1.KindAPIService })
		}
		if e.Cluster == nil {
			return slices.ContainsFunc(e.gaps, func(g gap) bool { return g.Recovered() && matches(glob, new(g.asWebhook())) })
		}
		return slices.ContainsFunc(e.webhooks, func(w webhook) bool { return w.registered && matches(glob, &w.Webhook) })
	})
}

func (e *evaluation) webhooksReady() Verdict {
	byState := map[v1alpha1.WebhookState][]webhook{}
	for _, w := range e.webhooks {
		if e.judges(&w.Webhook) {
			byState[w.State] = append(byState[w.State], w)
		}
	}
	down, pending := byState[v1alpha1.WebhookNotReady], byState[v1alpha1.WebhookPending]
	unverified, missing := byState[v1alpha1.WebhookUnverified], e.missingWebhooks()
	switch {
	case len(down) > 0 && down[0].failing:
		return Fails(v1alpha1.ReasonWebhookFailing, "%s", e.blame(down, "is failing"))
	case len(down) > 0:
		return Fails(v1alpha1.ReasonWebhookNotReady, "%s", e.blame(down, "would fail"))
	case e.Cluster == nil && len(missing) > 0:
		return CannotTell(v1alpha1.ReasonNotInEvidence,
			"Saved logs show failures only, and nothing in them proves that %s works. Run analyze on the cluster.", some(missing))
	case e.Cluster == nil && len(e.History.Processes) == 0:
		return CannotTell(v1alpha1.ReasonNotInEvidence, "Only kube-apiserver's log shows webhook calls. Add it.")
	case e.Cluster == nil && len(e.Spec.Webhooks.Expected) == 0 && e.Spec.Webhooks.Unverified == v1alpha1.UnverifiedBlock:
		return CannotTell(v1alpha1.ReasonNotInEvidence,
			"The spec blocks on unverified webhooks, and saved logs cannot verify one. Run analyze on the cluster.")
	case e.Cluster == nil:
		return Holds(v1alpha1.ReasonNoOpenGaps,
			"No judged gap is open at the last line. This goes by gaps alone: a log cannot show a webhook that nobody called.")
	case e.Cluster.ObjectsProblem != nil:
		return *e.Cluster.ObjectsProblem
	case len(missing) > 0:
		return Fails(v1alpha1.ReasonWebhookMissing,
			"No webhook is registered for %s. Install it, or name it as status.webhooks does.", some(missing))
	case len(unverified) > 0 && e.Spec.Webhooks.Unverified == v1alpha1.UnverifiedBlock:
		return Fails(v1alpha1.ReasonWebhookUnverified, "%s", e.blame(unverified, "cannot be verified"))
	case len(pending) > 0:
		return CannotTell(v1alpha1.ReasonProbing, "Not probed in its current configuration yet: %s.", some(names(pending)))
	case len(unverified) > 0:
		return Holds(v1alpha1.ReasonWebhooksReady, "%s ready; not failing, but unverified: %s.",
			count(len(byState[v1alpha1.WebhookReady]), "webhook"), some(names(unverified)))
	}
	return Holds(v1alpha1.ReasonWebhooksReady, "%s judged, none failing.", count(len(byState[v1alpha1.WebhookReady]), "webhook"))
}

func names(webhooks []webhook) []string {
	list := make([]string, len(webhooks))
	for i, w := range webhooks {
		list[i] = w.Name
	}
	return slices.Compact(list)
}

// blame names the first webhook with its cause and the next step, and then the others.
func (e *evaluation) blame(webhooks []webhook, trouble string) string {
	w := webhooks[0]
	noun := "Webhook"
	switch w.Kind {
	case v1alpha1.KindConversion:
		noun = "The conversion webhook of"
	case v1alpha1.KindAPIService:
		noun = "APIService"
	}
	if w.FailurePolicy == v1alpha1.PolicyIgnore && w.State == v1alpha1.WebhookNotReady {
		trouble += " open"
	}
	name := w.Name
	if w.registered && slices.ContainsFunc(e.webhooks, func(o webhook) bool { return o.Name == w.Name && o.Configuration != w.Configuration }) {
		name += " in " + w.Configuration
	}
	message := fmt.Sprintf("%s %s %s (%s): %s.", noun, name, trouble, w.Reason, nextStep(w.Webhook))
	if others := names(webhooks)[1:]; len(others) > 0 {
		message += " Also: " + some(others) + "."
	}
	return message
}

package finding

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

// startUp is how long after its Service a webhook's pod may take to be pulled and started. A failure within it is a
// race, which waiting avoids. A later one is a fault, which waiting only hides.
const startUp = 2 * time.Minute

func (h history) gaps(downtime []Downtime) []Finding {
	var findings []Finding
	for _, fault := range h.faults(downtime) {
		f, advice := h.gap(fault)
		if fault.FailedOpen > 0 {
			advice.add(`"kubectl bootreport skipped" lists the objects that skipped it.`)
		}
		// Downtime that is hardly longer than the gap would only say the same again.
		if around := fault.downtime; len(around) > 0 && (around.Ongoing() || around.Length() > fault.failing+2*watchLag) {
			f.Evidence += h.downtimeSentence(around)
			main, needsFix := around.mainStretch(), around.Ongoing() || around.Length() >= longDowntime
			if needsFix && (main.Reason != advice.reason || main.Service != advice.service) {
				advice.add(around.remedy())
			}
		}
		f.Steps = Advise(advice.sentences...)
		findings = append(findings, f)
	}
	return findings
}

// gapAdvice is what to do about a gap. If it says how to fix a fault, reason and service name that fault.
type gapAdvice struct {
	sentences []string
	reason    v1alpha1.WebhookReason
	service   string
}

func (a *gapAdvice) add(sentence string) { a.sentences = append(a.sentences, sentence) }

func (h history) gap(fault fault) (Finding, gapAdvice) {
	gap := fault.WebhookGap
	first, last := gap.FirstFailure.Time, gap.LastFailure.Time
	f := Finding{
		Topic: Webhooks, Severity: Warning, From: first, To: last,
		Title:    harm(gap),
		Evidence: fmt.Sprintf("At %s%s: %s.%s %s", h.clock.When(first, last), lasting(gap), Causes(gap), unchecked(gap), h.ending(gap)),
		weight:   float64(gap.FailedOpen + gap.FailedClosed),
	}
	if fault.periods > 1 {
		f.Evidence = fmt.Sprintf("In %d periods from %s: %s.%s %s", fault.periods, h.clock.When(first, last), Causes(gap), unchecked(gap), h.ending(gap))
	}
	if gap.Type != v1alpha1.GapAdmission {
		// These counts include the apiserver's own retries, so they say little about harm.
		f.weight = min(f.weight, 1) / 2
	}

	if gap.Approximate {
		f.Evidence = fmt.Sprintf("The apiserver's counters show it, somewhere in the time from %s.%s", h.clock.When(first, last), unchecked(gap))
		return f, gapAdvice{sentences: []string{"The log of the webhook or of kube-apiserver may say why."}}
	}

	advice := gapRemedy(gap)
	appeared, known := h.serviceAppeared(gap.Service)
	switch {
	case fault.periods > 1 && !h.isRace(gap):
		f.Title += fmt.Sprintf(" in %d periods", fault.periods)
		if passesByItself(mainCause(gap)) {
			advice.add("If it worked in between, look for probes or limits that are too tight for its pods.")
		}
	case !known:
	case first.Sub(appeared) > startUp:
		f.Title += fmt.Sprintf(", starting %s after its Service appeared", phrase.Duration(first.Sub(appeared)))
	case last.Sub(appeared) > startUp:
		f.Title += fmt.Sprintf("; it was still failing %s after its Service appeared", phrase.Duration(last.Sub(appeared)))
		advice.sentences = slices.Insert(advice.sentences, 0, "That is long for a start-up race.")
	case first.Before(appeared):
		f.Title += fmt.Sprintf(", starting %s before its Service appeared", phrase.Duration(appeared.Sub(first)))
		advice = gapAdvice{sentences: []string{"Register it after its Service and pods.", order(gap)}}
	default:
		f.Title += fmt.Sprintf(" %s after its Service appeared", phrase.Duration(first.Sub(appeared)))
		if passesByItself(mainCause(gap)) {
			advice = gapAdvice{sentences: []string{order(gap)}}
		}
	}

	if gap.State == v1alpha1.GapOpen {
		f.Severity, advice = Critical, gapRemedy(fault.last)
		f.Title = "No recovery seen: " + f.Title
		if i := slices.IndexFunc(h.Webhooks, func(w v1alpha1.Webhook) bool { return w.Name == gap.Webhook && w.Detail != "" }); i >= 0 {
			hook := &h.Webhooks[i]
			advice = gapAdvice{[]string{phrase.WebhookRemedy(hook)}, hook.Reason, hook.Service}
		}
	}
	return f, advice
}

// Routine returns a test of whether one of a report's gaps is that of an APIService that was merely starting.
func Routine(report *v1alpha1.ClusterBootstrapReport) func(v1alpha1.WebhookGap) bool {
	return historyOf(report).routine
}

func (h history) routine(gap v1alpha1.WebhookGap) bool {
	return h.isStartingAPIService(gap) && !h.failsTooOften(gap.Webhook)
}

// isStartingAPIService reports whether a gap, taken alone, is that of an APIService that was starting.
func (h history) isStartingAPIService(gap v1alpha1.WebhookGap) bool {
	first, last := gap.FirstFailure.Time, gap.LastFailure.Time
	if gap.Type != v1alpha1.GapAPIService || last.Sub(first) > startUp || !passesByItself(mainCause(gap)) {
		return false
	}
	// An open gap may yet grow long, so it needs a start just before the end of the log to explain it.
	_, group, _ := strings.Cut(gap.Webhook, ".")
	recent := func(t time.Time) bool { return h.saved() && h.Coverage.To.Sub(t) <= startUp }
	return gap.State != v1alpha1.GapOpen ||
		slices.ContainsFunc(h.arrivals, func(a Arrival) bool { return a.Name == group && recent(a.At) }) ||
		slices.ContainsFunc(h.APIServers, func(s v1alpha1.APIServer) bool { return s.ServingAt != nil && recent(s.ServingAt.Time) })
}

func (h history) serviceAppeared(service string) (time.Time, bool) {
	for _, arrival := range h.arrivals {
		if arrival.Kind == Service && arrival.Name == service {
			return arrival.At, true
		}
	}
	return time.Time{}, false
}

func harm(gap v1alpha1.WebhookGap) string {
	switch {
	case gap.Type == v1alpha1.GapConversion:
		return fmt.Sprintf("Conversion of %s failed %s", gap.Webhook, phrase.Count(gap.FailedClosed, "time"))
	case gap.Type == v1alpha1.GapAPIService:
		return fmt.Sprintf("APIService %s failed %s", gap.Webhook, phrase.Count(gap.FailedClosed, "time"))
	case gap.FailedClosed == 0:
		return fmt.Sprintf("%s skipped webhook %s", phrase.Count(gap.FailedOpen, "request"), gap.Webhook)
	case gap.FailedOpen == 0:
		return fmt.Sprintf("%s failed on webhook %s", phrase.Count(gap.FailedClosed, "request"), gap.Webhook)
	default:
		return fmt.Sprintf("%s failed on and %d skipped webhook %s", phrase.Count(gap.FailedClosed, "request"), gap.FailedOpen, gap.Webhook)
	}
}

// lasting is a lower bound, because nothing is logged while nobody calls.
func lasting(gap v1alpha1.WebhookGap) string {
	if span := gap.LastFailure.Sub(gap.FirstFailure.Time); span >= 100*time.Millisecond {
		return ", for at least " + phrase.Duration(span)
	}
	return ""
}

func unchecked(gap v1alpha1.WebhookGap) string {
	switch {
	case gap.FailedOpen == 0:
		return ""
	case len(gap.Resources) > 0:
		return fmt.Sprintf(" Objects written then (%s) were not checked.", phrase.List(gap.Resources, 3))
	default:
		return " Objects written then were not checked."
	}
}

func (h history) ending(gap v1alpha1.WebhookGap) string {
	switch {
	case gap.State == v1alpha1.GapOpen && h.saved():
		return fmt.Sprintf("The log ends %s after the last failure.", phrase.Duration(h.Coverage.To.Sub(gap.LastFailure.Time)))
	case gap.State == v1alpha1.GapOpen:
		return "Nothing shows that it works now."
	case gap.State == v1alpha1.GapRemoved:
		return "It is no longer registered."
	case gap.State == v1alpha1.GapRecovered && gap.RecoveredAt != nil:
		return fmt.Sprintf("It worked by %s: %s.", h.clock.Offset(gap.RecoveredAt.Time), cmp.Or(proofs[gap.RecoveryEvidence], string(gap.RecoveryEvidence)))
	case gap.State == v1alpha1.GapRecovered:
		return "It has recovered."
	default:
		return "Nothing proves that it recovered."
	}
}

var proofs = map[v1alpha1.RecoveryEvidence]string{
	v1alpha1.ProofDenial:    "it answered a call",
	v1alpha1.ProofMetrics:   "the apiserver counted a success",
	v1alpha1.ProofHandshake: "a TLS handshake was verified",
	v1alpha1.ProofAnswer:    "it answered a review from the operator",
	v1alpha1.ProofAdmitted:  "an object that it must check got through",
	v1alpha1.ProofAudit:     "the audit log shows a call that it answered",
	v1alpha1.ProofAvailable: "it became available",
}

func gapRemedy(gap v1alpha1.WebhookGap) gapAdvice {
	if gap.Type == v1alpha1.GapAPIService && gap.Service == "" {
		return gapAdvice{sentences: []string{
			fmt.Sprintf("See what is wrong behind it: kubectl describe apiservice %s. While it fails, discovery is incomplete.", gap.Webhook),
		}}
	}
	return gapAdvice{[]string{phrase.Remedy(mainCause(gap), gap.Service)}, mainCause(gap), gap.Service}
}

// order is the remedy for a race.
func order(gap v1alpha1.WebhookGap) string {
	flag := "--print-gate"
	if gap.Component != "" {
		flag += "=" + gap.Component
	}
	users := "what it checks"
	if gap.Type != v1alpha1.GapAdmission {
		users = "what uses that API"
	}
	return fmt.Sprintf("Apply %s in a later step than %s, and wait in between until it answers (%s).", users, cmp.Or(gap.Component, "its server"), flag)
}

// brokenWebhooks are those that would fail although no open gap says so, because nobody has called them.
func (h history) brokenWebhooks(untold Downtime) []Finding {
	var findings []Finding
	for _, hook := range h.Webhooks {
		called := slices.ContainsFunc(h.WebhookGaps, func(gap v1alpha1.WebhookGap) bool {
			return gap.State == v1alpha1.GapOpen && gap.Webhook == hook.Name && (gap.Service == hook.Service || gap.Service == "")
		})
		if hook.State != v1alpha1.WebhookNotReady || called {
			continue
		}
		noun, effect := "Webhook", "fail"
		if hook.Kind == v1alpha1.KindAPIService {
			noun = "APIService"
		}
		if hook.FailurePolicy == v1alpha1.PolicyIgnore {
			effect = "pass unchecked"
		}
		f := Finding{
			Topic: Webhooks, Severity: Critical,
			Title:    fmt.Sprintf("%s %s is not ready: %s", noun, hook.Name, phrase.Reason(hook.Reason)),
			Evidence: fmt.Sprintf("It is registered by %s, so a request that needs it would %s.", cmp.Or(hook.Configuration, "its configuration"), effect),
			Steps:    Advise(phrase.WebhookRemedy(&hook)),
		}
		if _, present := untold.Of(hook.Name).splitAtLastRecovery(); len(present) > 0 {
			f.From, f.To = present[0].From.Time, present.End()
			f.Evidence += h.downtimeSentence(present)
		}
		findings = append(findings, f)
	}
	return findings
}

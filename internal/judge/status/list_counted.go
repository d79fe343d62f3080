package status

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/judge/apitime"
	"github.com/bootreport/bootreport/internal/phrase"
)

// listCounted takes the gaps from the apiservers' counters where there is no log. The operator does not: a write of a count
// could fail on a webhook, be counted, and cause the next write.
func (l lister) listCounted() {
	if l.Cluster == nil || l.Generation > 0 || len(l.History.Processes) > 0 {
		return
	}
	status, doubt := &l.Status, l.whyNotCounted()
	for _, f := range l.History.Counted.Failures {
		switch {
		case l.InPeriod(f.From, f.From) && l.InPeriod(f.To, f.To):
			status.WebhookGaps = append(status.WebhookGaps, l.describeCounted(f))
		case l.InPeriod(f.From, f.To):
			doubt = cmp.Or(doubt, fmt.Sprintf("They show %s to %s between %s and %s, but not whether that was in this period. Use record for that.",
				phrase.Count(f.Closed+f.Open, "failed call"), phrase.Plain(f.Name, v1alpha1.MaxNameLength), apitime.Text(f.From), apitime.Text(f.To)))
		}
	}
	slices.SortStableFunc(status.WebhookGaps, func(a, b v1alpha1.WebhookGap) int {
		return cmp.Or(a.FirstFailure.Compare(b.FirstFailure.Time), cmp.Compare(a.Webhook, b.Webhook))
	})
	if status.Coverage.CallsCounted = doubt == ""; doubt != "" {
		l.addBlindSpot(v1alpha1.BlindCallsNotCounted, "With no log, only the apiservers' counters show failed calls. "+doubt)
	}
}

func (l lister) whyNotCounted() string {
	// An apiserver's start time and a creationTimestamp are each a second or two off. So one that started this soon after
	// the cluster's creation is taken for its first, unless an earlier one was seen to go.
	const slack = 5 * time.Second
	counted := &l.History.Counted
	var since time.Time
	if l.Spec.Since != nil {
		since = l.Spec.Since.Time
	}
	switch err := l.Resync.Errors[evidence.Metrics]; {
	case err != nil:
		return fmt.Sprintf("They cannot be read: %s. That needs get on the URL /metrics.", phrase.Plain(err.Error(), v1alpha1.MaxDetailLength))
	case counted.From.IsZero():
		return "Not every apiserver has been reached. Try again, or analyze the audit log."
	case counted.Full:
		return "There were too many to keep. Analyze the audit log."
	case counted.From.After(evidence.Latest(counted.ClusterCreatedAt.Add(slack), since)), counted.LostUntil.After(since):
		return "They reach back only to " + apitime.Text(evidence.Latest(counted.From, counted.LostUntil)) +
			", when an apiserver started or went away. Analyze the audit log, or a later period with --since."
	}
	return ""
}

func (l lister) describeCounted(f ledger.CountedFailures) v1alpha1.WebhookGap {
	gap := v1alpha1.WebhookGap{
		Webhook: phrase.Plain(f.Name, v1alpha1.MaxNameLength), Type: v1alpha1.GapAdmission, FailurePolicy: v1alpha1.PolicyFail, State: v1alpha1.GapQuiet,
		FirstFailure: apitime.Of(f.From), LastFailure: apitime.Of(f.To), Approximate: true, FailedClosed: f.Closed, FailedOpen: f.Open,
	}
	if f.Kind == v1alpha1.KindConversion {
		gap.Type = v1alpha1.GapConversion
	}
	if f.Open > 0 {
		gap.FailurePolicy = v1alpha1.PolicyIgnore
	}
	for _, w := range l.Status.Webhooks {
		if w.Name == f.Name && w.Kind == f.Kind {
			gap.Service, gap.Configuration = w.Service, w.Configuration
			break
		}
	}
	gap.Component = l.Grouping.OwnerOf(gap.Webhook, gap.Service, gap.Configuration)
	return gap
}

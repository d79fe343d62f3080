package status

import (
	"github.com/bootreport/bootreport/api/v1alpha1"
)

func summarize(status *v1alpha1.ClusterBootstrapReportStatus) {
	sum, omitted := &status.Summary, &status.Omitted
	sum.Components = int64(len(status.Components))
	sum.WebhookGaps = int64(len(status.WebhookGaps)) + omitted.WebhookGaps
	sum.EtcdEpisodes = int64(len(status.Etcd.Episodes)) + omitted.EtcdEpisodes
	for _, gap := range status.WebhookGaps {
		if gap.State == v1alpha1.GapOpen {
			sum.OpenWebhookGaps++
		}
		if gap.Type == v1alpha1.GapAdmission {
			sum.FailedWebhookCalls += gap.FailedClosed + gap.FailedOpen
			sum.FailedOpenWebhookCalls += gap.FailedOpen
		}
	}
	for _, episode := range status.Etcd.Episodes {
		sum.WorstEtcdLatencyMillis = max(sum.WorstEtcdLatencyMillis, episode.MaxLatencyMillis)
	}
}

// countEvicted begins the summary with what the history has dropped.
func (l lister) countEvicted() {
	sum, omitted := &l.Status.Summary, &l.Status.Omitted
	evicted := l.History.Evicted
	omitted.APIServers, omitted.Holes, omitted.WebhookDowntime = evicted.Processes, evicted.Holes, evicted.Downtime
	// Evicted history has totals only, which cannot be cut in time.
	if !evicted.From.IsZero() && l.InPeriod(evicted.From, evicted.To) {
		omitted.WebhookGaps, omitted.EtcdEpisodes = evicted.Gaps, evicted.Episodes
		sum.FailedWebhookCalls = evicted.FailedClosed + evicted.FailedOpen
		sum.FailedOpenWebhookCalls = evicted.FailedOpen
		sum.WorstEtcdLatencyMillis = evicted.WorstLatency.Milliseconds()
	}
	sum.ComponentsAtLeast = evicted.Installs > 0
}

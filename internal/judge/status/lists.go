package status

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/judge/apitime"
	"github.com/bootreport/bootreport/internal/judge/conditions"
	"github.com/bootreport/bootreport/internal/phrase"
)

// lister adds the lists and the summary to the status of a judgement.
type lister struct{ *conditions.Judgement }

// fillLists returns the size of the status as JSON, or a little more.
func (l lister) fillLists() (bytes int) {
	if l.IsLatchedGate() {
		l.fillGateLists()
	} else {
		l.fillHistory()
	}
	summarize(&l.Status)
	return fit(&l.Status, func(g *v1alpha1.WebhookGap) bool {
		w := v1alpha1.Webhook{Name: g.Webhook, Configuration: g.Configuration, Service: g.Service, FailurePolicy: g.FailurePolicy}
		return l.Selects(&w)
	})
}

func (l lister) fillHistory() {
	status := &l.Status
	status.Coverage = l.Coverage
	status.Coverage.Holes, status.APIServers, status.Etcd.Episodes = l.listHoles(), l.listAPIServers(), l.listEpisodes(every)
	status.Webhooks, status.WebhookGaps, status.WebhookDowntime = l.listWebhooks(every), l.listGaps(every), l.listDowntime(every)
	status.Components = l.listComponents(every)
	l.setReadyAt(status.Components, status.WebhookGaps, status.WebhookDowntime)
	l.listCounted()
	l.noteLateLog()
	path, simulator := l.findPath()
	l.listPath(path)
	l.noteForgotten(path)
	l.listSavings(path, simulator)
	status.Command, status.Steps = l.Command, l.listSteps()
	awaited := maps.Clone(l.Expected)
	for _, s := range path {
		awaited[s.Workload] = true
	}
	l.listWorkloads(l.Placement.All, awaited, simulator)
	l.countEvicted()
}

func every[T any](T) bool { return true }

func (l lister) listAPIServers() []v1alpha1.APIServer {
	var list []v1alpha1.APIServer
	for _, p := range l.History.Processes {
		list = append(list, conditions.APIServerOf(&p))
	}
	return list
}

func (l lister) listHoles() []v1alpha1.Hole {
	holes := l.History.Holes
	if evicted := l.History.Evicted; !evicted.From.IsZero() {
		holes = append(slices.Clip(holes), evidence.Hole{From: evicted.From, To: evicted.To, Reason: v1alpha1.HoleEvicted})
	}
	var list []v1alpha1.Hole
	for _, h := range holes {
		if l.InPeriod(h.From, h.To) {
			list = append(list, v1alpha1.Hole{From: apitime.Of(h.From), To: apitime.Of(h.To), Reason: h.Reason, Source: h.Source})
		}
	}
	slices.SortStableFunc(list, func(a, b v1alpha1.Hole) int { return a.From.Compare(b.From.Time) })
	return list
}

func (l lister) listEpisodes(wanted func(*ledger.Episode) bool) []v1alpha1.EtcdEpisode {
	var list []v1alpha1.EtcdEpisode
	for i := range l.History.Episodes {
		episode := &l.History.Episodes[i]
		if !l.InPeriod(episode.Start, episode.End) || !wanted(episode) {
			continue
		}
		out := v1alpha1.EtcdEpisode{
			Kind: episode.Kind, Start: apitime.Of(episode.Start), End: apitime.Of(episode.End),
			SlowRequests: episode.Slow, Errors: episode.Errors, MaxLatencyMillis: episode.Worst.Milliseconds(),
			Causes: episode.Causes, Sources: episode.Sources, Approximate: episode.Approximate,
			APIServers: episode.Servers, DelayedLeases: episode.Leases, UnreachableMembers: episode.Members,
			Partial: episode.Kind == v1alpha1.EpisodeOutage && l.OutageEnd(episode).IsZero(),
		}
		if !episode.Approximate {
			out.Installing = l.Grouping.Installing(episode.Start.Add(-v1alpha1.InstallLead), episode.End)
		}
		list = append(list, out)
	}
	return list
}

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

// noteLateLog is for an apiserver whose log has lost its beginning, while another log makes the period look covered.
func (l lister) noteLateLog() {
	h, begins := l.History, l.History.From.Add(time.Minute)
	switch since := l.Spec.Since; {
	case len(h.Audits) > 0:
		return
	case since != nil && !since.Time.Before(h.From):
		begins = since.Time
	case !h.FirstBoot:
		return // FirstBootMissing says it.
	}
	for _, p := range h.Processes {
		// The files of a rotated log may go by different names.
		continues := func(log ledger.Log) bool {
			return !log.Etcd && log.From.Before(p.Since) && (log.Name == p.Name || p.Since.Sub(log.To).Abs() < time.Minute)
		}
		if p.Started.IsZero() && !p.FirstBoot && p.Since.After(begins) && l.InPeriod(begins, p.Since) && !slices.ContainsFunc(h.Logs, continues) {
			l.addBlindSpot(v1alpha1.BlindLogBeginsLate, fmt.Sprintf("The log of %s begins only at %s. Add its earlier files, or analyze a later period with --since.",
				phrase.Plain(p.Name, v1alpha1.MaxNameLength), apitime.Text(p.Since)))
			return
		}
	}
}

func (l lister) addBlindSpot(reason v1alpha1.BlindSpotReason, message string) {
	l.Status.Coverage.BlindSpots = append(l.Status.Coverage.BlindSpots, v1alpha1.BlindSpot{Reason: reason, Message: message})
}

package report

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/ledger"
)

func (e *evaluation) logsAvailable() Verdict {
	if e.Cluster != nil {
		return e.Cluster.Logs
	}
	if len(e.History.Processes) == 0 {
		return Fails(v1alpha1.ReasonLogUnreadable, "The saved logs hold no line from kube-apiserver. Add its log.")
	}
	if !slices.ContainsFunc(e.History.Logs, func(log ledger.Log) bool {
		p, known := e.processAt(log.Name, e.Now)
		return known && (p.Started.IsZero() || !p.Serving.IsZero())
	}) {
		return CannotTell(v1alpha1.ReasonNotInEvidence,
			"kube-apiserver started, but its log ends before it began to serve. Read the last lines for the cause.")
	}
	return Holds(v1alpha1.ReasonSavedLogs, "Judged from saved logs, as of their last line at %s.", clock(e.Now))
}

// isEtcdBeside reports whether a saved log is etcd's, and from the same time as the apiservers', if there are any.
func (e *evaluation) isEtcdBeside(etcd ledger.Log) bool {
	return etcd.Etcd && (len(e.History.Processes) == 0 || slices.ContainsFunc(e.History.Logs, func(log ledger.Log) bool {
		return !log.Etcd && !etcd.To.Before(log.From) && !etcd.From.After(log.To)
	}))
}

func (e *evaluation) apiServers() []v1alpha1.APIServer {
	var list []v1alpha1.APIServer
	for _, p := range e.History.Processes {
		list = append(list, v1alpha1.APIServer{
			Name: p.Name, Version: p.Version,
			StartedAt: optional(p.Started), ServingAt: optional(p.Serving), StoppedAt: optional(p.Stopped),
		})
	}
	return list
}

func (e *evaluation) coverage() v1alpha1.Coverage {
	c := v1alpha1.Coverage{FirstBoot: e.History.FirstBoot, From: optional(e.History.From), EtcdLatencySources: e.workingSources()}
	if e.Cluster == nil {
		c.To, c.EtcdLatencySources = optional(e.History.To), e.savedSources()
	}
	holes := e.History.Holes
	if evicted := e.History.Evicted; !evicted.From.IsZero() {
		holes = append(slices.Clip(holes), ledger.Hole{From: evicted.From, To: evicted.To, Reason: v1alpha1.HoleEvicted})
	}
	for _, h := range holes {
		if e.listed(h.From, h.To) {
			c.Holes = append(c.Holes, v1alpha1.Hole{From: micro(h.From), To: micro(h.To), Reason: h.Reason, Source: h.Source})
		}
	}
	slices.SortStableFunc(c.Holes, func(a, b v1alpha1.Hole) int { return a.From.Compare(b.From.Time) })
	c.BlindSpots = e.blindSpots()
	return c
}

// savedSources returns the sources that cover any part of saved logs.
func (e *evaluation) savedSources() []v1alpha1.LatencySource {
	var sources []v1alpha1.LatencySource
	if slices.ContainsFunc(e.History.Processes, func(p ledger.Process) bool { return p.Tracing }) {
		sources = append(sources, v1alpha1.SourceTraces)
	}
	if slices.ContainsFunc(e.History.Logs, e.isEtcdBeside) {
		sources = append(sources, v1alpha1.SourceEtcdLog)
	}
	return sources
}

// logsGroups reports whether no apiserver is known to be too old to log new API groups.
func (e *evaluation) logsGroups() bool {
	return !slices.ContainsFunc(e.History.Processes, func(p ledger.Process) bool {
		v, err := version.ParseGeneric(p.Version)
		return err == nil && v.LessThan(version.MajorMinor(1, 27))
	})
}

func (e *evaluation) blindSpots() []v1alpha1.BlindSpot {
	var spots []v1alpha1.BlindSpot
	add := func(applies bool, reason v1alpha1.BlindSpotReason, message string) {
		if applies {
			spots = append(spots, v1alpha1.BlindSpot{Reason: reason, Message: plain(message)})
		}
	}
	saved, noLog := e.Cluster == nil, len(e.History.Processes) == 0
	working := e.workingSources()

	add(len(working) == 0, v1alpha1.BlindEtcdLatencyInvisible, e.latencyRemedy())
	add(slices.Equal(working, []v1alpha1.LatencySource{v1alpha1.SourceMetrics}), v1alpha1.BlindEtcdLatencyInvisible,
		"Only metrics show etcd latency here, so stalls from before sampling began are missing and times are approximate. "+
			"For exact ones, start kube-apiserver with --vmodule=trace=2.")
	add(noLog, v1alpha1.BlindNoAPIServerLog,
		"No kube-apiserver log has been read, so failed webhook calls are not listed. Save that log and run analyze on it.")
	add(!noLog && !e.History.FirstBoot, v1alpha1.BlindFirstBootMissing,
		"The log does not show the cluster's first start, so earlier gaps and episodes are missing, and an API group "+
			"may be older than its first line. "+
			"Save the log, or install the operator, before it is rotated.")
	add(saved && !e.logsGroups(), v1alpha1.BlindAPIGroupsNotLogged,
		"Before Kubernetes 1.27 the log does not show new API groups, so components appear only through their Services "+
			"and first objects. Run analyze on the cluster for the rest.")
	add(saved, v1alpha1.BlindWebhooksNotProbed,
		"A log shows failed calls only: a gap may have lasted past its last failure, and a broken webhook that nobody "+
			"called is missing. The operator probes webhooks.")
	add(e.History.Evicted.Installs > 0 || !e.History.Evicted.From.IsZero(), v1alpha1.BlindHistoryFull,
		"The history is full, so entries between the first hour and the newest ones were dropped. "+
			"The summary still counts their gaps, calls and episodes.")
	if !saved {
		for _, spot := range e.Cluster.BlindSpots {
			add(true, spot.Reason, spot.Message)
		}
	}
	return spots
}

package report

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/ledger"
)

// installLead is how long before an episode an install may have caused it.
const installLead = 10 * time.Second

func (e *evaluation) listEpisodes() []v1alpha1.EtcdEpisode {
	var list []v1alpha1.EtcdEpisode
	for i := range e.History.Episodes {
		if episode := &e.History.Episodes[i]; e.listed(episode.Start, episode.End) {
			list = append(list, v1alpha1.EtcdEpisode{
				Kind: episode.Kind, Start: micro(episode.Start), End: micro(episode.End),
				SlowRequests: episode.Slow, Errors: episode.Errors, MaxLatencyMillis: episode.Worst.Milliseconds(),
				Sources: episode.Sources, Approximate: episode.Approximate,
				APIServers: episode.Servers, DelayedLeases: episode.Leases,
				Installing: e.grouping.installing(episode.Start.Add(-installLead), episode.End),
			})
		}
	}
	return list
}

func (g *grouping) installing(from, to time.Time) []string {
	var names []string
	for i := range g.components {
		c := &g.components[i]
		if !c.LastSeen.Time.Before(from) && len(names) < v1alpha1.MaxNames &&
			slices.ContainsFunc(c.bursts, func(b [2]time.Time) bool { return !b[0].After(to) && !b[1].Before(from) }) {
			names = append(names, c.Name)
		}
	}
	return names
}

func (e *evaluation) etcdHealthy() Verdict {
	spec := e.Spec.Etcd
	window := spec.Window.Duration
	if start := e.clusterOutage(); !start.IsZero() {
		return Fails(v1alpha1.ReasonEtcdOutage, "An etcd outage began at %s and reaches into the last %s: check etcd's pods, "+
			"quorum and disk space.", clock(start), span(window))
	}
	if e.tooManySlowRequests() {
		return Fails(v1alpha1.ReasonEtcdSlow, "etcd is slow: %s or more waited over %s within %s. Check its disk and "+
			"status.etcd.episodes.", count(spec.MinSlowRequests, "request"), span(spec.MaxLatency.Duration), span(window))
	}
	if len(e.workingSources()) == 0 {
		return CannotTell(v1alpha1.ReasonLatencyInvisible, "%s", e.latencyRemedy())
	}
	return Holds(v1alpha1.ReasonWithinLimits, "No outage, and fewer than %s over %s, within %s.",
		count(spec.MinSlowRequests, "request"), span(spec.MaxLatency.Duration), span(window))
}

func (e *evaluation) latencyRemedy() string {
	if e.Cluster == nil {
		return "These logs cannot show etcd latency. Add etcd's own log from the same time, or start kube-apiserver with --vmodule=trace=2."
	}
	return "etcd latency cannot be seen: " + e.Cluster.MetricsProblem + ". Mend that, or start kube-apiserver with --vmodule=trace=2."
}

// clusterOutage returns the start of an outage within the window that left no apiserver with a working etcd.
func (e *evaluation) clusterOutage() time.Time {
	for _, episode := range slices.Backward(e.History.Episodes) {
		if episode.Kind != v1alpha1.EpisodeOutage {
			continue
		}
		var end time.Time
		var witnesses []string
		shared := false
		for _, s := range episode.Spans {
			if s.Kind == v1alpha1.EpisodeOutage {
				witnesses, shared = append(witnesses, s.Server), shared || s.Shared
				if ours := s.End.Add(s.Skew); ours.After(end) {
					end = ours
				}
			}
		}
		if (shared || !e.anySpared(&episode, witnesses)) && e.before(end.Add(e.Spec.Etcd.Window.Duration)) {
			return episode.Start
		}
	}
	return time.Time{}
}

// anySpared reports whether an apiserver is known to have served through an episode without seeing it.
func (e *evaluation) anySpared(episode *ledger.Episode, witnesses []string) bool {
	if !slices.ContainsFunc(e.History.Processes, func(p ledger.Process) bool { return slices.Contains(witnesses, p.Name) }) {
		return false // Only etcd saw it.
	}
	return slices.ContainsFunc(e.History.Logs, func(log ledger.Log) bool {
		if log.Etcd || slices.Contains(episode.Servers, log.Name) {
			return false
		}
		p, known := e.processAt(log.Name, episode.Start)
		serving := p.Started.IsZero() || (!p.Serving.IsZero() && p.Serving.Before(episode.Start))
		running := known && serving && (p.Stopped.IsZero() || p.Stopped.After(episode.End))
		read := log.To.After(episode.End) || (e.Cluster != nil && slices.Contains(e.Cluster.APIServers, log.Name))
		return running && read
	})
}

func (e *evaluation) processAt(name string, at time.Time) (ledger.Process, bool) {
	for _, p := range slices.Backward(e.History.Processes) {
		if p.Name == name && !p.Since.After(at) {
			return p, true
		}
	}
	return ledger.Process{}, false
}

func (e *evaluation) tooManySlowRequests() bool {
	spec := e.Spec.Etcd
	counted := map[string]int64{}
	for _, slow := range e.History.Slow {
		over := slow.Latency == 0 || slow.Latency >= spec.MaxLatency.Duration
		if over && e.before(slow.At.Add(spec.Window.Duration)) {
			if counted[slow.Counter] += slow.Count; counted[slow.Counter] >= spec.MinSlowRequests {
				return true
			}
		}
	}
	return false
}

// logPause is the longest that a running etcd or apiserver stays silent: both log around each compaction.
const logPause = 10 * time.Minute

// workingSources returns the sources that would show a slow request now.
func (e *evaluation) workingSources() []v1alpha1.LatencySource {
	var servers []string
	var metrics, etcdLog bool
	if c := e.Cluster; c != nil {
		servers, metrics, etcdLog = c.APIServers, c.MetricsProblem == "", c.EtcdLog
	} else {
		for _, log := range e.History.Logs {
			switch {
			case e.Now.Sub(log.To) > logPause:
			case log.Etcd:
				etcdLog = etcdLog || e.isEtcdBeside(log)
			default:
				servers = append(servers, log.Name)
			}
		}
	}

	var sources []v1alpha1.LatencySource
	if slices.ContainsFunc(servers, func(name string) bool {
		p, _ := e.processAt(name, e.History.To)
		return p.Tracing
	}) {
		sources = append(sources, v1alpha1.SourceTraces)
	}
	if metrics {
		sources = append(sources, v1alpha1.SourceMetrics)
	}
	if etcdLog {
		sources = append(sources, v1alpha1.SourceEtcdLog)
	}
	return sources
}

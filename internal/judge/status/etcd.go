package status

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/phrase"
)

func (e *evaluation) listEpisodes(wanted func(*ledger.Episode) bool) []v1alpha1.EtcdEpisode {
	var list []v1alpha1.EtcdEpisode
	for i := range e.History.Episodes {
		episode := &e.History.Episodes[i]
		if !e.listed(episode.Start, episode.End) || !wanted(episode) {
			continue
		}
		out := v1alpha1.EtcdEpisode{
			Kind: episode.Kind, Start: micro(episode.Start), End: micro(episode.End),
			SlowRequests: episode.Slow, Errors: episode.Errors, MaxLatencyMillis: episode.Worst.Milliseconds(),
			Causes: episode.Causes, Sources: episode.Sources, Approximate: episode.Approximate,
			APIServers: episode.Servers, DelayedLeases: episode.Leases, UnreachableMembers: episode.Members,
			Partial: episode.Kind == v1alpha1.EpisodeOutage && e.outageEnd(episode).IsZero(),
		}
		if !episode.Approximate {
			out.Installing = e.grouping.installing(episode.Start.Add(-v1alpha1.InstallLead), episode.End)
		}
		list = append(list, out)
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

// leastSampling is how long metrics must have been sampled to show that etcd is not slow, however long the window is.
const leastSampling = time.Minute

func (e *evaluation) etcdHealthy() verdict {
	spec := e.Spec.Etcd
	window := spec.Window.Duration
	if outage := e.clusterOutage(); outage != nil {
		return conditionFalse(v1alpha1.ReasonEtcdOutage, "etcd was unavailable within the last %s (the outage began at %s). %s",
			span(window), clock(outage.Start), phrase.OutageOf(outage.Causes).Remedy)
	}
	if e.tooManySlowRequests() {
		return conditionFalse(v1alpha1.ReasonEtcdSlow, "etcd is slow: %s or more timed out or took over %s within %s. Check its disk "+
			"and status.etcd.episodes.", phrase.Count(spec.MinSlowRequests, "request"), span(spec.MaxLatency.Duration), span(window))
	}
	if v, lacks := e.lacking(v1alpha1.ConditionEtcdHealthy); lacks {
		return v
	}
	sources := e.workingSources()
	if len(sources) == 0 {
		return conditionUnknown(v1alpha1.ReasonLatencyInvisible, "%s", e.latencyRemedy())
	}
	needed := min(window, leastSampling)
	if slices.Equal(sources, []v1alpha1.LatencySource{v1alpha1.SourceMetrics}) && e.before(e.Cluster.EtcdSampling.BlindUntil.Add(needed)) {
		return conditionUnknown(v1alpha1.ReasonCatchingUp,
			"The apiserver has counted slow requests to etcd, but its metrics do not say when. Sampling them for %s.", span(needed))
	}
	return conditionTrue(v1alpha1.ReasonWithinLimits, "etcd had no outage, and fewer than %s took over %s, in the last %s.",
		phrase.Count(spec.MinSlowRequests, "request"), span(spec.MaxLatency.Duration), span(window))
}

func (e *evaluation) latencyRemedy() string {
	if e.Cluster == nil {
		return e.savedLatencyRemedy()
	}
	why := cmp.Or(e.sources[evidence.Metrics].message, "The apiserver's metrics do not count requests to etcd.")
	return "etcd latency cannot be seen. " + why + " Fix that, or start kube-apiserver with --vmodule=trace=2."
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
			counted[slow.Counter] += slow.Count
			if counted[slow.Counter] >= spec.MinSlowRequests {
				return true
			}
		}
	}
	return false
}

// workingSources returns the sources that would show a slow request now.
func (e *evaluation) workingSources() []v1alpha1.LatencySource {
	c := e.Cluster
	if c == nil {
		return e.savedSourcesAtEnd()
	}
	var sources []v1alpha1.LatencySource
	if slices.ContainsFunc(e.followedAPIServers(), e.traces) {
		sources = append(sources, v1alpha1.SourceTraces)
	}
	if c.EtcdSampling.Working && e.sources[evidence.Metrics].state == working {
		sources = append(sources, v1alpha1.SourceMetrics)
	}
	if e.followsEtcd() {
		sources = append(sources, v1alpha1.SourceEtcdLog)
	}
	return sources
}

// traces reports whether an apiserver's last process logs its slow requests.
func (e *evaluation) traces(apiServer string) bool {
	p, _ := e.processAt(apiServer, e.History.To)
	return p.Tracing
}

package conditions

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/judge/apitime"
	"github.com/bootreport/bootreport/internal/phrase"
)

// leastSampling is how long metrics must have been sampled to show that etcd is not slow, however long the window is.
const leastSampling = time.Minute

func (j *Judgement) etcdHealthy() verdict {
	spec := j.Spec.Etcd
	window := spec.Window.Duration
	if outage := j.clusterOutage(); outage != nil {
		return conditionFalse(v1alpha1.ReasonEtcdOutage, "etcd was unavailable within the last %s (the outage began at %s). %s",
			span(window), apitime.Text(outage.Start), phrase.OutageOf(outage.Causes).Remedy)
	}
	if j.tooManySlowRequests() {
		return conditionFalse(v1alpha1.ReasonEtcdSlow, "etcd is slow: %s or more timed out or took over %s within %s. Check its disk "+
			"and status.etcd.episodes.", phrase.Count(spec.MinSlowRequests, "request"), span(spec.MaxLatency.Duration), span(window))
	}
	if v, lacks := j.lacking(v1alpha1.ConditionEtcdHealthy); lacks {
		return v
	}
	if len(j.latency) == 0 {
		return conditionUnknown(v1alpha1.ReasonLatencyInvisible, "%s", j.latencyRemedy)
	}
	needed := min(window, leastSampling)
	if j.onlyMetricsShowLatency() && j.before(j.cluster.EtcdSampling.BlindUntil.Add(needed)) {
		return conditionUnknown(v1alpha1.ReasonCatchingUp,
			"The apiserver has counted slow requests to etcd, but its metrics do not say when. Sampling them for %s.", span(needed))
	}
	return conditionTrue(v1alpha1.ReasonWithinLimits, "etcd had no outage, and fewer than %s took over %s, in the last %s.",
		phrase.Count(spec.MinSlowRequests, "request"), span(spec.MaxLatency.Duration), span(window))
}

func (s *Sources) onlyMetricsShowLatency() bool {
	return slices.Equal(s.latency, []v1alpha1.LatencySource{v1alpha1.SourceMetrics})
}

func (j *Judgement) tooManySlowRequests() bool {
	spec := j.Spec.Etcd
	counted := map[string]int64{}
	for _, slow := range j.History.Slow {
		over := slow.Latency == 0 || slow.Latency >= spec.MaxLatency.Duration
		if over && j.before(slow.At.Add(spec.Window.Duration)) {
			counted[slow.Counter] += slow.Count
			if counted[slow.Counter] >= spec.MinSlowRequests {
				return true
			}
		}
	}
	return false
}

// CountsAgainstEtcd reports whether an episode has an outage of the cluster, or a request over the limit, within the window.
// It makes the judgement expire when that changes.
func (j *Judgement) CountsAgainstEtcd(episode *ledger.Episode) bool {
	window := j.Spec.Etcd.Window.Duration
	return j.before(j.OutageEnd(episode).Add(window)) || slices.ContainsFunc(episode.Spans, func(s ledger.Span) bool {
		failed := slices.Contains(s.Causes, v1alpha1.EtcdTimedOut) || slices.Contains(s.Causes, v1alpha1.EtcdOverloaded)
		return (failed || s.Worst >= j.Spec.Etcd.MaxLatency.Duration) && j.before(s.End.Add(s.Skew+window))
	})
}

// traces reports whether an apiserver's last process logs its slow requests.
func traces(h *ledger.History, apiServer string) bool {
	p := h.ProcessAt(apiServer, h.To)
	return p != nil && p.Tracing
}

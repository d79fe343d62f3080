package conditions

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
)

const (
	// logPause is the longest that a running etcd or apiserver stays silent: both log around each compaction.
	logPause = 10 * time.Minute
	// compaction is the usual time between two of those, and a little more.
	compaction = 5*time.Minute + 30*time.Second
)

// latencyWitness is a saved log that would show a slow request between two times.
type latencyWitness struct {
	source   v1alpha1.LatencySource
	from, to time.Time
	// died is true if it ends in a crash, so that its silence afterwards means nothing.
	died bool
}

// savedLatency returns the logs that would show a slow request.
func savedLatency(h *ledger.History) []latencyWitness {
	var witnesses []latencyWitness
	for _, p := range h.Processes {
		if !p.Tracing {
			continue
		}
		w := latencyWitness{source: v1alpha1.SourceTraces, from: p.Since}
		for _, log := range h.Logs {
			if log.Name == p.Name && !log.Etcd && traces(h, p.Name) {
				w.to = log.End()
			}
		}
		witnesses = append(witnesses, w)
	}
	for _, log := range h.Logs {
		switch {
		case log.Kine:
			witnesses = append(witnesses, latencyWitness{source: v1alpha1.SourceKineLog, from: log.From, to: log.To})
		case log.Etcd && isBesideAPIServer(h, log):
			witnesses = append(witnesses, latencyWitness{source: v1alpha1.SourceEtcdLog, from: log.From, to: log.To, died: endsInCrash(h, log)})
		}
	}
	for _, audit := range h.Audits {
		if showsLatency(audit) {
			witnesses = append(witnesses, latencyWitness{source: v1alpha1.SourceAuditLog, from: audit.From, to: audit.Time()})
		}
	}
	return witnesses
}

// showsLatency reports whether a slow request would have been marked. Some patch releases lost those marks.
func showsLatency(audit ledger.Audit) bool {
	const firstWithLatency = 24
	v, err := version.ParseGeneric(audit.Version)
	if audit.Latency || audit.Unmarked || err != nil {
		return audit.Latency
	}
	lost := (v.Minor() == 34 && v.Patch() <= 6) || (v.Minor() == 35 && v.Patch() <= 3)
	return audit.Writes && v.Minor() >= firstWithLatency && !lost
}

func endsInCrash(h *ledger.History, etcd ledger.Log) bool {
	return slices.ContainsFunc(h.Episodes, func(episode ledger.Episode) bool {
		return slices.ContainsFunc(episode.Spans, func(s ledger.Span) bool {
			return s.Server == etcd.Name && slices.Contains(s.Causes, v1alpha1.EtcdCrashed) && !s.End.Before(etcd.To)
		})
	})
}

// isBesideAPIServer reports whether etcd's log is from the same time as the apiservers', if there are any.
func isBesideAPIServer(h *ledger.History, etcd ledger.Log) bool {
	near := func(from, to time.Time) bool { return from.Sub(etcd.To) <= compaction && etcd.From.Sub(to) <= 0 }
	return len(h.Processes) == 0 ||
		slices.ContainsFunc(h.Logs, func(log ledger.Log) bool { return !log.Etcd && near(log.From, log.End()) }) ||
		slices.ContainsFunc(h.Audits, func(audit ledger.Audit) bool { return near(audit.From, audit.Time()) })
}

func sourcesOf(witnesses []latencyWitness) []v1alpha1.LatencySource {
	var sources []v1alpha1.LatencySource
	for _, w := range witnesses {
		if !slices.Contains(sources, w.source) {
			sources = append(sources, w.source)
		}
	}
	return sources
}

// latencyUnseen returns the first stretch in which saved logs cannot show a stall although they can later.
func latencyUnseen(in *Input, witnesses []latencyWitness) (from, to time.Time, found bool) {
	slices.SortFunc(witnesses, func(a, b latencyWitness) int { return a.from.Compare(b.from) })
	from, silence := in.History.From, compaction
	for _, w := range witnesses {
		if lastUnseen := w.from.Add(-silence); lastUnseen.After(from) && in.InPeriod(from, lastUnseen) {
			return from, w.from, true
		}
		from, silence = evidence.Latest(from, w.to), logPause
	}
	return from, to, false
}

func savedLatencyRemedy(h *ledger.History) string {
	var release string
	for _, p := range h.Processes {
		release = p.Version
	}
	switch {
	case strings.Contains(release, "k3s"):
		return "These logs cannot show the database's latency. Save the whole journal of k3s, or start it with --kube-apiserver-arg=vmodule=trace=2."
	case len(h.Audits) > 0:
		return "These logs cannot show etcd latency. An audit log has it from Kubernetes 1.24, but not in 1.34.0 to 1.34.6 " +
			"or 1.35.0 to 1.35.3, and only if it shows its release or a slow request. Add etcd's own log if you have it."
	}
	return "These logs cannot show etcd latency. Add etcd's own log or the audit log from the same time, or start kube-apiserver with --vmodule=trace=2."
}

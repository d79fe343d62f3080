package status

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/phrase"
)

// This file says what saved logs can show.

func (e *evaluation) onlyAudit() bool {
	return len(e.History.Audits) > 0 && !slices.ContainsFunc(e.History.Logs, func(log ledger.Log) bool { return !log.Etcd })
}

func (e *evaluation) savedLogsAvailable() verdict {
	if len(e.History.Processes) == 0 {
		return conditionUnknown(v1alpha1.ReasonNotInEvidence, "The saved logs hold no line from kube-apiserver. Add its log.")
	}
	// alive is the last moment at which an apiserver that did not go on to crash is known to have served.
	var alive time.Time
	var crashed ledger.Process
	for _, log := range e.History.Logs {
		switch p := e.History.LastProcess(log.Name); {
		case log.Etcd:
		case p.Crashed.After(crashed.Crashed):
			crashed = *p
		case p.Crashed.IsZero() && p.Served():
			alive = evidence.Latest(alive, log.End())
		}
	}
	for _, audit := range e.History.Audits {
		// The requests that a dying process still answers prove nothing.
		alive = evidence.Latest(alive, audit.Time().Add(-evidence.StartupLead))
	}
	switch {
	case crashed.Crashed.After(alive):
		crash := phrase.CrashOf(crashed.Crash)
		return conditionFalse(v1alpha1.ReasonAPIServerCrashed, "kube-apiserver %s at %s, and its log ends there. %s",
			crash.Title, clock(crashed.Crashed), crash.Remedy)
	case alive.IsZero():
		return conditionUnknown(v1alpha1.ReasonNotInEvidence,
			"kube-apiserver started, but its log ends before it began to serve. Read the last lines for the cause.")
	}
	return conditionTrue(v1alpha1.ReasonSavedLogs, "Judged from saved logs, as of their last line at %s.", clock(e.Now))
}

func showsFailedCalls(audit ledger.Audit) bool {
	const firstWithErrors = 24
	return audit.Writes && (audit.Version == "" || minorOf(audit.Version) >= firstWithErrors)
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

func (e *evaluation) savedLatency() []latencyWitness {
	var witnesses []latencyWitness
	for _, p := range e.History.Processes {
		if !p.Tracing {
			continue
		}
		w := latencyWitness{source: v1alpha1.SourceTraces, from: p.Since}
		for _, log := range e.History.Logs {
			if log.Name == p.Name && !log.Etcd && e.traces(p.Name) {
				w.to = log.End()
			}
		}
		witnesses = append(witnesses, w)
	}
	for _, log := range e.History.Logs {
		switch {
		case log.Kine:
			witnesses = append(witnesses, latencyWitness{source: v1alpha1.SourceKineLog, from: log.From, to: log.To})
		case log.Etcd && e.isBesideAPIServer(log):
			witnesses = append(witnesses, latencyWitness{source: v1alpha1.SourceEtcdLog, from: log.From, to: log.To, died: e.endsInCrash(log)})
		}
	}
	for _, audit := range e.History.Audits {
		if showsLatency(audit) {
			witnesses = append(witnesses, latencyWitness{source: v1alpha1.SourceAuditLog, from: audit.From, to: audit.Time()})
		}
	}
	return witnesses
}

func (e *evaluation) endsInCrash(etcd ledger.Log) bool {
	return slices.ContainsFunc(e.History.Episodes, func(episode ledger.Episode) bool {
		return slices.ContainsFunc(episode.Spans, func(s ledger.Span) bool {
			return s.Server == etcd.Name && slices.Contains(s.Causes, v1alpha1.EtcdCrashed) && !s.End.Before(etcd.To)
		})
	})
}

// isBesideAPIServer reports whether etcd's log is from the same time as the apiservers', if there are any.
func (e *evaluation) isBesideAPIServer(etcd ledger.Log) bool {
	near := func(from, to time.Time) bool { return from.Sub(etcd.To) <= compaction && etcd.From.Sub(to) <= 0 }
	return len(e.History.Processes) == 0 ||
		slices.ContainsFunc(e.History.Logs, func(log ledger.Log) bool { return !log.Etcd && near(log.From, log.End()) }) ||
		slices.ContainsFunc(e.History.Audits, func(audit ledger.Audit) bool { return near(audit.From, audit.Time()) })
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

func (e *evaluation) savedSourcesAtEnd() []v1alpha1.LatencySource {
	return sourcesOf(slices.DeleteFunc(e.savedLatency(), func(w latencyWitness) bool { return w.died || e.Now.Sub(w.to) > logPause }))
}

// latencyUnseen returns the first stretch in which saved logs cannot show a stall although they can later.
func (e *evaluation) latencyUnseen() (from, to time.Time, found bool) {
	if e.Cluster != nil {
		return from, to, false
	}
	witnesses := e.savedLatency()
	slices.SortFunc(witnesses, func(a, b latencyWitness) int { return a.from.Compare(b.from) })
	from, silence := e.History.From, compaction
	for _, w := range witnesses {
		if lastUnseen := w.from.Add(-silence); lastUnseen.After(from) && e.listed(from, lastUnseen) {
			return from, w.from, true
		}
		from, silence = evidence.Latest(from, w.to), logPause
	}
	return from, to, false
}

func (e *evaluation) savedLatencyRemedy() string {
	var release string
	for _, p := range e.History.Processes {
		release = p.Version
	}
	switch {
	case strings.Contains(release, "k3s"):
		return "These logs cannot show the database's latency. Save the whole journal of k3s, or start it with --kube-apiserver-arg=vmodule=trace=2."
	case len(e.History.Audits) > 0:
		return "These logs cannot show etcd latency. An audit log has it from Kubernetes 1.24, but not in 1.34.0 to 1.34.6 " +
			"or 1.35.0 to 1.35.3, and only if it shows its release or a slow request. Add etcd's own log if you have it."
	}
	return "These logs cannot show etcd latency. Add etcd's own log or the audit log from the same time, or start kube-apiserver with --vmodule=trace=2."
}

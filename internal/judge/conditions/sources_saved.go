package conditions

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/judge/apitime"
	"github.com/bootreport/bootreport/internal/judge/grouping"
	"github.com/bootreport/bootreport/internal/phrase"
)

func savedSources(in *Input, installed *grouping.Grouping) Sources {
	h := in.History
	witnesses := savedLatency(h)
	lastInstall := h.From
	for i := range installed.Components {
		lastInstall = evidence.Latest(lastInstall, installed.Components[i].LastSeen.Time)
	}
	s := Sources{
		states:  map[evidence.Source]source{evidence.Logs: {working, savedLogsAvailable(h, in.Now)}},
		cluster: &evidence.Cluster{LastInstall: lastInstall},
		latency: sourcesOf(slices.DeleteFunc(slices.Clone(witnesses), func(w latencyWitness) bool {
			return w.died || in.Now.Sub(w.to) > logPause
		})),
		latencyRemedy:    savedLatencyRemedy(h),
		showsAllInstalls: h.FirstBoot && logsGroups(h),
		webhooksProven:   (*Judgement).webhooksInSavedLogs,
	}
	if h.Damaged && len(h.Processes) > 0 {
		s.distrustLogs()
	}
	if in.Workloads != nil {
		s.ClusterNow, s.lacksObjects = in.Workloads.Saved.End, in.Workloads.Saved.Incomplete
	}
	s.Coverage = v1alpha1.Coverage{
		To: apitime.Optional(evidence.Latest(h.To, s.ClusterNow)), EtcdLatencySources: sourcesOf(witnesses), BlindSpots: savedBlindSpots(in),
	}
	if from, to, found := latencyUnseen(in, witnesses); found && len(s.latency) > 0 {
		s.Coverage.BlindSpots = append(s.Coverage.BlindSpots, v1alpha1.BlindSpot{
			Reason:  v1alpha1.BlindEtcdLatencyInvisible,
			Message: "Nothing shows etcd latency from " + apitime.Text(from) + " to " + apitime.Text(to) + ", so stalls in that time are missing. Add etcd's log from then.",
		})
	}
	return s
}

// distrustLogs keeps each condition that rests on the silence of a log from being True. A fault that the rest shows still counts.
func (s *Sources) distrustLogs() {
	damaged := conditionUnknown(v1alpha1.ReasonInputDamaged, "Part of the input could not be read, and it may show a failure. Save it again.")
	logs := source{unconfirmed, s.states[evidence.Logs].verdict}
	if logs.status != metav1.ConditionFalse {
		logs.verdict = damaged
	}
	s.states[evidence.Logs], s.states[evidence.Metrics] = logs, source{state: unavailable}
	s.showsAllInstalls = false
	s.webhooksProven = func(*Judgement) verdict { return damaged }
}

func savedLogsAvailable(h *ledger.History, now time.Time) verdict {
	if len(h.Processes) == 0 {
		return conditionUnknown(v1alpha1.ReasonNotInEvidence, "The saved logs hold no line from kube-apiserver. Add its log.")
	}
	// alive is the last moment at which an apiserver that did not go on to crash is known to have served.
	var alive time.Time
	var crashed ledger.Process
	for _, log := range h.Logs {
		switch p := h.LastProcess(log.Name); {
		case log.Etcd:
		case p.Crashed.After(crashed.Crashed):
			crashed = *p
		case p.Crashed.IsZero() && p.Served():
			alive = evidence.Latest(alive, log.End())
		}
	}
	for _, audit := range h.Audits {
		// The requests that a dying process still answers prove nothing.
		alive = evidence.Latest(alive, audit.Time().Add(-evidence.StartupLead))
	}
	switch {
	case crashed.Crashed.After(alive):
		crash := phrase.CrashOf(APIServerOf(&crashed))
		return conditionFalse(v1alpha1.ReasonAPIServerCrashed, "kube-apiserver %s. Its log ends there, at %s. %s",
			crash.Title, apitime.Text(crashed.Crashed), crash.Remedy)
	case alive.IsZero():
		return conditionUnknown(v1alpha1.ReasonNotInEvidence,
			"kube-apiserver started, but its log ends before it began to serve. Read the last lines for the cause.")
	}
	return conditionTrue(v1alpha1.ReasonSavedLogs, "Judged from saved logs, as of their last line at %s.", apitime.Text(now))
}

func onlyAudit(h *ledger.History) bool {
	return len(h.Audits) > 0 && !slices.ContainsFunc(h.Logs, func(log ledger.Log) bool { return !log.Etcd })
}

// logsGroups reports whether no apiserver is known to be too old to log new API groups, or an audit log shows them.
func logsGroups(h *ledger.History) bool {
	const firstLoggingGroups = 27
	return slices.ContainsFunc(h.Audits, func(a ledger.Audit) bool { return a.Writes }) ||
		!slices.ContainsFunc(h.Processes, func(p ledger.Process) bool {
			return minorOf(p.Version) != 0 && minorOf(p.Version) < firstLoggingGroups
		})
}

func showsFailedCalls(audit ledger.Audit) bool {
	const firstWithErrors = 24
	return audit.Writes && (audit.Version == "" || minorOf(audit.Version) >= firstWithErrors)
}

// minorOf returns 33 for v1.33.1, and 0 for a version that is not known.
func minorOf(release string) uint {
	if v, err := version.ParseGeneric(release); err == nil {
		return v.Minor()
	}
	return 0
}

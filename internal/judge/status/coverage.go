package status

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/history/workload"
)

func (e *evaluation) apiServers() []v1alpha1.APIServer {
	var list []v1alpha1.APIServer
	for _, p := range e.History.Processes {
		list = append(list, v1alpha1.APIServer{
			Name: p.Name, Version: p.Version,
			StartedAt: optional(p.Started), ServingAt: optional(p.Serving), StoppedAt: optional(p.Stopped),
			CrashedAt: optional(p.Crashed), CrashReason: p.Crash,
		})
	}
	return list
}

func (e *evaluation) coverage() v1alpha1.Coverage {
	c := v1alpha1.Coverage{FirstBoot: e.History.FirstBoot, From: optional(e.History.From), EtcdLatencySources: e.workingSources()}
	if e.Cluster == nil {
		c.To, c.EtcdLatencySources = optional(e.History.To), sourcesOf(e.savedLatency())
		if e.Workloads != nil {
			c.To = optional(evidence.Latest(e.History.To, e.Workloads.Saved.End))
		}
	}
	holes := e.History.Holes
	if evicted := e.History.Evicted; !evicted.From.IsZero() {
		holes = append(slices.Clip(holes), evidence.Hole{From: evicted.From, To: evicted.To, Reason: v1alpha1.HoleEvicted})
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

// newestKnownMinor is the last release of Kubernetes whose lines the tests have.
const newestKnownMinor = 38

// minorOf returns 33 for v1.33.1, and 0 for a version that is not known.
func minorOf(release string) uint {
	if v, err := version.ParseGeneric(release); err == nil {
		return v.Minor()
	}
	return 0
}

// logsGroups reports whether no apiserver is known to be too old to log new API groups, or an audit log shows them.
func (e *evaluation) logsGroups() bool {
	const firstLoggingGroups = 27
	return slices.ContainsFunc(e.History.Audits, func(a ledger.Audit) bool { return a.Writes }) ||
		!slices.ContainsFunc(e.History.Processes, func(p ledger.Process) bool {
			return minorOf(p.Version) != 0 && minorOf(p.Version) < firstLoggingGroups
		})
}

// unknownRelease returns the version of the last apiserver that is newer than any that is known, or "".
func (e *evaluation) unknownRelease() string {
	for _, p := range slices.Backward(e.History.Processes) {
		if minorOf(p.Version) > newestKnownMinor {
			return p.Version
		}
	}
	return ""
}

func (e *evaluation) blindSpots() []v1alpha1.BlindSpot {
	var spots []v1alpha1.BlindSpot
	add := func(applies bool, reason v1alpha1.BlindSpotReason, message string) {
		if applies {
			spots = append(spots, v1alpha1.BlindSpot{Reason: reason, Message: plain(message)})
		}
	}
	saved, noLog := e.Cluster == nil, len(e.History.Processes) == 0
	sources := e.workingSources()

	add(e.listsOnlyJudged(), v1alpha1.BlindOnlyJudgedListed,
		"A latched gate lists and counts only what it judges. For the cluster's history, and for holes in the log, "+
			"read a report with no latch: kubectl bootreport show "+v1alpha1.DefaultReportName+".")
	add(len(sources) == 0, v1alpha1.BlindEtcdLatencyInvisible, e.latencyRemedy())
	add(slices.Equal(sources, []v1alpha1.LatencySource{v1alpha1.SourceMetrics}), v1alpha1.BlindEtcdLatencyInvisible,
		"Only metrics show etcd latency here, so stalls from before sampling began are missing and times are approximate. "+
			"For exact ones, start kube-apiserver with --vmodule=trace=2.")
	if from, to, found := e.latencyUnseen(); found && len(sources) > 0 {
		add(true, v1alpha1.BlindEtcdLatencyInvisible, "Nothing shows etcd latency from "+clock(from)+" to "+clock(to)+
			", so stalls in that time are missing. Add etcd's log from then.")
	}
	add(e.unknownRelease() != "", v1alpha1.BlindUnknownRelease, fmt.Sprintf(
		"Kubernetes %s is newer than 1.%d, the last whose log this bootreport knows. A reworded line would be missed. "+
			"Upgrade bootreport.", e.unknownRelease(), newestKnownMinor))
	add(e.onlyAudit(), v1alpha1.BlindOnlyAuditLog,
		"An audit log has only the requests that its policy lists. It does not show restarts, an unreachable etcd, "+
			"a failing APIService or why a webhook was skipped. Add kube-apiserver's log for those.")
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
	add(!e.listsOnlyJudged() && (e.History.Evicted.Installs > 0 || !e.History.Evicted.From.IsZero()), v1alpha1.BlindHistoryFull,
		"The history is full, so entries between the first hour and the newest ones were dropped. "+
			"The summary still counts their gaps, calls and episodes, but not their components.")
	reason, message := e.workloadsBlindSpot()
	add(reason != "", reason, message)
	if !saved {
		for _, spot := range e.Cluster.BlindSpots {
			add(true, spot.Reason, spot.Message)
		}
	}
	return spots
}

func (e *evaluation) workloadsBlindSpot() (v1alpha1.BlindSpotReason, string) {
	const role = "The ClusterRole bootreport-workloads has the permissions that this needs."
	switch cluster := e.Cluster; {
	case cluster == nil:
		return e.savedWorkloadsBlindSpot()
	case cluster.Health[evidence.Workloads].Err != nil:
		return v1alpha1.BlindWorkloadsInvisible, fmt.Sprintf("Workloads cannot be read, so there is no critical path, and a gate "+
			"cannot see a rollout behind a webhook: %v. %s", cluster.Health[evidence.Workloads].Err, role)
	case cluster.Pods.Err != nil:
		return v1alpha1.BlindWorkloadsIncomplete, fmt.Sprintf("What workloads wait for cannot be seen: %v. %s", cluster.Pods.Err, role)
	case cluster.Releases.Err != nil:
		return v1alpha1.BlindWorkloadsIncomplete, fmt.Sprintf("The order of releases is inferred from their timing: %v. %s", cluster.Releases.Err, role)
	}
	return "", ""
}

func (e *evaluation) savedWorkloadsBlindSpot() (v1alpha1.BlindSpotReason, string) {
	const remedy = "Next time, wrap the install in kubectl bootreport record, or add the output of " +
		"kubectl get pods,deploy,sts,ds,jobs,events -A -o json."
	switch {
	case e.Workloads == nil:
		return v1alpha1.BlindWorkloadsInvisible, "A log does not show image pulls, crashes or rollouts. " + remedy
	case e.Workloads.Workloads[0].Basis == workload.FromKubelet:
		return v1alpha1.BlindWorkloadsIncomplete, "A kubelet's log shows image pulls, but not when a pod was ready, or a pod that never started. " + remedy
	case !e.Workloads.Saved.HasEvents:
		return v1alpha1.BlindWorkloadsIncomplete, "Without Events, most of the time before a container starts is not explained. " + remedy
	}
	return "", ""
}

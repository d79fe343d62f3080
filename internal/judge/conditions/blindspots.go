package conditions

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// blindSpotOrder is the order of the list in a status. Other reasons come last.
var blindSpotOrder = []v1alpha1.BlindSpotReason{
	v1alpha1.BlindEtcdLatencyInvisible, v1alpha1.BlindUnknownRelease, v1alpha1.BlindOnlyAuditLog, v1alpha1.BlindNoAPIServerLog,
	v1alpha1.BlindFirstBootMissing, v1alpha1.BlindAPIGroupsNotLogged, v1alpha1.BlindWebhooksNotProbed, v1alpha1.BlindHistoryFull,
}

type blindSpots []v1alpha1.BlindSpot

func (b *blindSpots) addIf(applies bool, reason v1alpha1.BlindSpotReason, message string) {
	if applies {
		*b = append(*b, v1alpha1.BlindSpot{Reason: reason, Message: message})
	}
}

// allBlindSpots adds those that any kind of evidence can have to those of its sources.
func (j *Judgement) allBlindSpots() blindSpots {
	h, spots := j.History, blindSpots(j.Coverage.BlindSpots)
	noLog, release := len(h.Processes) == 0, unknownRelease(h)
	spots.addIf(len(j.latency) == 0, v1alpha1.BlindEtcdLatencyInvisible, j.latencyRemedy)
	spots.addIf(j.onlyMetricsShowLatency(), v1alpha1.BlindEtcdLatencyInvisible,
		"Only metrics show etcd latency here, so stalls from before sampling began are missing and times are approximate. "+
			"For exact ones, start kube-apiserver with --vmodule=trace=2.")
	spots.addIf(release != "", v1alpha1.BlindUnknownRelease, fmt.Sprintf(
		"Kubernetes %s is newer than 1.%d, the last whose log this bootreport knows. A reworded line would be missed. "+
			"Upgrade bootreport.", release, newestKnownMinor))
	spots.addIf(noLog, v1alpha1.BlindNoAPIServerLog,
		"No kube-apiserver log has been read, so failed webhook calls are not listed. Save that log and run analyze on it.")
	spots.addIf(!noLog && !h.FirstBoot, v1alpha1.BlindFirstBootMissing,
		"The log does not show the cluster's first start, so earlier gaps and episodes are missing, and an API group "+
			"may be older than its first line. Save the log, or install the operator, before it is rotated.")
	spots.addIf(h.Evicted.Installs > 0 || !h.Evicted.From.IsZero(), v1alpha1.BlindHistoryFull,
		"The history is full, so entries between the first hour and the newest ones were dropped. "+
			"The summary still counts their gaps, calls and episodes, but not their components.")
	for i := range spots {
		spots[i].Message = plain(spots[i].Message)
	}
	rank := func(spot v1alpha1.BlindSpot) int {
		return cmp.Or(slices.Index(blindSpotOrder, spot.Reason)+1, len(blindSpotOrder)+1)
	}
	slices.SortStableFunc(spots, func(a, b v1alpha1.BlindSpot) int { return rank(a) - rank(b) })
	return spots
}

func liveBlindSpots(cluster *evidence.Cluster) blindSpots {
	const role = "The ClusterRoles bootreport-workloads and bootreport-known-kinds have the permissions that this needs."
	spot := func(reason v1alpha1.BlindSpotReason, text string, err error) blindSpots {
		return append(blindSpots{{Reason: reason, Message: fmt.Sprintf("%s: %v. %s", text, err, role)}}, cluster.BlindSpots...)
	}
	switch err := cluster.Health[evidence.Workloads].Err; {
	case err != nil:
		return spot(v1alpha1.BlindWorkloadsInvisible,
			"Workloads cannot be read, so there is no critical path, and a gate cannot see a rollout behind a webhook", err)
	case cluster.Pods.Err != nil:
		return spot(v1alpha1.BlindWorkloadsIncomplete, "What workloads wait for cannot be seen", cluster.Pods.Err)
	case cluster.Health[evidence.Installs].Err != nil:
		return spot(v1alpha1.BlindWorkloadsIncomplete, "A release that fails may be missing, and their order is inferred from timing", cluster.Health[evidence.Installs].Err)
	}
	return slices.Clone(cluster.BlindSpots)
}

func savedBlindSpots(in *Input) blindSpots {
	spots := blindSpots{{
		Reason: v1alpha1.BlindWebhooksNotProbed,
		Message: "A log shows failed calls only: a gap may have lasted past its last failure, and a broken webhook that nobody " +
			"called is missing. The operator probes webhooks.",
	}}
	spots.addIf(onlyAudit(in.History), v1alpha1.BlindOnlyAuditLog,
		"An audit log has only the requests that its policy lists. It does not show restarts, an unreachable etcd, "+
			"a failing APIService or why a webhook was skipped. Add kube-apiserver's log for those.")
	spots.addIf(!logsGroups(in.History), v1alpha1.BlindAPIGroupsNotLogged,
		"Before Kubernetes 1.27 the log does not show new API groups, so components appear only through their Services "+
			"and first objects. Run analyze on the cluster for the rest.")
	const remedy = "Next time, wrap the install in kubectl bootreport record, or add the output of " +
		"kubectl get pods,deploy,sts,ds,jobs,events -A -o json."
	spot := func(reason v1alpha1.BlindSpotReason, text string) blindSpots {
		return append(spots, v1alpha1.BlindSpot{Reason: reason, Message: text + " " + remedy})
	}
	switch {
	case in.Workloads == nil:
		return spot(v1alpha1.BlindWorkloadsInvisible, "A log does not show image pulls, crashes or rollouts.")
	case in.Workloads.Saved.HasInferredPods, in.Workloads.Saved.HasAges:
		return append(spots, excerptSpot(in.Workloads.Saved, remedy))
	case in.Workloads.Saved.HasLoggedPods:
		return spot(v1alpha1.BlindWorkloadsIncomplete, "A kubelet's log shows image pulls and failures, but not when a pod was ready, or a pod that got no node.")
	case !in.Workloads.Saved.HasEvents && len(in.Workloads.Workloads)+len(in.Workloads.StrayPods) > 0:
		return spot(v1alpha1.BlindWorkloadsIncomplete, "Without Events, most of the time before a container starts is not explained.")
	}
	return spots
}

// excerptSpot says what Events without their pods, and kubectl's text, leave out.
func excerptSpot(saved *workload.Contents, remedy string) v1alpha1.BlindSpot {
	var lacks []string
	if saved.HasInferredPods {
		lacks = append(lacks, "Events and tables show what is failing, but not when a pod became ready: its last start stands for that.")
	}
	if saved.HasDescribedPods && !saved.HasInferredPods {
		lacks = append(lacks, "kubectl describe does not say when a pod became ready, so its last start or failed probe stands for that.")
	}
	switch {
	case evidence.IsUndated(saved.End):
		lacks = append(lacks, "The text has ages but no date, so all times count back from a made-up one, "+
			evidence.Undated.Format(time.DateOnly)+".")
	case saved.HasAges:
		lacks = append(lacks, "Some times are worked out from the rounded ages in kubectl's text, and are estimates.")
	}
	return v1alpha1.BlindSpot{Reason: v1alpha1.BlindWorkloadsIncomplete, Message: strings.Join(append(lacks, remedy), " ")}
}

// newestKnownMinor is the last release of Kubernetes whose lines the tests have.
const newestKnownMinor = 38

// unknownRelease returns the version of the last apiserver that is newer than any that is known, or "".
func unknownRelease(h *ledger.History) string {
	for _, p := range slices.Backward(h.Processes) {
		if minorOf(p.Version) > newestKnownMinor {
			return p.Version
		}
	}
	return ""
}

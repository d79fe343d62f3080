package finding

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

var blindSpotTitles = map[v1alpha1.BlindSpotReason]string{
	v1alpha1.BlindEtcdLatencyInvisible: "Slow etcd requests",
	v1alpha1.BlindAPIGroupsNotLogged:   "When API groups were added",
	v1alpha1.BlindFirstBootMissing:     "The cluster's first start",
	v1alpha1.BlindNoAPIServerLog:       "Failed webhook calls",
	v1alpha1.BlindOnlyAuditLog:         "What only the apiserver's log shows",
	v1alpha1.BlindUnknownRelease:       "Lines that a new release has reworded",
	v1alpha1.BlindWebhooksNotProbed:    "Whether uncalled webhooks work",
	v1alpha1.BlindWorkloadsInvisible:   "Where the time went",
	v1alpha1.BlindWorkloadsIncomplete:  "Part of what workloads waited for",
	v1alpha1.BlindRolloutsForgotten:    "Most of the install",
	v1alpha1.BlindKindsUnreadable:      "Part of what installs wait for",
	v1alpha1.BlindHistoryFull:          "Part of the history",
	v1alpha1.BlindCheckpointUnusable:   "The history before the operator's last start",
	v1alpha1.BlindInputDamaged:         "What could not be read of the input",
	v1alpha1.BlindOnlyJudgedListed:     "The rest of the cluster",
	v1alpha1.BlindLogBeginsLate:        "The beginning of one apiserver's log",
	v1alpha1.BlindCallsNotCounted:      "Whether more webhook calls failed",
	v1alpha1.BlindOutOfDate:            "What happened afterwards",
	v1alpha1.BlindOtherClusters:        "Other clusters",
}

var holeRemedies = map[v1alpha1.HoleReason]string{
	v1alpha1.HoleRotated:      "Raise the kubelet's containerLogMaxSize, or install the operator earlier.",
	v1alpha1.HoleClockStepped: "Synchronise the node's clock before the control plane starts.",
	v1alpha1.HoleEvicted:      "Save the report earlier, before old entries are dropped.",
}

// ObjectsAlone reports whether the evidence has no log of the control plane: it is saved objects, or a cluster that hides
// its control plane.
func ObjectsAlone(status *v1alpha1.ClusterBootstrapReportStatus) bool {
	logs := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionLogsAvailable)
	hidden := logs != nil && logs.Reason == v1alpha1.ReasonNoAPIServerPods
	return status.Coverage.From == nil && status.Coverage.HasBlindSpot(v1alpha1.BlindNoAPIServerLog) && (status.Coverage.To != nil || hidden)
}

// withoutLogs are the blind spots that follow from having objects alone. Their messages ask for flags of the apiserver.
var withoutLogs = []v1alpha1.BlindSpotReason{v1alpha1.BlindNoAPIServerLog, v1alpha1.BlindEtcdLatencyInvisible, v1alpha1.BlindWebhooksNotProbed}

// controlPlaneUnseen stands for all of those.
func (h history) controlPlaneUnseen() Finding {
	f := Finding{Title: "Failed webhook calls, and etcd", Evidence: "Objects do not show them"}
	switch {
	case slices.ContainsFunc(h.Stuck, func(s v1alpha1.Stuck) bool { return s.Cause == v1alpha1.StuckKubeletExits }):
		return Finding{Title: "The control plane", Evidence: "A dead kubelet starts no pod. On a control plane node, that is why there is no kube-apiserver."}
	case len(h.Coverage.EtcdLatencySources) > 0:
		f.Title, f.Evidence = "Each failed webhook call and slow etcd request", "The control plane's logs are hidden, and its metrics only count them"
	case h.Coverage.CallsCounted:
		f.Title, f.Evidence = "When and why webhook calls failed, and etcd", "The control plane's logs are hidden, and its metrics only count the calls"
	case !h.saved():
		f.Evidence = "The control plane's logs are hidden, as on any managed cluster"
	}
	if ready := meta.FindStatusCondition(h.Conditions, v1alpha1.ConditionReady); ready != nil && ready.Status == metav1.ConditionUnknown {
		f.Evidence += ", so readiness is unknown"
	}
	f.Evidence += "."
	f.Steps = Advise("If you can get kube-apiserver's log or the audit log, analyze that too.")
	return f
}

// unseen is what the evidence cannot show. A blind spot's message holds its remedy.
func (h history) unseen() []Finding {
	var findings []Finding
	spots := h.Coverage.BlindSpots
	if ObjectsAlone(h.ClusterBootstrapReportStatus) {
		findings = append(findings, h.controlPlaneUnseen())
		spots = slices.DeleteFunc(slices.Clone(spots), func(spot v1alpha1.BlindSpot) bool { return slices.Contains(withoutLogs, spot.Reason) })
	}
	for _, spot := range spots {
		findings = append(findings, Finding{Title: cmp.Or(blindSpotTitles[spot.Reason], string(spot.Reason)), Steps: Advise(spot.Message)})
	}
	findings = append(findings, h.unverified()...)
	if holes := h.Coverage.Holes; len(holes) > 0 {
		longest, total := holes[0], time.Duration(0)
		for _, hole := range holes {
			total += hole.To.Sub(hole.From.Time)
			if hole.To.Sub(hole.From.Time) > longest.To.Sub(longest.From.Time) {
				longest = hole
			}
		}
		findings = append(findings, Finding{
			From: longest.From.Time, To: longest.To.Time,
			Title: fmt.Sprintf("%s of log, in %s", phrase.Duration(total), phrase.Count(len(holes), "hole")),
			Evidence: fmt.Sprintf("The longest is at %s, reason %s. Counts may be too low.",
				h.clock.When(longest.From.Time, longest.To.Time), longest.Reason),
			Steps: Advise(cmp.Or(holeRemedies[longest.Reason], "Analyze the node's /var/log/pods, which may still have the lines.")),
		})
	}
	if cut := omissions(h.Omitted); len(cut) > 0 {
		findings = append(findings, Finding{
			Title:    "Entries cut to keep the report small",
			Evidence: fmt.Sprintf("Left out: %s.", phrase.List(cut, len(cut))),
			Steps:    Advise("Narrow the report with since and until."),
		})
	}
	for i := range findings {
		findings[i].Topic, findings[i].Severity = Coverage, Unseen
	}
	return findings
}

// unverified are the webhooks with no proof either way, in one finding for each reason.
func (h history) unverified() []Finding {
	unproven := slices.DeleteFunc(slices.Clone(h.Webhooks), func(hook v1alpha1.Webhook) bool {
		toldAsDowntime := hook.Reason == v1alpha1.WebhookNoAnswer && h.downtime.Of(hook.Name).Ongoing()
		return hook.State != v1alpha1.WebhookUnverified || hook.Reason == v1alpha1.WebhookUnused || toldAsDowntime
	})
	var findings []Finding
	for _, hooks := range groupBy(unproven, func(hook v1alpha1.Webhook) v1alpha1.WebhookReason { return hook.Reason }) {
		var names []string
		reason, sharedService := hooks[0].Reason, hooks[0].Service
		for _, hook := range hooks {
			names = union(names, hook.Name)
			if hook.Service != sharedService {
				sharedService = ""
			}
		}
		findings = append(findings, Finding{
			Title:    "Whether " + phrase.List(names, 3) + " would answer",
			Evidence: fmt.Sprintf("Unverified: %s.", phrase.Reason(reason)),
			Steps:    Advise(phrase.Remedy(reason, sharedService)),
		})
	}
	return findings
}

func omissions(o v1alpha1.Omitted) []string {
	var cut []string
	add := func(n int64, noun string) {
		if n > 0 {
			cut = append(cut, phrase.Count(n, noun))
		}
	}
	add(o.Components, "component")
	add(o.Evidence, "component part")
	add(o.Stuck, "root")
	add(o.Workloads, "workload")
	add(o.CriticalPath, "short path segment")
	add(o.Webhooks, "webhook")
	add(o.WebhookGaps, "webhook gap")
	add(o.WebhookDowntime, "webhook downtime period")
	add(o.EtcdEpisodes, "etcd episode")
	add(o.APIServers, "apiserver start")
	add(o.Holes, "hole")
	return cut
}

package render

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
	"github.com/bootreport/bootreport/internal/present/finding"
)

// headline is the first line of every view. Its tone decides whether the report gets a tick.
func (v view) headline() (tone, string) {
	installs := meta.FindStatusCondition(v.report.Status.Conditions, v1alpha1.ConditionInstallsHealthy)
	switch {
	case len(v.Roots) > 0 && v.Verdict != v1alpha1.VerdictPending:
		return bad, v.stuckHeadline()
	case v.lostHeadline() != "":
		return muted, v.lostHeadline()
	case v.Verdict == v1alpha1.VerdictUnknown && installs != nil && finding.ObjectsAlone(&v.report.Status):
		return v.installsHeadline(installs)
	}
	return v.verdictHeadline(installs)
}

// lostHeadline is for a report that shows no fault, but has lost the evidence that might.
func (v view) lostHeadline() string {
	coverage := &v.report.Status.Coverage
	if v.Verdict != v1alpha1.VerdictReady && v.Verdict != v1alpha1.VerdictUnknown {
		return ""
	}
	lead := "Readiness unknown" + v.forNamespace()
	if troubles := v.troubles(); len(troubles) > 0 {
		lead += ", after " + phrase.List(troubles, len(troubles))
	}
	switch reason := meta.FindStatusCondition(v.report.Status.Conditions, v1alpha1.ConditionReady).Reason; {
	case reason == v1alpha1.ReasonClusterGone:
		return lead + ": the cluster went away"
	case reason == v1alpha1.ReasonRecordingUnfinished:
		return lead + ": the recording is not finished"
	case reason == v1alpha1.ReasonStale:
		return lead + ": the report may be stale"
	case coverage.HasBlindSpot(v1alpha1.BlindOtherClusters):
		return lead + ": the command used other clusters too"
	case coverage.HasBlindSpot(v1alpha1.BlindInputDamaged) && !finding.ObjectsAlone(&v.report.Status):
		return lead + ": part of the input could not be read"
	}
	return ""
}

func (v view) forNamespace() string {
	if v.namespace == "" {
		return ""
	}
	return " for namespace " + v.namespace
}

// installsHeadline is for a report that cannot say whether the cluster is ready, but may say how its installs are doing.
func (v view) installsHeadline(installs *metav1.Condition) (tone, string) {
	where := v.forNamespace()
	switch {
	case installs.Reason == v1alpha1.ReasonInstalling:
		return muted, "Still installing" + where
	case installs.Status != metav1.ConditionTrue:
		return muted, "Cannot tell whether anything is stuck" + where
	case v.warnings() > 0:
		return warn, "Nothing is stuck" + where + ", but see " + phrase.Count(v.warnings(), "warning")
	}
	return info, "Nothing is stuck" + where // It has no tick, since that would be read as Ready.
}

func (v view) verdictHeadline(installs *metav1.Condition) (tone, string) {
	when := v.forNamespace()
	if v.report.Status.Coverage.To != nil && v.report.Status.Coverage.From != nil {
		when += " at the end of the log"
	}
	troubles := v.troubles()
	after := ""
	if told := slices.Concat(troubles, v.endedDowntime()); len(told) > 0 {
		after = ", after " + phrase.List(told, len(told))
	}
	if down := v.stillDown(); down > 0 {
		after += ", with " + phrase.Count(down, "webhook") + " still down"
	}
	switch v.Verdict {
	case v1alpha1.VerdictPending:
		if v.report.Request() != v.report.Status.LastHandledRequest {
			return muted, "Not judged yet: the operator has not handled the latest requestedAt"
		}
		return muted, "Not judged yet: the operator has not seen this spec"
	case v1alpha1.VerdictStalled:
		return bad, "Stalled" + after
	case v1alpha1.VerdictNotReady:
		return bad, "Not ready" + when + after
	case v1alpha1.VerdictUnknown:
		if installs != nil && installs.Reason == v1alpha1.ReasonInstalling {
			return warn, "Still installing" + when + after
		}
		return warn, "Readiness unknown" + when + after
	}
	if v.hasCondition(bad) {
		return warn, "Ready by its spec, but a condition is failing" + when
	}
	if v.hasCondition(muted) {
		return muted, "Ready by its spec, but a condition is unknown" + when + after
	}
	warnings := v.warnings()
	switch {
	case len(troubles) > 0, warnings > 0 && after != "":
		return warn, "Ready" + when + after
	case warnings > 0:
		return warn, "Ready" + when + ", with " + phrase.Count(warnings, "warning")
	case after != "":
		return good, "Ready" + when + after
	case v.report.Status.Coverage.ListsOnlyJudged():
		return good, "Ready, and latched"
	case installs != nil && finding.ObjectsAlone(&v.report.Status):
		return good, "Ready" + when + ": nothing is stuck"
	default:
		return good, "Ready" + when + ": no webhook gap or etcd trouble seen"
	}
}

// warnings counts the findings that a green tick would contradict.
func (v view) warnings() int {
	n := 0
	for _, f := range slices.Concat(v.Unready, v.Findings) {
		if f.Severity <= finding.Warning {
			n++
		}
	}
	return n
}

func (v view) hasCondition(tone tone) bool {
	return slices.ContainsFunc(v.conditions, func(c condition) bool { return c.Tone == tone })
}

func (v view) troubles() []string {
	status := &v.report.Status
	var parts []string
	webhookGaps, apiServiceGaps, routine := status.Summary.WebhookGaps, 0, finding.Routine(v.report)
	for _, gap := range status.WebhookGaps {
		if gap.Type == v1alpha1.GapAPIService {
			webhookGaps--
		}
		if gap.Type == v1alpha1.GapAPIService && !routine(gap) {
			apiServiceGaps++
		}
	}
	if crashes := countCrashes(status.APIServers); crashes == 1 {
		parts = append(parts, "1 apiserver crash")
	} else if crashes > 1 {
		parts = append(parts, fmt.Sprintf("%d apiserver crashes", crashes))
	}
	if webhookGaps > 0 {
		parts = append(parts, phrase.Count(webhookGaps, "webhook gap"))
	}
	if apiServiceGaps > 0 {
		parts = append(parts, phrase.Count(apiServiceGaps, "APIService gap"))
	}
	if status.Summary.EtcdEpisodes > int64(len(status.Etcd.Episodes)) {
		return append(parts, phrase.Count(status.Summary.EtcdEpisodes, "etcd episode"))
	}
	episodes := map[string]int{}
	for _, e := range status.Etcd.Episodes {
		episodes[finding.EpisodeName(e)]++
	}
	for _, name := range slices.Sorted(maps.Keys(episodes)) {
		parts = append(parts, phrase.Count(episodes[name], name))
	}
	return parts
}

func countCrashes(servers []v1alpha1.APIServer) int {
	n := 0
	for _, server := range servers {
		if server.CrashedAt != nil {
			n++
		}
	}
	return n
}

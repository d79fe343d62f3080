package finding

import "github.com/bootreport/bootreport/api/v1alpha1"

// Complete reports whether the evidence begins in time and has no holes, so that what it does not show did not happen.
func Complete(report *v1alpha1.ClusterBootstrapReport) bool {
	coverage, since := &report.Status.Coverage, report.Spec.Since
	beginsInTime := coverage.FirstBoot || (since != nil && coverage.From != nil && !since.Time.Before(coverage.From.Time))
	return beginsInTime && len(coverage.Holes) == 0
}

// Sees reports whether the evidence could show trouble of a topic, so that having no finding is good news.
func Sees(report *v1alpha1.ClusterBootstrapReport, topic Topic) bool {
	h := historyOf(report)
	if h.Coverage.ListsOnlyJudged() {
		return false
	}
	switch topic {
	case Etcd:
		return Complete(report) && len(h.Coverage.EtcdLatencySources) > 0 && h.Omitted.EtcdEpisodes == 0 &&
			(!h.saved() || !h.Coverage.HasBlindSpot(v1alpha1.BlindEtcdLatencyInvisible))
	case Coverage:
		return len(h.unseen()) == 0
	case Workloads:
		return len(h.Workloads) > 0 && !h.Coverage.HasBlindSpot(v1alpha1.BlindWorkloadsInvisible) && !h.Coverage.HasBlindSpot(v1alpha1.BlindWorkloadsIncomplete)
	case Pace:
		return len(h.Components) > 0
	case Webhooks:
		return Complete(report) && !h.Coverage.HasBlindSpot(v1alpha1.BlindNoAPIServerLog) && h.Omitted.WebhookGaps == 0
	default:
		return Complete(report) && !h.Coverage.HasBlindSpot(v1alpha1.BlindNoAPIServerLog) && !h.Coverage.HasBlindSpot(v1alpha1.BlindOnlyAuditLog)
	}
}

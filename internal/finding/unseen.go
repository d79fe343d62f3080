package finding

import (
	"cmp"
	"fmt"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/phrase"
)

var blindSpotTitles = map[v1alpha1.BlindSpotReason]string{
	v1alpha1.BlindEtcdLatencyInvisible: "Slow etcd requests",
	v1alpha1.BlindAPIGroupsNotLogged:   "When API groups were added",
	v1alpha1.BlindFirstBootMissing:     "The cluster's first start",
	v1alpha1.BlindNoAPIServerLog:       "Failed webhook calls",
	v1alpha1.BlindWebhooksNotProbed:    "Whether uncalled webhooks work",
	v1alpha1.BlindHistoryFull:          "Part of the history",
	v1alpha1.BlindCheckpointUnusable:   "The history before the operator's last start",
}

var holeRemedies = map[v1alpha1.HoleReason]string{
	v1alpha1.HoleRotated:      "Raise the kubelet's containerLogMaxSize, or install the operator earlier.",
	v1alpha1.HoleClockStepped: "Synchronise the node's clock before the control plane starts.",
	v1alpha1.HoleEvicted:      "Save the report while the stretch that matters is still in it.",
}

// unseen is what the evidence cannot show. A blind spot's message holds its remedy.
func (h history) unseen() []Finding {
	var findings []Finding
	for _, spot := range h.Coverage.BlindSpots {
		findings = append(findings, Finding{Title: cmp.Or(blindSpotTitles[spot.Reason], string(spot.Reason)), Remedy: spot.Message})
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
			Remedy: cmp.Or(holeRemedies[longest.Reason], "Analyze the node's /var/log/pods, which may still have the lines."),
		})
	}
	if cut := omissions(h.Omitted); len(cut) > 0 {
		findings = append(findings, Finding{
			Title:    "Entries cut to keep the report small",
			Evidence: fmt.Sprintf("Left out: %s.", phrase.List(cut, len(cut))),
			Remedy:   "Narrow the report with since and until.",
		})
	}
	for i := range findings {
		findings[i].Topic, findings[i].Severity = Coverage, Unseen
	}
	return findings
}

// unverified are the webhooks that pass only because nothing speaks against them.
func (h history) unverified() []Finding {
	var findings []Finding
	for _, kind := range []struct {
		reason v1alpha1.WebhookReason
		remedy string
	}{
		{v1alpha1.WebhookProbesDisabled, "Probes are off: --probe-webhooks turns them on, inside the cluster."},
		{v1alpha1.WebhookProbeInconclusive, "Probes get no answer: check for a NetworkPolicy in their way."},
		{v1alpha1.WebhookExternalAddress, "An address outside the cluster is never probed: a dry-run request shows whether it answers."},
	} {
		var names []string
		for _, hook := range h.Webhooks {
			if hook.State == v1alpha1.WebhookUnverified && hook.Reason == kind.reason {
				names = union(names, []string{hook.Name})
			}
		}
		if len(names) > 0 {
			findings = append(findings, Finding{Title: "Whether " + phrase.List(names, 3) + " would answer", Remedy: kind.remedy})
		}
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
	add(o.Webhooks, "webhook")
	add(o.WebhookGaps, "webhook gap")
	add(o.EtcdEpisodes, "etcd episode")
	add(o.APIServers, "apiserver start")
	add(o.Holes, "hole")
	return cut
}

// Sees reports whether the evidence could show trouble of a topic, so that having no finding is good news.
func Sees(report *v1alpha1.ClusterBootstrapReport, topic Topic) bool {
	h := history{ClusterBootstrapReportStatus: &report.Status}
	since, from := report.Spec.Since, h.Coverage.From
	begunInTime := !h.blindTo(v1alpha1.BlindFirstBootMissing) || (since != nil && from != nil && !since.Time.Before(from.Time))
	whole := begunInTime && len(h.Coverage.Holes) == 0
	switch topic {
	case Etcd:
		return whole && len(h.Coverage.EtcdLatencySources) > 0
	case Coverage:
		return len(h.unseen()) == 0
	case Pace:
		return len(h.Components) > 0
	default:
		return whole && !h.blindTo(v1alpha1.BlindNoAPIServerLog)
	}
}

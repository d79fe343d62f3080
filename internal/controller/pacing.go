package controller

import (
	"slices"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/report"
)

// change says how urgent the difference between two statuses is.
type change int

const (
	// detail moves only counts and times.
	detail change = iota
	// news is anything else that can wait for the budget: a gap, an episode, a component, a gate that opens again.
	news
	// opening is the first Ready of a generation. A rollout is waiting for it, and it comes only once, so it goes
	// ahead of the news with which a bootstrap uses up the budget.
	opening
	// closing must be written whatever it costs, because the stored status says that something is fine when it is not.
	closing
)

func classify(old, updated *v1alpha1.ClusterBootstrapReportStatus) change {
	closes := slices.ContainsFunc(old.Conditions, func(was metav1.Condition) bool {
		return was.Type != v1alpha1.ConditionStalled && was.Status == metav1.ConditionTrue &&
			!meta.IsStatusConditionTrue(updated.Conditions, was.Type)
	})
	if closes || old.ObservedGeneration != updated.ObservedGeneration {
		return closing
	}
	if old.FirstReadyAt == nil && updated.FirstReadyAt != nil {
		return opening
	}
	sameCondition := func(a, b metav1.Condition) bool {
		return a.Type == b.Type && a.Status == b.Status && a.Reason == b.Reason && a.Message == b.Message
	}
	a, b := old.Summary, updated.Summary
	if a.Components == b.Components && a.WebhookGaps == b.WebhookGaps && a.EtcdEpisodes == b.EtcdEpisodes &&
		len(old.APIServers) == len(updated.APIServers) && len(old.Coverage.Holes) == len(updated.Coverage.Holes) &&
		slices.EqualFunc(old.Conditions, updated.Conditions, sameCondition) &&
		slices.Equal(old.Webhooks, updated.Webhooks) &&
		slices.Equal(old.Coverage.BlindSpots, updated.Coverage.BlindSpots) &&
		slices.Equal(old.Coverage.EtcdLatencySources, updated.Coverage.EtcdLatencySources) &&
		slices.EqualFunc(old.WebhookGaps, updated.WebhookGaps, func(a, b v1alpha1.WebhookGap) bool { return a.State == b.State }) {
		return detail
	}
	return news
}

// Our writes load the etcd that is being judged, and etcd keeps every revision until it is compacted. The rate and
// the burst together stay under 10 MiB in any minute.
const (
	bytesPerMinute = 5 << 20
	burstBytes     = 5 << 19

	// With more than fewReports, each status gets less room, so that a round of writes fits in the burst.
	fewReports       = 8
	smallStatusBytes = 40 << 10

	// Counts are spaced out by a share of the time since the last news, so a webhook that is dead for days costs little.
	detailSpacing, maxDetailSpacing, detailShare = 2 * time.Second, time.Minute, 8

	minBackoff, maxBackoff = 500 * time.Millisecond, 5 * time.Second
)

func statusBytes(reports int) int {
	if reports > fewReports {
		return smallStatusBytes
	}
	return report.DefaultMaxBytes
}

// budget is the bytes that all reports and the checkpoint may write.
type budget struct{ *rate.Limiter }

func newBudget() *budget { return &budget{rate.NewLimiter(bytesPerMinute/60.0, burstBytes)} }

// spend takes bytes, on credit if need be, and returns when they will have been earned.
func (b *budget) spend(bytes int, now time.Time) time.Time {
	return now.Add(b.ReserveN(now, bytes).DelayFrom(now))
}

// pacing decides when one report may be written.
type pacing struct {
	// written is the time of the last write, and told that of the last one with more than details.
	written, told time.Time
	// pending is the change that is about to be written.
	pending change
	// revision is the ledger's at the last write.
	revision uint64
	// slot is a time for which the budget has been charged.
	slot    time.Time
	retry   time.Time
	backoff time.Duration
}

// schedule returns when to write a change, and whether to write it at all.
func (p *pacing) schedule(b *budget, c change, revision uint64, bytes int, now time.Time) (time.Time, bool) {
	p.pending = c
	spacing := min(max(p.written.Sub(p.told)/detailShare, detailSpacing), maxDetailSpacing)
	switch {
	// Nothing but echoes of our own writes has moved the counts. They go out with the next real change.
	case c == detail && revision == p.revision && !p.written.IsZero():
		return time.Time{}, false
	// A webhook that refuses our write logs a failure, which must not bring on the next try.
	case p.retry.After(now):
		return p.retry, true
	case !p.slot.IsZero():
	case c == detail && now.Sub(p.written) < spacing:
		return p.written.Add(spacing), true
	case c == detail && b.TokensAt(now) < burstBytes*7/8:
		return now.Add(detailSpacing), true // The burst is kept for news.
	default:
		p.slot = b.spend(bytes, now)
	}
	if c == opening || c == closing {
		return now, true
	}
	return p.slot, true
}

func (p *pacing) wrote(revision uint64, now time.Time) {
	if p.pending != detail || p.told.IsZero() {
		p.told = now
	}
	*p = pacing{written: now, told: p.told, revision: revision}
}

func (p *pacing) failed(now time.Time) {
	p.backoff = min(max(2*p.backoff, minBackoff), maxBackoff)
	p.retry = now.Add(p.backoff)
}

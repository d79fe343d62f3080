package controller

import (
	"time"

	"golang.org/x/time/rate"
)

// Our writes load the etcd that is being judged, and etcd keeps every revision until it is compacted. The rate and
// the burst together stay under 10 MiB in any minute.
const (
	bytesPerMinute = 5 << 20
	bytesPerSecond = bytesPerMinute / 60.0
	burstBytes     = 5 << 19

	// Counts are spaced out by a share of the time since the last news, so a webhook that is dead for days costs little.
	minCountSpacing, maxCountSpacing, countSpacingShare = 2 * time.Second, time.Minute, 8

	minBackoff, maxBackoff = 500 * time.Millisecond, 5 * time.Second
)

// budget is the bytes that all reports and the checkpoint may write.
type budget struct{ limiter *rate.Limiter }

func newBudget() budget { return budget{rate.NewLimiter(bytesPerSecond, burstBytes)} }

// balance is negative while the budget is in debt.
func (b budget) balance(now time.Time) float64 { return b.limiter.TokensAt(now) }

// charge takes bytes, on credit if need be.
func (b budget) charge(bytes int, now time.Time) { b.limiter.ReserveN(now, bytes) }

// pacing is what the time of a report's next write depends on.
type pacing struct {
	lastWriteAt time.Time
	// lastSignificantWriteAt is the time of the last write that changed more than counts.
	lastSignificantWriteAt time.Time
	// paidAt is when the budget has earned the next write. It is zero until that write has been charged.
	paidAt time.Time
	// retryAt and backoff are set after a write has failed.
	retryAt time.Time
	backoff time.Duration
}

// nextCountWriteAt is the earliest time for a write that changes only counts.
func (p *pacing) nextCountWriteAt() time.Time {
	withoutNews := p.lastWriteAt.Sub(p.lastSignificantWriteAt)
	return p.lastWriteAt.Add(min(max(withoutNews/countSpacingShare, minCountSpacing), maxCountSpacing))
}

func (p *pacing) noteWrite(written change, now time.Time) {
	significantAt := p.lastSignificantWriteAt
	if written > countChange || significantAt.IsZero() {
		significantAt = now
	}
	*p = pacing{lastWriteAt: now, lastSignificantWriteAt: significantAt}
}

func (p *pacing) noteFailure(now time.Time) {
	p.backoff = min(max(2*p.backoff, minBackoff), maxBackoff)
	p.retryAt = now.Add(p.backoff)
}

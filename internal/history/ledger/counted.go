package ledger

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
)

// Counted is what the apiservers' counters show of failed calls. Its times are on an apiserver's clock. It is not saved, and is
// never worth a write, since a counter cannot tell the failures that our own writes cause from others.
type Counted struct {
	// From and LostUntil are the latest sample's CountedFrom and LostUntil. No failed call after both is missing.
	From, LostUntil time.Time
	// ClusterCreatedAt is zero until the objects are listed.
	ClusterCreatedAt time.Time
	Failures         []CountedFailures
	// Full is true if Failures had no room for some.
	Full bool
}

// CountedFailures are calls to one webhook that failed somewhere between two times.
type CountedFailures struct {
	evidence.CounterKey
	From, To     time.Time
	Closed, Open int64
	// FirstScrape is true if they are all that a process had counted when it was first scraped.
	FirstScrape bool
}

const (
	maxCounted = 1024
	// countedSilence is how long a webhook must have had no failure for the next one to get an entry of its own.
	countedSilence = time.Minute
	// startJitter is how much two estimates of one process's start differ.
	startJitter = 2 * time.Second
)

func (l *Ledger) countFailures(sample *evidence.Sample, skew time.Duration) {
	update := func(known *time.Time, sampled time.Time) {
		if !sampled.IsZero() {
			sampled = sampled.UTC().Add(-skew)
		}
		if sampled.Sub(*known).Abs() > startJitter {
			*known = sampled
			l.quietChanges++
		}
	}
	update(&l.counted.From, sample.CountedFrom)
	update(&l.counted.LostUntil, sample.LostUntil)
	add := func(counts map[evidence.CounterKey]evidence.Calls, since time.Time) {
		for key, calls := range counts {
			if calls.Failed > 0 {
				l.quietChanges++
				l.counted.add(CountedFailures{
					CounterKey: key, From: since.UTC().Add(-skew), To: sample.To.UTC().Add(-skew),
					Closed: calls.Failed - calls.Skipped, Open: calls.Skipped, FirstScrape: since.Equal(sample.StartedAt),
				})
			}
		}
	}
	add(sample.Earlier, sample.StartedAt)
	add(sample.Calls, sample.From)
}

func (c *Counted) add(f CountedFailures) {
	isFull := len(c.Failures) == maxCounted
	for i := range slices.Backward(c.Failures) {
		last := &c.Failures[i]
		if last.CounterKey == f.CounterKey && !last.FirstScrape && !f.FirstScrape && (isFull || f.From.Sub(last.To) < countedSilence) {
			last.From, last.To = evidence.Earliest(last.From, f.From), evidence.Latest(last.To, f.To)
			last.Closed, last.Open = last.Closed+f.Closed, last.Open+f.Open
			return
		}
	}
	if isFull {
		c.Full = true
	} else {
		c.Failures = append(c.Failures, f)
	}
}

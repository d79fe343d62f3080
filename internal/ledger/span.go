package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/signal"
)

// Span is one witness's part of an etcd episode.
type Span struct {
	Kind   v1alpha1.EpisodeKind   `json:"kind"`
	Source v1alpha1.LatencySource `json:"source"`
	Server string                 `json:"server,omitempty"`
	Start  time.Time              `json:"start"`
	End    time.Time              `json:"end"`
	Skew   time.Duration          `json:"skew,omitempty"`
	Slow   int64                  `json:"slow,omitempty"`
	Errors int64                  `json:"errors,omitempty"`
	Worst  time.Duration          `json:"worst,omitempty"`
	Leases []string               `json:"leases,omitempty"`
	// Shared is true if the trouble was etcd's as a whole, and not one apiserver's link to its member.
	Shared bool `json:"shared,omitempty"`
}

// SlowRequests are requests of the last hour that waited on etcd. EtcdHealthy compares them with a spec's limits.
type SlowRequests struct {
	// At is when they ended, on our clock.
	At time.Time `json:"at"`
	// Latency is zero for a request that timed out, which is over every limit.
	Latency time.Duration `json:"latency,omitempty"`
	Count   int64         `json:"count"`
	// Counter tells apart the witnesses that count the same requests.
	Counter string `json:"counter"`
}

const (
	stallSilence = time.Second
	// outageSilence is long because clients back off.
	outageSilence = 10 * time.Second
	// slowMemory is the longest window that a spec can ask for.
	slowMemory = time.Hour
)

func (l *Ledger) addWait(w Witness, f signal.EtcdWait) {
	span := Span{
		Kind: v1alpha1.EpisodeStall, Source: v1alpha1.SourceTraces, Server: w.Name,
		Start: f.Start, End: f.End, Skew: w.Skew, Slow: 1, Worst: f.Latency,
	}
	if w.Etcd {
		span.Source = v1alpha1.SourceEtcdLog
	}
	if f.Lease != "" {
		span.Leases = []string{f.Lease}
	}
	l.addSpan(span)
	l.addSlow(SlowRequests{At: f.End.Add(w.Skew), Latency: f.Latency, Count: 1, Counter: span.counter()})
}

func (l *Ledger) addTrouble(w Witness, f signal.EtcdFailed) {
	span := Span{
		Kind: v1alpha1.EpisodeStall, Source: v1alpha1.SourceClientErrors, Server: w.Name,
		Start: f.Time(), End: f.Time(), Skew: w.Skew, Errors: 1,
	}
	if w.Etcd {
		span.Source = v1alpha1.SourceEtcdLog
	}
	switch f.Trouble {
	case signal.Unreachable, signal.NoLeader:
		// A member that is cut off from the others has no leader while they have one.
		span.Kind = v1alpha1.EpisodeOutage
	case signal.OutOfSpace:
		span.Kind, span.Shared = v1alpha1.EpisodeOutage, true
	case signal.TimedOut, signal.Overloaded:
		l.addSlow(SlowRequests{At: f.Time().Add(w.Skew), Count: 1, Counter: span.counter()})
	}
	l.addSpan(span)
}

// Bucket is a number of requests that took longer than Over.
type Bucket struct {
	Over  time.Duration
	Count int64
}

// AddSample records requests that an apiserver's metrics counted as slow between two scrapes.
func (l *Ledger) AddSample(from, to time.Time, buckets []Bucket) {
	span := Span{Kind: v1alpha1.EpisodeStall, Source: v1alpha1.SourceMetrics, Start: from, End: to}
	for _, b := range buckets {
		span.Slow += b.Count
		span.Worst = max(span.Worst, b.Over)
		l.addSlow(SlowRequests{At: to, Latency: b.Over, Count: b.Count, Counter: span.counter()})
	}
	if span.Slow > 0 {
		l.addSpan(span)
	}
}

// counter names the spans whose requests add up. Apiservers see different requests, but every etcd member applies the
// same writes.
func (s *Span) counter() string {
	if s.Source == v1alpha1.SourceEtcdLog {
		return s.Server
	}
	return string(s.Source)
}

func (s *Span) approximate() bool { return s.Source == v1alpha1.SourceMetrics }

func (s *Span) sameWitness(other *Span) bool {
	return s.Kind == other.Kind && s.Source == other.Source && s.Server == other.Server
}

func (l *Ledger) addSpan(span Span) {
	l.revision++
	silence := stallSilence
	if span.Kind == v1alpha1.EpisodeOutage {
		silence = outageSilence
	}
	// Samples stay apart, so that each can be matched with the episode that a log shows in its interval.
	from, to := span.Start.Add(-silence), span.End.Add(silence)
	for i := len(l.Spans) - 1; i >= max(0, len(l.Spans)-lookback) && !span.approximate(); i-- {
		near := &l.Spans[i]
		if !near.sameWitness(&span) {
			continue
		}
		if !near.End.After(from) {
			break // A witness's spans are in order, so the others are older still.
		}
		if near.Start.Before(to) {
			near.absorb(&span)
			return
		}
	}
	if l.Spans = append(l.Spans, span); len(l.Spans) > maxSpans {
		l.compactSpans()
	}
}

func (s *Span) absorb(other *Span) {
	if other.End.After(s.End) {
		s.End, s.Skew = other.End, other.Skew
	}
	s.Start = earliest(s.Start, other.Start)
	s.Slow += other.Slow
	s.Errors += other.Errors
	s.Worst = max(s.Worst, other.Worst)
	s.Shared = s.Shared || other.Shared
	s.Leases = union(s.Leases, other.Leases...)
}

// union adds names to a sorted set that keeps its first MaxNames. It never writes to set, which may be shared.
func union[T cmp.Ordered](set []T, names ...T) []T {
	for _, name := range names {
		if i, found := slices.BinarySearch(set, name); !found && i < v1alpha1.MaxNames {
			set = slices.Insert(slices.Clip(set), i, name)
		}
	}
	return set[:min(len(set), v1alpha1.MaxNames)]
}

func (l *Ledger) addSlow(s SlowRequests) {
	if l.Slow = append(l.Slow, s); len(l.Slow) <= maxSlow {
		return
	}
	newest := slices.MaxFunc(l.Slow, func(a, b SlowRequests) int { return a.At.Compare(b.At) }).At
	oldest := newest.Add(-slowMemory)
	l.Slow = slices.DeleteFunc(l.Slow, func(s SlowRequests) bool { return s.At.Before(oldest) })
	if len(l.Slow) <= maxSlow/2 {
		return
	}
	// The newest answer for a short window, and the slowest for a long window with a high limit.
	slices.SortFunc(l.Slow, func(a, b SlowRequests) int { return b.At.Compare(a.At) })
	slices.SortStableFunc(l.Slow[maxSlow/4:], func(a, b SlowRequests) int { return cmp.Compare(b.Latency, a.Latency) })
	l.Slow = l.Slow[:maxSlow/2]
}

package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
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
	// Causes are what its errors said.
	Causes []v1alpha1.EtcdCause `json:"causes,omitempty"`
	// Member is the etcd address that the apiserver could not connect to, if the trouble was only that.
	Member string `json:"member,omitempty"`
	// Pauses are the stretches between two of its errors in which that member may have been up.
	Pauses []Pause `json:"pauses,omitempty"`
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
	// stallSilence without a slow request ends a stall.
	stallSilence = time.Second
	// outageSilence without an error ends an outage. It is long because clients back off.
	outageSilence = 10 * time.Second
	// slowMemory is the longest window that a spec can ask for.
	slowMemory = time.Hour
)

// source names the witness's log. ofAPIServer is the name for an apiserver's own.
func (w *Witness) source(ofAPIServer v1alpha1.LatencySource) v1alpha1.LatencySource {
	switch {
	case w.Kine:
		return v1alpha1.SourceKineLog
	case w.Etcd:
		return v1alpha1.SourceEtcdLog
	case w.Audit:
		return v1alpha1.SourceAuditLog
	}
	return ofAPIServer
}

func (l *Ledger) addWait(w Witness, f evidence.EtcdWait) {
	span := Span{
		Kind: v1alpha1.EpisodeStall, Source: w.source(v1alpha1.SourceTraces), Server: w.Name,
		Start: f.Start, End: f.End, Skew: w.Skew, Slow: 1, Worst: f.Latency,
	}
	if stored := l.addSpan(&span); f.Lease != "" {
		stored.Leases = union(stored.Leases, f.Lease)
	}
	l.addSlow(SlowRequests{At: f.End.Add(w.Skew), Latency: f.Latency, Count: 1, Counter: span.counter()})
}

func (l *Ledger) addTrouble(w Witness, f evidence.EtcdFailed) {
	span := Span{
		Kind: v1alpha1.EpisodeStall, Source: w.source(v1alpha1.SourceClientErrors), Server: w.Name,
		Start: f.Time().Add(-f.Waited), End: f.Time(), Skew: w.Skew, Errors: 1, Member: f.Member, Causes: []v1alpha1.EtcdCause{f.Cause},
	}
	switch f.Cause {
	case v1alpha1.EtcdUnreachable, v1alpha1.EtcdNoLeader, v1alpha1.EtcdMemberAdded, v1alpha1.EtcdCrashed:
		// A member that is cut off from the others has no leader while they have one.
		span.Kind = v1alpha1.EpisodeOutage
	case v1alpha1.EtcdOutOfSpace, v1alpha1.EtcdCorrupt:
		span.Kind, span.Shared = v1alpha1.EpisodeOutage, true
	case v1alpha1.EtcdTimedOut, v1alpha1.EtcdOverloaded:
		l.addSlow(SlowRequests{At: f.Time().Add(w.Skew), Count: 1, Counter: span.counter()})
	}
	l.addSpan(&span)
}

// FoldSample records the requests that an apiserver's metrics counted as slow between two scrapes. Scrapes are timed by
// our clock, which is ahead of the cluster's by skew. The span is on the cluster's clock, as those from logs are.
func (l *Ledger) FoldSample(sample *evidence.Sample, skew time.Duration) {
	l.countFailures(sample, skew)
	from, to := sample.From.UTC(), sample.To.UTC()
	span := Span{Kind: v1alpha1.EpisodeStall, Source: v1alpha1.SourceMetrics, Start: from.Add(-skew), End: to.Add(-skew), Skew: skew}
	for _, b := range sample.Slow {
		span.Slow += b.Count
		span.Worst = max(span.Worst, b.Over)
		l.addSlow(SlowRequests{At: to, Latency: b.Over, Count: b.Count, Counter: span.counter()})
	}
	if span.Slow > 0 {
		l.addSpan(&span)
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
	return s.Kind == other.Kind && s.Source == other.Source && s.Server == other.Server && s.Member == other.Member
}

// addSpan returns the span that now holds it.
func (l *Ledger) addSpan(span *Span) *Span {
	l.revision++
	silence := stallSilence
	if span.Kind == v1alpha1.EpisodeOutage {
		silence = outageSilence
	}
	// Samples stay apart, so that each can be matched with the episode that a log shows in its interval.
	from, to := span.Start.Add(-silence), span.End.Add(silence)
	for i := len(l.Spans) - 1; i >= max(0, len(l.Spans)-lookback) && !span.approximate(); i-- {
		near := &l.Spans[i]
		if !near.sameWitness(span) {
			continue
		}
		if !near.End.After(from) {
			break // A witness's spans are in order, so the others are older still.
		}
		if near.Start.Before(to) {
			near.absorb(span)
			return near
		}
	}
	if len(l.Spans) >= maxSpans {
		l.compactSpans()
	}
	l.Spans = append(l.Spans, *span)
	return &l.Spans[len(l.Spans)-1]
}

func (s *Span) absorb(other *Span) {
	if s.Member != "" {
		s.Pauses = pausesOfBoth(s, other)
	}
	if other.End.After(s.End) {
		s.End, s.Skew = other.End, other.Skew
	}
	s.Start = evidence.Earliest(s.Start, other.Start)
	s.Slow += other.Slow
	s.Errors += other.Errors
	s.Worst = max(s.Worst, other.Worst)
	s.Shared = s.Shared || other.Shared
	s.Leases, s.Causes = union(s.Leases, other.Leases...), union(s.Causes, other.Causes...)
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
	l.Slow = append(l.Slow, s)
	if len(l.Slow) <= maxSlow {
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

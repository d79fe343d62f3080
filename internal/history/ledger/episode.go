package ledger

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// Episode is one stall or outage, however many sources saw it.
type Episode struct {
	Kind         v1alpha1.EpisodeKind
	Start, End   time.Time
	Slow, Errors int64
	Worst        time.Duration
	Causes       []v1alpha1.EtcdCause
	Sources      []v1alpha1.LatencySource
	Approximate  bool
	Servers      []string
	Leases       []string
	// Members are the etcd addresses that could not be reached.
	Members []string
	// Spare is true if a write has succeeded while all of those could not be reached, in this episode or another.
	Spare bool
	Spans []Span
}

func episodesOf(spans []Span) []Episode {
	var all []Episode
	for _, x := range group(slices.Clone(spans)) {
		e := Episode{Start: x.Start, End: x.End, Spans: x.Spans, Approximate: x.sampled() && !x.timed()}
		e.total()
		all = append(all, e)
	}
	return all
}

// extent is an episode without its totals, which making room does not need.
type extent struct {
	Start, End time.Time
	Spans      []Span
}

func (x *extent) sampled() bool {
	return slices.ContainsFunc(x.Spans, func(s Span) bool { return s.approximate() })
}

// timed reports whether a log shows when it began and ended. A client's error alone marks only one moment in a stall.
func (x *extent) timed() bool {
	return slices.ContainsFunc(x.Spans, func(s Span) bool {
		return s.Kind == v1alpha1.EpisodeOutage || (s.Slow > 0 && !s.approximate())
	})
}

// group sorts spans into episodes, which share their memory.
func group(spans []Span) []extent {
	var outages, samples []extent
	stalls := make([]extent, 0, len(spans))
	for i := range spans {
		span := &spans[i]
		e := extent{Start: span.Start, End: span.End, Spans: spans[i : i+1 : i+1]}
		switch {
		// A lost leader is the beginning of the time without one, and each client tells of it when its request fails.
		case span.Kind == v1alpha1.EpisodeOutage, slices.Contains(span.Causes, v1alpha1.EtcdLeaderChanged):
			outages = append(outages, e)
		case span.approximate():
			samples = append(samples, e)
		default:
			stalls = append(stalls, e)
		}
	}
	// The requests that waited through an outage are part of it.
	stalls = append(stalls, merge(outages, outageSilence)...)
	exact := joinTimeouts(merge(stalls, stallSilence))
	if len(samples) == 0 {
		return exact
	}
	var timed, loose []extent
	for _, e := range exact {
		if e.timed() {
			timed = append(timed, e)
		} else {
			loose = append(loose, e)
		}
	}
	for i := range samples {
		if !explain(timed, &samples[i]) {
			loose = append(loose, samples[i])
		}
	}
	all := slices.Concat(timed, merge(loose, stallSilence))
	slices.SortStableFunc(all, compareExtents)
	return all
}

// joinTimeouts merges a run of timeouts as it does an outage's errors. A timeout's line marks only the end of a wait that
// took seconds, so the time between two of them was no recovery.
func joinTimeouts(episodes []extent) []extent {
	var timeouts []extent
	others := episodes[:0]
	for _, e := range episodes {
		if slices.ContainsFunc(e.Spans, func(s Span) bool { return slices.Contains(s.Causes, v1alpha1.EtcdTimedOut) }) {
			timeouts = append(timeouts, e)
		} else {
			others = append(others, e)
		}
	}
	if len(timeouts) == 0 {
		return others
	}
	return merge(append(others, merge(timeouts, outageSilence)...), stallSilence)
}

func compareExtents(a, b extent) int { return cmp.Or(a.Start.Compare(b.Start), a.End.Compare(b.End)) }

// merge joins episodes that are less than silence apart.
func merge(episodes []extent, silence time.Duration) []extent {
	slices.SortFunc(episodes, compareExtents)
	merged := episodes[:0]
	for _, e := range episodes {
		if n := len(merged); n > 0 && e.Start.Sub(merged[n-1].End) < silence {
			last := &merged[n-1]
			last.End, last.Spans = evidence.Latest(last.End, e.End), append(last.Spans, e.Spans...)
		} else {
			merged = append(merged, e)
		}
	}
	return merged
}

// explain gives a sample to the longest episode that a log shows in its interval, if there is one. The sample's wide
// interval must not stretch that episode, or join it to another.
func explain(exact []extent, sample *extent) bool {
	var best *extent
	for i := range exact {
		e := &exact[i]
		skew := e.Spans[0].Skew - sample.Spans[0].Skew
		overlaps := e.Start.Add(skew).Before(sample.End) && sample.Start.Sub(e.End.Add(skew)) < stallSilence
		if overlaps && (best == nil || e.End.Sub(e.Start) > best.End.Sub(best.Start)) {
			best = e
		}
	}
	if best != nil {
		best.Spans = append(best.Spans, sample.Spans...)
	}
	return best != nil
}

func (e *Episode) total() {
	e.Kind = v1alpha1.EpisodeStall
	// An audit log has the errors of the apiserver's log again.
	var audited int64
	for i := range e.Spans {
		span := &e.Spans[i]
		if span.Kind == v1alpha1.EpisodeOutage {
			e.Kind = span.Kind
		}
		if span.Source == v1alpha1.SourceAuditLog {
			audited += span.Errors
		} else {
			e.Errors += span.Errors
		}
		e.Causes = union(e.Causes, span.Causes...)
		e.Worst = max(e.Worst, span.Worst)
		e.Sources = union(e.Sources, span.Source)
		e.Leases = union(e.Leases, span.Leases...)
		if span.Member != "" {
			e.Members = union(e.Members, span.Member)
		}
		if span.Source == v1alpha1.SourceTraces || span.Source == v1alpha1.SourceClientErrors {
			e.Servers = union(e.Servers, span.Server)
		}
	}
	e.Errors = max(e.Errors, audited)
	slow := make(map[string]int64, 4)
	for i := range e.Spans {
		counter := e.Spans[i].counter()
		slow[counter] += e.Spans[i].Slow
		e.Slow = max(e.Slow, slow[counter])
	}
}

// compactSpans makes room. It keeps one span for each witness of an episode, and then drops whole episodes, which stay
// in the totals.
func (l *Ledger) compactSpans() {
	episodes := group(l.Spans)
	spans := 0
	for i := range episodes {
		episodes[i].Spans = byWitness(episodes[i].Spans)
		spans += len(episodes[i].Spans)
	}
	keep := len(episodes) * (maxSpans / 2) / spans
	from, to := middle(episodes, keep, func(e extent) time.Time { return e.Start })
	for _, e := range episodes[from:to] {
		l.Evicted.cover(e.Start, e.End)
		l.Evicted.Episodes++
		for i := range e.Spans {
			l.Evicted.WorstLatency = max(l.Evicted.WorstLatency, e.Spans[i].Worst)
		}
	}
	kept := l.spareSpans[:0]
	for _, e := range slices.Delete(episodes, from, to) {
		kept = append(kept, e.Spans...)
	}
	l.Spans, l.spareSpans = kept, l.Spans
}

func byWitness(spans []Span) []Span {
	merged := spans[:0]
	for _, span := range spans {
		if i := slices.IndexFunc(merged, func(s Span) bool { return s.sameWitness(&span) }); i >= 0 {
			merged[i].absorb(&span)
		} else {
			merged = append(merged, span)
		}
	}
	return merged
}

package criticalpath

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// Segment is one stretch of the path.
type Segment struct {
	From, To time.Time
	workload.Wait
	// Workload is nil for the time between two of them.
	Workload *workload.Workload
	// Step is what the installer was doing, if that is known.
	Step              string
	Inferred, Ongoing bool
}

// Described returns the segment as in a status, but for its times and its component.
func (s Segment) Described() v1alpha1.PathSegment {
	out := v1alpha1.PathSegment{
		Cause: s.Cause, Subcause: s.Subcause, Timer: s.Timer, Step: s.Step, Detail: s.Detail, Inferred: s.Inferred, Ongoing: s.Ongoing,
	}
	if s.Workload != nil {
		out.Workload = s.Workload.String()
	}
	if !s.On.IsZero() {
		out.Object = s.On.String()
	}
	return out
}

// Delay returns what the segment shares with all others that the same fix would remove.
func (s Segment) Delay() v1alpha1.Delay { return new(s.Described()).Delay() }

func (m *moment) segment() Segment {
	return Segment{To: m.at, Wait: m.wait, Workload: m.workload, Inferred: m.isGuess}
}

// ClusterTimes are the times that a path needs, and that the wait graph does not have.
type ClusterTimes struct {
	// Now ends what is still going on.
	Now time.Time
	// Started and Serving are the times of the cluster's first apiserver, or zero.
	Started, Serving time.Time
}

// controllersStart is how long after the apiserver the rest of a control plane may take, with its leader elections.
const controllersStart = time.Minute

// Patience is how long a rollout must outlast all others to be what the install as a whole is waiting for.
const Patience = 30 * time.Second

// Path says what the time went to. Each segment begins where the one before it ends, and none is empty.
func (s *Schedule) Path(times ClusterTimes) []Segment {
	last := s.last
	if last == nil {
		return nil
	}
	if s.outlasting != nil && times.Now.Sub(last.at) > Patience {
		last = s.outlasting
	}
	var moments []*moment
	for m := last; m != nil; m = m.previous.to {
		moments = append(moments, m)
	}
	slices.Reverse(moments)
	p := s.beginning(moments[0], times)
	for _, m := range moments[1:] {
		if n := len(p.segments); m.previous.inferred && n > 0 {
			p.segments[n-1].Inferred = true
		}
		segment := m.segment()
		// A timer's end is known before it has come.
		if last.isOpen() && m.at.After(times.Now) {
			segment.To, segment.Ongoing = evidence.Latest(times.Now, p.end.Add(time.Second)), true
			p.add(segment)
			break
		}
		p.add(segment)
	}
	return withoutBriefGaps(p.segments)
}

// beginning returns a path that ends at the first moment, and has the start of the control plane if that came just before.
func (s *Schedule) beginning(first *moment, times ClusterTimes) *path {
	if !s.isFirst || first.begins == nil || times.Started.IsZero() || !first.at.After(times.Started) || evidence.EndsBootstrap(first.at.Sub(times.Started), 0) {
		return &path{end: first.at}
	}
	up := evidence.Latest(times.Started, times.Serving)
	if first.at.Sub(up) <= controllersStart && first.begins.Namespace == "kube-system" {
		up = first.at
	}
	p := &path{end: times.Started}
	p.add(Segment{To: evidence.Earliest(up, first.at), Wait: workload.Wait{Cause: v1alpha1.WaitControlPlane, Detail: "the control plane starts"}})
	for phase, to := range s.between(p.end, p.end, first.begins).Until(first.at) {
		p.add(Segment{To: to, Wait: phase.Wait, Inferred: isGuess(phase.Wait)})
	}
	return p
}

type path struct {
	segments []Segment
	end      time.Time
}

// add begins a segment at the end of the path.
func (p *path) add(s Segment) {
	switch last := len(p.segments) - 1; {
	case !s.To.After(p.end):
		return
	case last >= 0 && p.segments[last].Workload == s.Workload && p.segments[last].Wait == s.Wait:
		s.From = p.segments[last].From
		p.segments[last] = s
	default:
		s.From = p.end
		p.segments = append(p.segments, s)
	}
	p.end = s.To
}

// withoutBriefGaps gives the few seconds between two real waits to the second of them, or at the end to the first.
func withoutBriefGaps(segments []Segment) []Segment {
	if !slices.ContainsFunc(segments, func(s Segment) bool { return !s.isBriefGap() }) {
		return segments
	}
	kept := &path{end: segments[0].From}
	for _, s := range segments {
		switch n := len(kept.segments); {
		case !s.isBriefGap() || s.To.Sub(kept.end) > 2*workload.MaxUnexplained:
			kept.add(s)
		case s.Inferred && n > 0:
			kept.segments[n-1].Inferred = true
		}
	}
	kept.segments[len(kept.segments)-1].To = segments[len(segments)-1].To
	return kept.segments
}

func (s Segment) isBriefGap() bool {
	switch length := s.To.Sub(s.From); {
	case s.Workload != nil, s.Ongoing:
		return false
	case s.Cause == v1alpha1.WaitRetryBackoff, s.Fails:
		return length <= slack
	default:
		return length <= workload.MaxUnexplained
	}
}

// Shorten merges the shortest segments into those before them until at most limit are left. It keeps the last one.
func Shorten(segments []Segment, limit int) []Segment {
	if len(segments) <= limit {
		return segments
	}
	lengths := make([]time.Duration, 0, len(segments))
	for _, s := range segments[1 : len(segments)-1] {
		lengths = append(lengths, s.To.Sub(s.From))
	}
	slices.Sort(lengths)
	over := len(segments) - limit
	longestDropped := lengths[over-1]
	ties := over - slices.Index(lengths, longestDropped)
	kept := []Segment{segments[0]}
	for _, s := range segments[1 : len(segments)-1] {
		length := s.To.Sub(s.From)
		if length == longestDropped {
			ties--
		}
		if length < longestDropped || (length == longestDropped && ties >= 0) {
			kept[len(kept)-1].To = s.To
		} else {
			kept = append(kept, s)
		}
	}
	return append(kept, segments[len(segments)-1])
}

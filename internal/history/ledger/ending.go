package ledger

import (
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

// A planned stop takes etcd down with the apiserver, whose last lines are then errors. A log that has been read to its
// end tells those from an outage, even if it has lost the line that begins the shutdown.

const (
	// longestStop is how long a process goes on after it, or its etcd, was told to stop: systemd then kills it.
	longestStop = 90 * time.Second
	// stopLead is how much sooner than the apiserver etcd may be gone.
	stopLead = 10 * time.Second
	// finalErrors is how long the errors at the end of a process that was replaced may last, with no line that tells of a stop.
	finalErrors = time.Minute
)

// judgeEndings takes back the crashes that a process outlived, and finds the stops whose first line is missing.
func (s *savedFacts) judgeEndings(h *History) {
	for i := range h.Processes {
		p := &h.Processes[i]
		saidSoItself := p.Crash.Reason == v1alpha1.CrashPanic || p.Crash.Reason == v1alpha1.CrashFatalError || p.Crash.OnlyAtStart()
		if saidSoItself && p.lastLine.Sub(p.Crashed) > exitLag && h.LastProcess(p.Name) == p {
			p.Crashed, p.Crash = time.Time{}, evidence.Crash{}
		}
		if !p.Ended().IsZero() {
			continue
		}
		for _, line := range s.shutdownLines {
			if line.Server == p.Name && p.endsSoonAfter(line.At) {
				p.Stopped = evidence.Earliest(p.Stopped, line.At)
			}
		}
		for _, stop := range s.etcdStops {
			if p.Stopped.IsZero() && h.LastProcess(p.Name) != p && p.endsSoonAfterEtcd(stop.At) {
				p.Stopped = stop.At
			}
		}
	}
}

func (p *Process) endsSoonAfter(t time.Time) bool {
	return !t.Before(p.Since) && p.endsSoonAfterEtcd(t)
}

// endsSoonAfterEtcd allows for a log whose tail begins after that time.
func (p *Process) endsSoonAfterEtcd(t time.Time) bool {
	return !t.Before(p.Started) && !t.After(p.lastLine) && p.lastLine.Sub(t) <= longestStop
}

// dropShutdownErrors leaves out of a history the errors that a stop explains.
func (h *History) dropShutdownErrors(spans []Span, etcdStops []Milestone) {
	var kept, dropped []Span
	for _, span := range spans {
		if h.partOfStop(&span, etcdStops) {
			dropped = append(dropped, span)
		} else {
			kept = append(kept, span)
		}
	}
	if len(dropped) == 0 {
		return
	}
	h.Episodes = episodesOf(kept)
	h.markSpareMembers()
	h.Slow = slices.DeleteFunc(h.Slow, func(slow SlowRequests) bool {
		return slices.ContainsFunc(dropped, func(s Span) bool {
			return slow.Counter == s.counter() && !slow.At.Before(s.Start) && !slow.At.After(s.End)
		})
	})
}

func (h *History) partOfStop(span *Span, etcdStops []Milestone) bool {
	// A full database is no part of a stop.
	if span.Source != v1alpha1.SourceClientErrors || span.Shared {
		return false
	}
	p := h.ProcessAt(span.Server, span.End)
	if p == nil || !p.Served() || !p.Crashed.IsZero() {
		return false
	}
	follows := func(stop time.Time) bool {
		return span.Start.After(stop.Add(-stopLead)) && span.End.Sub(stop) <= longestStop
	}
	replaced := h.LastProcess(p.Name) != p
	return (!p.Stopped.IsZero() && follows(p.Stopped)) ||
		slices.ContainsFunc(etcdStops, func(stop Milestone) bool { return p.endsSoonAfterEtcd(stop.At) && follows(stop.At) }) ||
		(replaced && span.End.Sub(span.Start) <= finalErrors && !p.lastLine.IsZero() && p.lastLine.Sub(span.End) <= stopLead)
}

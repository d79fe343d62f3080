package criticalpath

import (
	"time"

	"github.com/bootreport/bootreport/internal/history/workload"
)

// never stands for the time of what has not happened yet.
var never = time.Date(9000, time.January, 1, 0, 0, 0, 0, time.UTC)

// moment is the end of one wait.
type moment struct {
	index int
	at    time.Time
	// after is the moment before it in the same workload or release, and awaits are those of other objects.
	after  *moment
	awaits []edge
	// previous is the one of all those that the path goes back to, or zero.
	previous edge
	// begins is set if there is none.
	begins *part

	// wait is what the time since previous went to, and workload the one that waited, or nil.
	wait     workload.Wait
	workload *workload.Workload
	// isGuess is true if the evidence does not show that it was this wait alone.
	isGuess bool
	// fails is true if it has not come because something fails, here or before.
	fails bool

	// timerFrom is set if a timer ended the wait, and is when that began to run. It fired once in each period, or else
	// doubled its pauses.
	timerFrom *moment
	period    time.Duration
	// orderedAt is set for a release's retry. It is when the release would have begun, had it waited for the one that
	// brought what it lacked.
	orderedAt time.Time
}

type edge struct {
	to *moment
	// inferred is true if only the timing shows it.
	inferred bool
	// isOffPath is true if the path does not follow it. That an object was missing says more than why it came late.
	isOffPath bool
}

func (m *moment) isOpen() bool { return !m.at.Before(never) }

// add finds what a moment waited for last.
func (s *Schedule) add(m *moment) *moment {
	m.previous = edge{to: m.after}
	for _, e := range m.awaits {
		switch last := m.previous.to; {
		case e.isOffPath:
		case last == nil, e.to.at.After(last.at), e.to.isOpen() && e.to.fails && !last.fails:
			m.previous = e
		}
	}
	m.fails = m.wait.Fails
	if last := m.previous.to; last != nil && last.isOpen() {
		m.at, m.fails = never, last.fails
	}
	m.index, s.moments = len(s.moments), append(s.moments, m)
	return m
}

// after returns a moment that waited for nothing but the one before it. That is the same one if no time has passed.
func (s *Schedule) after(cursor *moment, at time.Time, wait workload.Wait) *moment {
	if !at.After(cursor.at) {
		return cursor
	}
	return s.add(&moment{at: at, after: cursor, wait: wait})
}

// lastAt returns the latest time among a moment, which may be nil, and some edges.
func lastAt(m *moment, edges []edge) (last time.Time) {
	if m != nil {
		last = m.at
	}
	for _, e := range edges {
		if e.to.at.After(last) {
			last = e.to.at
		}
	}
	return last
}

package ledger

import "time"

// clockStep is the least difference between two skews that means two clocks, or a step of one. A smaller difference is
// only the delay with which lines reach the operator, and the logs' own times are then the more exact.
const clockStep = 2 * time.Second

// moment is a time in a log, with the skew that was measured when it was read.
type moment struct {
	at   time.Time
	skew time.Duration
	// hasSkew is false for a proof whose time is on no log's clock, such as the creation of a new registration.
	hasSkew bool
}

// onClockOf returns the time of a moment as the log of another would give it.
func (m moment) onClockOf(other moment) time.Time {
	if step := m.skew - other.skew; m.hasSkew && other.hasSkew && step.Abs() >= clockStep {
		return m.at.Add(step)
	}
	return m.at
}

func (m moment) sub(other moment) time.Duration { return m.onClockOf(other).Sub(other.at) }

func (m moment) compare(other moment) int { return m.onClockOf(other).Compare(other.at) }

func (m moment) before(other moment) bool { return m.onClockOf(other).Before(other.at) }

func (f *Failure) moment() moment { return moment{f.At, f.Skew, true} }

func (r *Run) firstMoment() moment { return moment{r.First, r.Last.Skew, true} }

func (p Proof) moment() moment {
	if p.OperatorTime.IsZero() {
		return moment{at: p.At}
	}
	return moment{p.At, p.OperatorTime.Sub(p.At), true}
}

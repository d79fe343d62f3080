package criticalpath

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/workload"
)

// Saving is how much sooner an install would have ended.
type Saving struct {
	Length time.Duration
	// IsUpperBound is true if it rests on a guess, such as an inferred step.
	IsUpperBound bool
}

// Simulator runs a schedule again without some of its waits. It is not safe for concurrent use.
type Simulator struct {
	*Schedule
	// These have an entry for each moment. at is its time from the last moment, and latest that of the last one that it waited for.
	at, latest []time.Duration
	inputs     [][]input
	// lateCause is set for a timer after a wait for an object that another release brought. It is the index of that wait,
	// whose fix spares the timer.
	lateCause []int
	// isCritical is true if the end may depend on it.
	isCritical []bool
	// gain is how much sooner it comes in the present run, and guessed whether that rests on a guess.
	gain               []time.Duration
	guessed, isRemoved []bool

	byWorkload map[*workload.Workload][]int
	byFix      map[v1alpha1.Delay][]int
}

type input struct {
	index    int32
	inferred bool
}

// Simulator returns nil if the path has not ended by some time, which may be zero.
func (s *Schedule) Simulator(path []Segment, until time.Time) *Simulator {
	if len(path) == 0 || path[len(path)-1].Ongoing || s.last == nil || s.last.isOpen() || (!until.IsZero() && s.last.at.After(until.Add(reaction))) {
		return nil
	}
	n := len(s.moments)
	sim := &Simulator{
		Schedule: s, at: make([]time.Duration, n), latest: make([]time.Duration, n), inputs: make([][]input, n), lateCause: make([]int, n),
		gain: make([]time.Duration, n), guessed: make([]bool, n), isRemoved: make([]bool, n),
		byWorkload: map[*workload.Workload][]int{}, byFix: map[v1alpha1.Delay][]int{},
	}
	for i, m := range s.moments {
		if m.isOpen() {
			continue
		}
		sim.at[i], sim.latest[i] = m.at.Sub(s.last.at), lastAt(m.after, m.awaits).Sub(s.last.at)
		if m.after != nil {
			sim.inputs[i] = append(sim.inputs[i], input{index: int32(m.after.index)})
		}
		for _, e := range m.awaits {
			sim.inputs[i] = append(sim.inputs[i], input{int32(e.to.index), e.inferred})
		}
		for cause := m.after; m.timerFrom != nil && cause != nil && cause.index > m.timerFrom.index; cause = cause.after {
			if slices.ContainsFunc(cause.awaits, func(e edge) bool { return e.isOffPath }) {
				sim.lateCause[i] = cause.index
			}
		}
		fix := fixOf(m.segment().Delay())
		sim.byFix[fix] = append(sim.byFix[fix], i)
		if m.workload != nil && !isPolled(m.wait) {
			sim.byWorkload[m.workload] = append(sim.byWorkload[m.workload], i)
		}
	}
	sim.findCritical()
	return sim
}

// findCritical spares a run for each of the many waits that had time to spare.
func (s *Simulator) findCritical() {
	s.isCritical = make([]bool, len(s.moments))
	for _, end := range s.ends {
		s.isCritical[end.index] = s.at[end.index] >= 0
	}
	for i, m := range slices.Backward(s.moments) {
		if !s.isCritical[i] {
			continue
		}
		for _, in := range s.inputs[i] {
			s.isCritical[in.index] = s.isCritical[in.index] || s.at[in.index] == s.latest[i]
		}
		if m.timerFrom != nil {
			s.isCritical[m.timerFrom.index], s.isCritical[s.lateCause[i]] = true, true
		}
	}
}

// fixOf is the same for all waits for one object. Both a pod and a release may wait for a Certificate.
func fixOf(d v1alpha1.Delay) v1alpha1.Delay {
	switch d.Cause {
	case v1alpha1.WaitMissingObject, v1alpha1.WaitVolume, v1alpha1.WaitSource:
		d.Cause = v1alpha1.WaitResource
	}
	return d
}

// WithoutWorkload says what it would have saved, had a workload taken no time. It still waits for other
// workloads, and a Job for what it polls.
func (s *Simulator) WithoutWorkload(w *workload.Workload) Saving {
	return s.run(s.byWorkload[w])
}

// DelaySaving is the saving of one fix.
type DelaySaving struct {
	v1alpha1.Delay
	Saving
}

// Savings returns those of the longest delays of a path, the largest first. Time in which an installer was idle or at work has
// no one fix.
func (s *Simulator) Savings(path []Segment, limit int) (savings []DelaySaving) {
	var delays []v1alpha1.Delay
	lengths := map[v1alpha1.Delay]time.Duration{}
	for _, segment := range path {
		d := segment.Delay()
		if _, seen := lengths[d]; !seen && d.Cause != v1alpha1.WaitIdle && d.Cause != v1alpha1.WaitApply && s.byFix[fixOf(d)] != nil {
			delays = append(delays, d)
		}
		lengths[d] += segment.To.Sub(segment.From)
	}
	slices.SortStableFunc(delays, func(a, b v1alpha1.Delay) int { return cmp.Compare(lengths[b], lengths[a]) })
	for _, d := range delays[:min(len(delays), limit)] {
		savings = append(savings, DelaySaving{d, s.run(s.byFix[fixOf(d)])})
	}
	slices.SortStableFunc(savings, func(a, b DelaySaving) int { return cmp.Compare(b.Length, a.Length) })
	return savings
}

// run leaves out the waits of some moments, which are in order.
func (s *Simulator) run(removed []int) Saving {
	if !slices.ContainsFunc(removed, func(i int) bool { return s.isCritical[i] }) {
		return Saving{}
	}
	clear(s.gain)
	clear(s.guessed)
	clear(s.isRemoved)
	for _, i := range removed {
		s.isRemoved[i] = true
	}
	for i := removed[0]; i < len(s.at); i++ {
		s.step(i)
	}
	var end, newEnd time.Duration
	guessed := false
	for i, m := range s.ends {
		if at := s.at[m.index]; i == 0 {
			end, newEnd = at, at-s.gain[m.index]
		} else {
			end, newEnd = max(end, at), max(newEnd, at-s.gain[m.index])
		}
		guessed = guessed || (s.guessed[m.index] && s.at[m.index] >= 0)
	}
	return Saving{max(end-newEnd, 0), guessed && newEnd < end}
}

func (s *Simulator) step(i int) {
	if len(s.inputs[i]) == 0 {
		return
	}
	const longAgo = -100 * 365 * 24 * time.Hour
	isReordered := s.lateCause[i] > 0 && s.isRemoved[s.lateCause[i]]
	newLatest, changed, guessed := longAgo, s.isRemoved[i] || isReordered, false
	for _, in := range s.inputs[i] {
		gain := s.gain[in.index]
		newLatest, changed = max(newLatest, s.at[in.index]-gain), changed || gain != 0
		guessed = guessed || (gain > 0 && (in.inferred || s.guessed[in.index]))
	}
	if !changed {
		return
	}
	m, lag := s.moments[i], s.at[i]-s.latest[i]
	switch {
	case s.isRemoved[i]:
		// Nothing shows how much sooner a missing object could have come.
		lag, guessed = min(lag, 0), guessed || m.isGuess || (m.wait.Cause == v1alpha1.WaitMissingObject && len(m.awaits) == 0)
	case isReordered && !m.orderedAt.IsZero():
		// A wave also holds back all other Applications, and waits for all before it.
		lag, guessed = max(m.orderedAt.Sub(s.last.at)-newLatest, 0), guessed || m.wait.Timer == v1alpha1.TimerArgoCDBackoff
	case isReordered:
		lag, guessed = 0, true
	case m.timerFrom != nil && lag >= 0:
		from := m.timerFrom.index
		waited, newWaited := s.latest[i]-s.at[from], newLatest-(s.at[from]-s.gain[from])
		lag = lagOfTimer(lag, m.period, waited, newWaited)
		// Whole seconds cannot tell whether it would just have caught that poll, or just missed it.
		guessed = guessed || (m.period > healthCheckPoll && lag < slack && newWaited > 0 && newWaited != waited)
	}
	s.gain[i] = s.at[i] - (newLatest + lag)
	s.guessed[i] = guessed && s.gain[i] > 0
}

// lagOfTimer says how long a timer runs on after a wait, given how long it did after a wait of another length. One with no
// period doubles its pauses, so that they grow with the wait.
func lagOfTimer(lag, period, waited, newWaited time.Duration) time.Duration {
	switch {
	case newWaited == waited:
		return lag
	case newWaited <= 0:
		return 0 // The first try would have succeeded.
	case period == 0:
		return time.Duration(float64(lag) * min(float64(newWaited)/float64(max(waited, slack)), 1))
	}
	// It fires at the same times, counted from its start. What is left of a lag that is longer than that has another cause.
	toTick := min(lag, period-1)
	newToTick := ((toTick+waited-newWaited)%period + period) % period
	if newWaited+newToTick < period/2 {
		newToTick += period // That is the first try itself, blurred by whole seconds.
	}
	return lag - toTick + newToTick
}

package workload

import (
	"iter"
	"slices"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/resource"
)

// Wait is what is awaited.
type Wait struct {
	Cause    v1alpha1.WaitCause `json:"cause"`
	Subcause v1alpha1.Subcause  `json:"subcause,omitempty"`
	Detail   string             `json:"detail,omitempty"`
	// Timer is set if the time went to one.
	Timer v1alpha1.Timer `json:"timer,omitempty"`
	// On is the object that is missing or awaited, or the Service of the webhook that fails.
	On resource.Key `json:"on,omitzero"`
	// Webhook is set if calls of that webhook failed, also in the back-off after them.
	Webhook string `json:"webhook,omitempty"`
	// Fails is true if something is being refused or tried again, and not merely slow.
	Fails bool `json:"fails,omitempty"`
}

// Phase is a Wait from some time on.
type Phase struct {
	From time.Time `json:"from"`
	Wait
}

// Track is phases in order, each of which lasts until the next. It is never empty, and its methods do not change it. An
// end that is the zero time means "still going on".
type Track []Phase

// before reports whether a time is before an end.
func before(t, end time.Time) bool { return end.IsZero() || t.Before(end) }

// At returns the wait at a time, or the first one if the track begins later.
func (t Track) At(at time.Time) Wait {
	wait := t[0].Wait
	for _, phase := range t {
		if !phase.From.After(at) {
			wait = phase.Wait
		}
	}
	return wait
}

// Last returns the wait in which the track ends.
func (t Track) Last() Wait { return t[len(t)-1].Wait }

// With returns the track with another wait between two times. It never moves the beginning.
func (t Track) With(from, to time.Time, wait Wait) Track {
	if from.Before(t[0].From) {
		from = t[0].From
	}
	if !before(from, to) {
		return t
	}
	result := make(Track, 0, len(t)+2)
	for _, phase := range t {
		if phase.From.Before(from) {
			result = append(result, phase)
		}
	}
	result = append(result, Phase{from, wait})
	if to.IsZero() {
		return result
	}
	result = append(result, Phase{to, t.At(to)})
	for _, phase := range t {
		if phase.From.After(to) {
			result = append(result, phase)
		}
	}
	return result
}

// Until yields each phase that begins before end, with its own end.
func (t Track) Until(end time.Time) iter.Seq2[Phase, time.Time] {
	return func(yield func(Phase, time.Time) bool) {
		for i, phase := range t {
			to := end
			if i+1 < len(t) && before(t[i+1].From, end) {
				to = t[i+1].From
			}
			if !before(phase.From, end) || !yield(phase, to) {
				return
			}
		}
	}
}

// Overlay returns the track with the phases of another one between two times.
func (t Track) Overlay(other Track, from, to time.Time) Track {
	for phase, end := range other.Until(to) {
		if phase.From.Before(from) {
			phase.From = from
		}
		t = t.With(phase.From, end, phase.Wait)
	}
	return t
}

// fillUnknown takes what an earlier track knew, until some time, wherever this one knows nothing.
func (t Track) fillUnknown(earlier Track, until time.Time) Track {
	filled := t
	for phase, end := range t.Until(until) {
		// An open track ends in the start of its last pod, also after that is ready.
		if phase.Cause == v1alpha1.WaitUnknown && (phase.Wait != betweenPods || !earlier.onlyStarts(phase.From, end)) {
			filled = filled.Overlay(earlier, phase.From, end)
		}
	}
	return filled
}

// hadPodBefore reports whether it has a pod's wait that began well before a time. The track may be empty.
func (t Track) hadPodBefore(at time.Time) bool {
	return slices.ContainsFunc(t, func(p Phase) bool {
		return p.Cause != v1alpha1.WaitUnknown && p.Cause != v1alpha1.WaitControlPlane && at.Sub(p.From) > MaxUnexplained
	})
}

func (t Track) onlyStarts(from, to time.Time) bool {
	for phase, end := range t.Until(to) {
		if before(from, end) && phase.Wait != starting && phase.Cause != v1alpha1.WaitUnknown {
			return false
		}
	}
	return true
}

const (
	// MaxUnexplained is the longest stretch that is not worth a phase of its own if nothing explains it. Objects and Events have whole
	// seconds, and every step of a pod's start takes about one.
	MaxUnexplained = 3 * time.Second
	maxPhases      = 16
)

// tidy cuts the track at its end, gives short unexplained phases to their neighbours, and joins equal ones.
func (t Track) tidy(end time.Time) Track {
	var kept Track
	for phase, to := range t.joined().Until(end) {
		if (phase.Cause != v1alpha1.WaitUnknown && phase.Wait != unscheduled) || to.IsZero() || to.Sub(phase.From) > MaxUnexplained {
			kept = append(kept, phase)
		}
	}
	if len(kept) == 0 {
		return Track{{t[0].From, starting}}
	}
	kept[0].From = t[0].From
	for kept = kept.joined(); len(kept) > maxPhases; kept = kept.joined() {
		shortest := 1
		for i := 2; i < len(kept)-1; i++ {
			if kept[i+1].From.Sub(kept[i].From) < kept[shortest+1].From.Sub(kept[shortest].From) {
				shortest = i
			}
		}
		kept = slices.Delete(kept, shortest, shortest+1)
	}
	return kept
}

func (t Track) joined() Track {
	return slices.CompactFunc(slices.Clone(t), func(a, b Phase) bool { return a.Wait == b.Wait })
}

func (t Track) equal(other Track) bool {
	return slices.EqualFunc(t, other, func(a, b Phase) bool { return a.From.Equal(b.From) && a.Wait == b.Wait })
}

package apimetrics

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
)

// Baseline is what one apiserver process had counted at its last scrape. It is saved with the ledger, so that a
// restarted operator neither misses nor repeats a stall or a failed call.
type Baseline struct {
	// Started is process_start_time_seconds.
	Started float64   `json:"started"`
	At      time.Time `json:"at"`
	// Slow counts the requests to etcd by the lower edge of their bucket in milliseconds.
	Slow  map[int64]int64 `json:"slow,omitempty"`
	Total int64           `json:"total"`

	Process string `json:"process,omitempty"`
	Pod     string `json:"pod,omitempty"`
	// Address is set once the process has been scraped at an address of its own.
	Address string `json:"address,omitempty"`
	// StartedAt is Started on the operator's clock.
	StartedAt time.Time `json:"startedAt,omitzero"`
	// BlindUntil is set if the process counted slow requests before this time that no sample has shown.
	BlindUntil time.Time `json:"blindUntil,omitzero"`
	// HasCalls is true if Calls is complete, even if it is empty. A checkpoint has room for only so many counters.
	HasCalls bool                                   `json:"hasCalls,omitempty"`
	Calls    map[evidence.CounterKey]evidence.Calls `json:"calls,omitempty"`
}

const (
	// maxNewProcessAge is the age up to which a process is new, so that all it has counted is recent.
	maxNewProcessAge = time.Minute
	// startTolerance is how far two estimates of one start may differ. Both the Date header and the kernel's boot time
	// have whole seconds.
	startTolerance = 5 * time.Second
)

// compare returns what a process has counted since its own last scrape, and its new baseline. Behind a load balancer,
// the scrape before this one may have reached another process.
func compare(known []Baseline, s *scrape) (*evidence.Sample, Baseline) {
	now := baselineOf(s)
	before, found := identify(known, now)
	if found {
		now.inherit(before)
	} else {
		now.Process = freeName(known, now)
	}
	age := now.At.Sub(now.StartedAt)
	switch {
	case found && now.grewFrom(before):
	case !found && age >= 0 && age < maxNewProcessAge:
		before = Baseline{At: now.StartedAt, HasCalls: true}
	default:
		// What it has counted so far has no time.
		before = Baseline{At: now.At, Slow: now.Slow, BlindUntil: now.At}
	}
	if len(before.Slow) > 0 {
		now.BlindUntil = before.BlindUntil
	}

	sample := &evidence.Sample{
		Pod: now.Pod, Process: now.Process, StartedAt: evidence.Earliest(now.StartedAt, now.At),
		From: before.At, To: s.ended, Slow: slowSince(before, now),
	}
	if before.HasCalls {
		sample.Calls = s.Since(before.Calls)
	} else {
		sample.Earlier = now.Calls
	}
	return sample, now
}

func baselineOf(s *scrape) Baseline {
	age := s.began.Sub(startTime(s.Started)) + s.clockAhead
	b := Baseline{
		Started: s.Started, At: s.began, Total: s.etcdRequests[math.Inf(1)], Slow: map[int64]int64{},
		Pod: s.pod, Address: s.address, StartedAt: s.began.Add(-age), HasCalls: true, Calls: s.Calls,
	}
	edges := slices.Sorted(maps.Keys(s.etcdRequests))
	for i := 1; i < len(edges); i++ {
		if n := s.etcdRequests[edges[i]] - s.etcdRequests[edges[i-1]]; n > 0 {
			b.Slow[int64(math.Round(edges[i-1]*1000))] = n
		}
	}
	return b
}

func startTime(seconds float64) time.Time {
	return time.UnixMilli(int64(math.Round(seconds * 1000))).UTC()
}

// identify finds the earlier baseline of the same process.
func identify(known []Baseline, now Baseline) (Baseline, bool) {
	for _, same := range []func(Baseline) bool{now.hasSameStart, now.hasSteppedStart} {
		for _, before := range slices.Backward(known) {
			elsewhere := before.Address != "" && now.Address != "" && before.Address != now.Address
			if !elsewhere && same(before) {
				return before, true
			}
		}
	}
	return Baseline{}, false
}

func (b *Baseline) hasSameStart(before Baseline) bool { return b.Started == before.Started }

// hasSteppedStart recognises a process after its node's clock was stepped. The start time is the kernel's boot time, in
// whole seconds by the present clock, plus a fixed offset. So a step moves it, but leaves its fraction alone.
func (b *Baseline) hasSteppedStart(before Baseline) bool {
	if startTime(b.Started).Sub(startTime(before.Started))%time.Second != 0 || !b.grewFrom(before) {
		return false
	}
	if b.StartedAt.Sub(before.StartedAt).Abs() <= startTolerance {
		return true
	}
	// The operator's clock may have been stepped too while it was not running, or a proxy may have set the Date header.
	restarted := b.StartedAt.After(before.At.Add(-startTolerance)) && !b.StartedAt.After(b.At)
	return b.isInPlaceOf(before) && !restarted
}

func (b *Baseline) isInPlaceOf(other Baseline) bool {
	return (b.Address != "" && b.Address == other.Address) || (b.Pod != "" && b.Pod == other.Pod)
}

// grewFrom reports whether no counter has fallen.
func (b *Baseline) grewFrom(before Baseline) bool {
	for key, calls := range before.Calls {
		if b.Calls[key].Succeeded < calls.Succeeded || b.Calls[key].Failed < calls.Failed {
			return false
		}
	}
	return b.Total >= before.Total
}

// inherit keeps what is known of a process and must not change from scrape to scrape.
func (b *Baseline) inherit(before Baseline) {
	b.Process = before.Process
	b.Pod = cmp.Or(b.Pod, before.Pod)
	b.Address = cmp.Or(b.Address, before.Address)
	if b.StartedAt.Sub(before.StartedAt).Abs() <= startTolerance {
		b.StartedAt = before.StartedAt
	}
}

// freeName is made from the start time, so that an operator which has lost its baselines still picks the same name.
func freeName(known []Baseline, b Baseline) string {
	name := strconv.FormatFloat(b.Started, 'f', -1, 64)
	for slices.ContainsFunc(known, func(other Baseline) bool { return other.Process == name }) {
		name += "+"
	}
	return name
}

func slowSince(before, now Baseline) []evidence.Bucket {
	var slow []evidence.Bucket
	for _, edge := range slices.Sorted(maps.Keys(now.Slow)) {
		if n := now.Slow[edge] - before.Slow[edge]; n > 0 {
			slow = append(slow, evidence.Bucket{Over: time.Duration(edge) * time.Millisecond, Count: n})
		}
	}
	return slow
}

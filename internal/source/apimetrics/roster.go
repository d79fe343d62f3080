package apimetrics

import (
	"cmp"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
)

const (
	maxBaselines = 2 * maxReplicas
	// maxSavedCounters bounds the webhook counters in all saved baselines together, which must fit a ConfigMap.
	maxSavedCounters = 4096

	// A load balancer does not say that a process has gone. It counts as gone once this many scrapes in a row reached
	// others, or sooner if another one has started since it last answered.
	missesUntilGone, missesUntilReplaced = 12, 4

	// minClockAhead is the least difference between two clocks that the whole seconds of a Date header can show.
	minClockAhead = 2 * time.Second
)

// process is an apiserver process that has been scraped, by this operator or by the one before it.
type process struct {
	Baseline
	// current is true from a scrape until the process seems to have gone.
	current         bool
	hasEtcdCounters bool
	clockAhead      time.Duration
	// round is the last round that scraped it, and misses counts the scrapes of the configured host since then.
	round  uint64
	misses int
	// endedAt is when its last scrape ended.
	endedAt time.Time
	// goneBy is the end of the first scrape after which it was no longer current, or zero.
	goneBy time.Time
}

// roster holds the known processes, with the most recently scraped last. It has no lock, clock or I/O.
type roster []process

// restored takes saved baselines. Their times get a monotonic reading, and none stays in the future.
func restored(baselines []Baseline, now time.Time) roster {
	var r roster
	for _, b := range baselines[max(0, len(baselines)-maxBaselines):] {
		for _, t := range []*time.Time{&b.At, &b.StartedAt, &b.BlindUntil} {
			if !t.IsZero() {
				*t = now.Add(-max(0, now.Sub(*t)))
			}
		}
		r = append(r, process{Baseline: b})
	}
	return r
}

func (r roster) baselines() []Baseline {
	baselines := make([]Baseline, len(r))
	for i := range r {
		baselines[i] = r[i].Baseline
	}
	return baselines
}

// saved returns the baselines as a checkpoint holds them.
func (r roster) saved() []Baseline {
	baselines, room := r.baselines(), maxSavedCounters
	for i := range slices.Backward(baselines) {
		b := &baselines[i]
		b.At, b.StartedAt, b.BlindUntil = b.At.UTC(), b.StartedAt.UTC(), b.BlindUntil.UTC()
		if len(b.Calls) > room {
			b.HasCalls, b.Calls = false, nil
		}
		room -= len(b.Calls)
	}
	return baselines
}

// with returns the roster after a scrape, and that scrape's sample. There is none if the scrape was overtaken.
func (r roster) with(s *scrape, round uint64) (roster, *evidence.Sample) {
	sample, baseline := compare(r.baselines(), s)
	if slices.ContainsFunc(r, func(p process) bool { return p.overtook(baseline) }) {
		return r, nil
	}
	scraped := process{Baseline: baseline, current: true, hasEtcdCounters: len(s.etcdRequests) > 0, round: round, endedAt: s.ended}
	var next roster
	for _, p := range r {
		if p.Process == scraped.Process {
			scraped.clockAhead = p.clockAhead
			continue
		}
		if s.address == "" {
			p.misses++
		}
		p.current = p.current && !p.isGone(&scraped, s.address != "")
		if !p.current && p.goneBy.IsZero() {
			p.goneBy = s.ended
		}
		next = append(next, p)
	}
	scraped.clockAhead = steadied(scraped.clockAhead, s.clockAhead)
	return append(next[max(0, len(next)+1-maxBaselines):], scraped), sample
}

// overtook reports whether the last scrape of a process ran beside this one, and read its counters later.
func (p *process) overtook(b Baseline) bool {
	return p.Process == b.Process && b.At.Before(p.endedAt) && !b.grewFrom(p.Baseline)
}

// isGone reports whether a process should count as gone, now that another has answered.
func (p *process) isGone(other *process, dialled bool) bool {
	if dialled {
		return p.Address == other.Address
	}
	startedSince := other.StartedAt.After(p.At.Add(-startTolerance)) && other.StartedAt.After(p.StartedAt)
	if startedSince {
		return other.isInPlaceOf(p.Baseline) || p.misses >= missesUntilReplaced
	}
	return p.misses >= missesUntilGone
}

// steadied keeps an estimate of a clock's lead from changing with the noise of each measurement.
func steadied(last, measured time.Duration) time.Duration {
	switch {
	case measured.Abs() < minClockAhead:
		return 0
	case (measured - last).Abs() < minClockAhead:
		return last
	}
	return measured
}

// keepOnly marks the processes as gone that are at none of these addresses.
func (r roster) keepOnly(addresses []string) {
	for i := range r {
		r[i].current = r[i].current && slices.Contains(addresses, r[i].Address)
	}
}

func (r roster) currentOnes() roster {
	return slices.DeleteFunc(slices.Clone(r), func(p process) bool { return !p.current })
}

// scrapedAfter reports whether every current process has been scraped in a later round than this.
func (r roster) scrapedAfter(round uint64) bool {
	return !slices.ContainsFunc(r, func(p process) bool { return p.current && p.round <= round })
}

// countedFrom is when the newest process started, since it may have replaced another that was never scraped.
func (r roster) countedFrom(replicas int) (from time.Time) {
	if len(r.currentOnes()) < replicas {
		return from
	}
	for _, p := range r {
		from = evidence.Latest(from, p.StartedAt)
	}
	return from
}

// lostUntil is when a process was last found to be gone, or zero. It took with it all that it had counted since its last scrape.
func (r roster) lostUntil() (until time.Time) {
	for _, p := range r {
		until = evidence.Latest(until, p.goneBy)
	}
	return until
}

func (r roster) etcdSampling() evidence.EtcdSampling {
	current := r.currentOnes()
	sampling := evidence.EtcdSampling{Working: len(current) > 0}
	for _, p := range current {
		sampling.Working = sampling.Working && p.hasEtcdCounters
		sampling.BlindUntil = evidence.Latest(sampling.BlindUntil, p.BlindUntil)
	}
	return sampling
}

func (r roster) servers() []Server {
	var servers []Server
	for _, p := range r.currentOnes() {
		servers = append(servers, Server{
			Pod: p.Pod, Process: p.Process, Address: p.Address, Reachability: evidence.Answers, ServerAhead: p.clockAhead,
		})
	}
	return servers
}

func compareServers(a, b Server) int {
	return cmp.Or(cmp.Compare(a.Pod, b.Pod), cmp.Compare(a.Address, b.Address), cmp.Compare(a.Process, b.Process))
}

package apimetrics

import (
	"encoding/json"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/bootreport/bootreport/internal/evidence"
)

func second(n int64) time.Time { return time.Unix(n, 0).UTC() }

// reading is a scrape in which requests took over a second, and the webhook "a" was called.
type reading struct {
	at, ahead       int64
	started         float64
	slow, ok, fails int64
	address         string
}

func (r reading) scrape() *scrape {
	return &scrape{
		began: second(r.at), ended: second(r.at), clockAhead: time.Duration(r.ahead) * time.Second, address: r.address,
		Counters: &Counters{
			Started: r.started, etcdRequests: map[float64]int64{1: 10, math.Inf(1): 10 + r.slow},
			Calls: callsByKey{validating("a"): {Succeeded: r.ok, Failed: r.fails}},
		},
	}
}

// gist is the part of a sample that the tests compare.
type gist struct {
	Process               string
	From, Slow, OK, Fails int64
	OnlyFailed            bool
}

func gistOf(s *evidence.Sample) gist {
	calls, earlier := s.Calls[validating("a")], s.Earlier[validating("a")]
	g := gist{Process: s.Process, From: s.From.Unix(), OK: calls.Succeeded, Fails: calls.Failed, OnlyFailed: earlier.Failed > 0 && earlier.Succeeded == 0}
	for _, bucket := range s.Slow {
		g.Slow += bucket.Count
	}
	return g
}

func TestLastSample(t *testing.T) {
	old := reading{at: 1000, started: 1.25, slow: 50, ok: 7, fails: 2}
	for name, tc := range map[string]struct {
		readings []reading
		want     gist
		// blindUntil is 0 if no slow request is missed.
		blindUntil int64
	}{
		"an old process's counts have no time": {[]reading{old}, gist{Process: "1.25", From: 1000}, 1000},
		"unless none was slow":                 {[]reading{{at: 1000, started: 1}}, gist{Process: "1", From: 1000}, 0},
		"calls that have only ever failed": {
			[]reading{{at: 1000, started: 1, fails: 2}}, gist{Process: "1", From: 1000, OnlyFailed: true}, 0,
		},
		"a new process counts from its start": {
			[]reading{{at: 1000, started: 990, slow: 2, fails: 1}}, gist{Process: "990", From: 990, Slow: 2, Fails: 1}, 0,
		},
		"even if its clock is far ahead": {
			[]reading{{at: 1000, ahead: 600, started: 1590, fails: 1}}, gist{Process: "1590", From: 990, Fails: 1}, 0,
		},
		"the next scrape shows the difference": {
			[]reading{old, {at: 1010, started: 1.25, slow: 53, ok: 8, fails: 4}}, gist{Process: "1.25", From: 1000, Slow: 3, OK: 1, Fails: 2}, 1000,
		},
		"a load balancer picks another replica in between": {
			[]reading{old, {at: 1010, started: 2.5, slow: 900}, {at: 1020, started: 1.25, slow: 51, ok: 7, fails: 2}},
			gist{Process: "1.25", From: 1000, Slow: 1}, 1010,
		},
		"a step of its clock moves its start time": {
			[]reading{old, {at: 1010, ahead: 600, started: 601.25, slow: 51, ok: 7, fails: 3}}, gist{Process: "1.25", From: 1000, Slow: 1, Fails: 1}, 1000,
		},
		"a restart at the same address": {
			[]reading{{at: 1000, started: 1, slow: 5, address: "a"}, {at: 1010, started: 1005, slow: 6, address: "a"}},
			gist{Process: "1005", From: 1005, Slow: 6}, 0,
		},
		"two replicas with one start time": {
			[]reading{{at: 1000, started: 1, address: "a"}, {at: 1000, started: 1, ok: 9, address: "b"}}, gist{Process: "1+", From: 1000}, 0,
		},
		"counters that fall are no negative counts": {
			[]reading{old, {at: 1010, started: 1.25, slow: 1, ok: 1}}, gist{Process: "1.25", From: 1010}, 1010,
		},
	} {
		t.Run(name, func(t *testing.T) {
			var r roster
			var sample *evidence.Sample
			for i, reading := range tc.readings {
				r, sample = r.with(reading.scrape(), uint64(i+1))
			}
			if diff := cmp.Diff(tc.want, gistOf(sample)); diff != "" {
				t.Error(diff)
			}
			if got := r.etcdSampling(); !got.Working || max(got.BlindUntil.Unix(), 0) != tc.blindUntil {
				t.Errorf("got %+v, want it blind until %d", got, tc.blindUntil)
			}
		})
	}
}

func TestWithoutEtcdCountersCallsStillCount(t *testing.T) {
	scrape := reading{at: 1000, started: 990, fails: 1}.scrape()
	scrape.etcdRequests = nil
	r, sample := roster{}.with(scrape, 1)
	if gistOf(sample).Fails != 1 || r.etcdSampling().Working {
		t.Errorf("got %+v, and %+v; want one failure, and etcd never sampled", sample, r.etcdSampling())
	}
}

func TestRestoredBaselines(t *testing.T) {
	r, _ := roster{}.with(reading{at: 1000, started: 1.25, slow: 50, fails: 2}.scrape(), 1)
	whole, err := json.Marshal(r.saved())
	must(t, err)
	r[0].HasCalls, r[0].Calls = false, nil
	withoutCalls, err := json.Marshal(r.saved())
	must(t, err)
	for name, tc := range map[string]struct {
		saved string
		want  gist
	}{
		"whole":                                {string(whole), gist{Process: "1.25", From: 1000, Slow: 3, Fails: 1}},
		"without the calls, which did not fit": {string(withoutCalls), gist{Process: "1.25", From: 1000, Slow: 3, OnlyFailed: true}},
	} {
		var baselines []Baseline
		must(t, json.Unmarshal([]byte(tc.saved), &baselines))
		if again, err := json.Marshal(baselines); err != nil || string(again) != tc.saved {
			t.Errorf("%s: saved again as %s, %v", name, again, err)
		}
		_, sample := restored(baselines, second(1100)).with(reading{at: 1100, started: 1.25, slow: 53, fails: 3}.scrape(), 1)
		if diff := cmp.Diff(tc.want, gistOf(sample)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAProcessThatNoScrapeReachesIsGivenUp(t *testing.T) {
	r, _ := roster{}.with(reading{at: 1000, started: 1.25}.scrape(), 1)
	for i := range int64(missesUntilGone) {
		if i > 0 && len(r.servers()) != 2 {
			t.Fatalf("after %d misses the servers are %+v", i, r.servers())
		}
		r, _ = r.with(reading{at: 1001 + i, started: 2.5}.scrape(), 1)
	}
	if diff := cmp.Diff([]Server{{Process: "2.5", Reachability: evidence.Answers}}, r.servers(), cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func TestSavedBaselinesAreBounded(t *testing.T) {
	var r roster
	for i := range 3 * maxBaselines {
		scrape := reading{at: 1000, started: 1 + float64(i)/100}.scrape()
		for n := range 500 {
			scrape.Calls[validating(fmt.Sprint(n))] = evidence.Calls{Succeeded: 1}
		}
		r, _ = r.with(scrape, 1)
	}
	saved, counters := r.saved(), 0
	for _, b := range saved {
		counters += len(b.Calls)
	}
	if len(saved) != maxBaselines || counters > maxSavedCounters || !saved[len(saved)-1].HasCalls || saved[0].HasCalls {
		t.Errorf("%d baselines have %d counters, want those of the newest only", len(saved), counters)
	}
}

// A retry at a replica's address runs beside a scrape of the configured host, and both can reach one process.
func TestAnOvertakenScrapeCountsNothingTwice(t *testing.T) {
	quick := reading{at: 1010, started: 1.25, slow: 2, fails: 3}.scrape()
	slow := reading{at: 1010, started: 1.25, slow: 1, fails: 1, address: "a"}.scrape()
	quick.ended, slow.ended = second(1011), second(1012)
	var r roster
	var sum gist
	for i, s := range []*scrape{reading{at: 1000, started: 1.25}.scrape(), quick, slow, reading{at: 1020, started: 1.25, slow: 2, fails: 3}.scrape()} {
		var sample *evidence.Sample
		r, sample = r.with(s, uint64(i+1))
		if sample != nil {
			sum.Slow += gistOf(sample).Slow
			sum.Fails += gistOf(sample).Fails
		}
	}
	if blindUntil := r.etcdSampling().BlindUntil; sum != (gist{Slow: 2, Fails: 3}) || !blindUntil.IsZero() {
		t.Errorf("counted %+v, and is blind until %v", sum, blindUntil)
	}
}

func TestCountedFrom(t *testing.T) {
	at := func(minute int) time.Time { return time.Date(2026, 3, 1, 8, minute, 0, 0, time.UTC) }
	running := func(started int) process {
		return process{Baseline: Baseline{StartedAt: at(started), At: at(50)}, current: true}
	}
	for name, c := range map[string]struct {
		processes roster
		replicas  int
		want      time.Time
	}{
		"the newest decides":          {roster{running(5), running(1)}, 2, at(5)},
		"a replica was never reached": {roster{running(1)}, 2, time.Time{}},
	} {
		if got := c.processes.countedFrom(c.replicas); !got.Equal(c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestLostUntil(t *testing.T) {
	first := reading{at: 1000, started: 1.25, address: "a"}
	for name, c := range map[string]struct {
		later []reading
		want  time.Time
	}{
		"it still runs":           {[]reading{{at: 1010, started: 1.25, address: "a"}}, time.Time{}},
		"another replica answers": {[]reading{{at: 1010, started: 2.5, address: "b"}}, time.Time{}},
		"it was replaced":         {[]reading{{at: 1010, started: 1002.5, address: "a"}}, second(1010)},
		"the time of that stays": {
			[]reading{{at: 1010, started: 1002.5, address: "a"}, {at: 1020, started: 1002.5, address: "a"}}, second(1010),
		},
	} {
		processes, _ := roster{}.with(first.scrape(), 1)
		for i, r := range c.later {
			processes, _ = processes.with(r.scrape(), uint64(i+2))
		}
		if got := processes.lostUntil(); !got.Equal(c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

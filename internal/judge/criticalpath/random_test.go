package criticalpath

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
)

// randomEvidence need not make sense: its times and links contradict each other.
func randomEvidence(random *rand.Rand) (*workload.Snapshot, Outages) {
	var workloads []*workload.Workload
	var objects []resource.Resource
	var outages Outages
	var gates []resource.Gate
	count := 1 + random.IntN(30)
	someName := func() string { return fmt.Sprint(random.IntN(count)) }
	someRelease := func() resource.Key {
		return []resource.Key{{}, flux(someName()), argo(someName()), named(resource.KindHelmRelease, someName())}[random.IntN(4)]
	}
	someEnd := func(from int) int {
		return []int{notYet, from, from + random.IntN(5), from + random.IntN(60), from + 9}[random.IntN(5)]
	}
	for i := range count {
		from := random.IntN(200)
		w := starts(fmt.Sprint(i), from, someEnd(from), in(someRelease(), random.IntN(3)), initAwaits(from+random.IntN(40), someName(), someName()), lacksSecret(from+5, from+random.IntN(9)))
		w.Install.Track = w.Install.Track.With(at(from+random.IntN(9)), at(from+random.IntN(20)), workload.Wait{Cause: v1alpha1.WaitWebhook, Webhook: "hook"})
		workloads = append(workloads, w)
		gates = append(gates, resource.Gate{ArmedAt: at(random.IntN(200)), OpenedAt: at(random.IntN(200))})
		outages = append(outages, Outage{Webhook: "hook", From: at(from), To: at(from + random.IntN(30)), Probed: i%2 == 0})
		if key := someRelease(); !key.IsZero() {
			failed := random.IntN(200)
			r := timed(key, random.IntN(200), someEnd(from), dependsOn(someName()),
				setback(failed, failed+random.IntN(50), random.IntN(2)*30, []v1alpha1.StuckCause{v1alpha1.StuckOverdue, v1alpha1.StuckAbsent}[i%2], someRelease()))
			r.Created, r.Release, r.Needs = at(random.IntN(100)), someRelease(), []resource.Key{someRelease()}
			objects = append(objects, r)
		}
	}
	snapshot := snapshotOf(workloads, append(objects, lateIssuer(random.IntN(200))...))
	snapshot.Gates = gates
	return snapshot, outages
}

func TestSegmentsAlwaysFollowEachOther(t *testing.T) {
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 0))
		snapshot, outages := randomEvidence(random)
		times, period := ClusterTimes{Now: at(random.IntN(300)), Started: at(random.IntN(20)), Serving: at(random.IntN(30))}, Period{Since: at(random.IntN(2) * 50)}
		schedule := ScheduleOf(waitgraph.Build(snapshot, nil), period, outages)
		whole := schedule.Path(times)
		if again := ScheduleOf(waitgraph.Build(snapshot, nil), period, outages).Path(times); !slices.Equal(whole, again) {
			t.Fatalf("seed %d: %s, and then %s", seed, told(whole), told(again))
		}
		checkSavingsAreInRange(t, seed, schedule, whole)
		short := Shorten(whole, 3)
		if len(short) != min(len(whole), 3) || (len(whole) > 0 && (!short[0].From.Equal(whole[0].From) || !short[len(short)-1].To.Equal(whole[len(whole)-1].To))) {
			t.Fatalf("seed %d: %s was shortened to %s", seed, told(whole), told(short))
		}
		for _, path := range [][]Segment{whole, short} {
			for i, s := range path {
				if s.Cause == "" || s.To.After(at(400)) || !s.To.After(s.From) || (i > 0 && !s.From.Equal(path[i-1].To)) || (s.Ongoing && i < len(path)-1) {
					t.Fatalf("seed %d: segment %d of %s", seed, i, told(path))
				}
			}
		}
	}
}

func checkSavingsAreInRange(t *testing.T, seed uint64, schedule *Schedule, whole []Segment) {
	if simulator := schedule.Simulator(whole, time.Time{}); simulator != nil {
		for _, s := range simulator.Savings(whole, v1alpha1.MaxSavings) {
			if s.Length < 0 || s.Length > 300*time.Second {
				t.Fatalf("seed %d: %+v in %s", seed, s, told(whole))
			}
		}
	}
}

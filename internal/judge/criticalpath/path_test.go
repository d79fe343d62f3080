package criticalpath

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
)

// Times in these tests are seconds since zero.
var zero = time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)

func at(seconds int) time.Time { return zero.Add(time.Duration(seconds) * time.Second) }

const never = -1

// starts is a workload that is Starting from its creation until it is ready.
func starts(name string, created, ready int, changes ...func(*workload.Workload)) *workload.Workload {
	w := &workload.Workload{}
	w.Key = resource.Key{Kind: resource.KindDeployment, Namespace: "shop", Name: name}
	w.Install = workload.Attempt{From: at(created), Track: workload.Track{{From: at(created), Wait: workload.Wait{Cause: v1alpha1.WaitStarting}}}}
	if ready != never {
		w.Install.ReadyAt = at(ready)
	}
	for _, change := range changes {
		change(w)
	}
	return w
}

func blocked(w *workload.Workload) { w.Steady.State = v1alpha1.WorkloadBlocked }

func failedAt(seconds int) func(*workload.Workload) {
	return func(w *workload.Workload) { w.Install.GaveUpAt, w.Steady.Fails = at(seconds), true }
}

func rejected(w *workload.Workload) {
	w.Install.Track = w.Install.Track.
		Paint(at(0), at(40), workload.Wait{Cause: v1alpha1.WaitWebhook, Webhook: "hook"}).
		Paint(at(40), at(80), workload.Wait{Cause: v1alpha1.WaitRetryBackoff, Webhook: "hook"})
}

func flux(name string) resource.Key {
	return resource.Key{Kind: resource.KindKustomization, Name: name}
}

func argo(name string) resource.Key { return resource.Key{Kind: resource.KindApplication, Name: name} }

func in(release resource.Key, wave int) func(*workload.Workload) {
	return func(w *workload.Workload) { w.Origin = resource.Origin{Release: release, Wave: wave} }
}

// told gives a path as "0 a? 10 Idle 30 b 40". A workload that only starts goes by its name, and ? marks what is inferred.
func told(path []Segment) string {
	var words []string
	for _, s := range path {
		word := string(s.Cause)
		if s.Cause == v1alpha1.WaitStarting {
			word = s.Workload.Name
		}
		if s.Inferred {
			word += "?"
		}
		words = append(words, fmt.Sprint(s.From.Sub(zero).Seconds()), word)
	}
	if last := len(path) - 1; last >= 0 {
		words = append(words, fmt.Sprint(path[last].To.Sub(zero).Seconds()))
	}
	return strings.Join(words, " ")
}

func TestPath(t *testing.T) {
	type list = []*workload.Workload
	const day = 24 * 3600
	for name, c := range map[string]struct {
		workloads list
		releases  []resource.Resource
		gates     []resource.Gate
		around    Surroundings
		since     time.Time
		want      string
	}{
		"nothing": {},
		"one after another": {workloads: list{starts("a", 0, 10), starts("b", 11, 30), starts("c", 60, 70)},
			want: "0 a? 10 b? 30 Idle 60 c 70"},
		"the slowest of one install": {workloads: list{starts("a", 0, 10), starts("b", 1, 30), starts("c", 31, 40)},
			want: "1 b? 30 c 40"},
		"the slowest, for which nothing waited": {workloads: list{starts("slow", 0, 95), starts("a", 1, 30), starts("b", 30, 100)},
			want: "1 a? 30 b 100"},
		"it becomes ready by chance during a pause": {workloads: list{starts("slow", 0, 70), starts("a", 1, 30), starts("b", 30, 50), starts("c", 80, 90)},
			want: "1 a? 30 b? 50 Idle 80 c 90"},
		"it becomes ready by chance just after what was awaited": {workloads: list{starts("slow", 0, 51), starts("a", 1, 30), starts("b", 30, 50), starts("c", 51, 90)},
			want: "1 a? 30 b? 50 c 90"},
		"the installer comes back to it": {workloads: list{starts("slow", 0, 79), starts("a", 1, 30), starts("b", 30, 50), starts("c", 80, 90)},
			want: "0 slow? 79 c 90"},
		"from the one that is blocked": {workloads: list{starts("a", 0, 10), starts("stuck", 10, never, blocked), starts("b", 10, 60)},
			around: Surroundings{Now: at(100)}, want: "0 a? 10 stuck 100"},
		"not from one that was left behind": {workloads: list{starts("slow", 0, never), starts("a", 1, 30), starts("b", 30, 50)},
			around: Surroundings{Now: at(60)}, want: "1 a? 30 b 50"},
		"unless it outlasts all others": {workloads: list{starts("slow", 0, never), starts("a", 1, 30), starts("b", 30, 50)},
			around: Surroundings{Now: at(100)}, want: "0 slow 100"},
		"from a Job that failed":           {workloads: list{starts("slow", 0, 90), starts("a", 1, 30), starts("hook", 30, never, failedAt(50))}, want: "1 a? 30 hook 50"},
		"but not if the installer went on": {workloads: list{starts("hook", 0, never, failedAt(20)), starts("a", 21, 30)}, want: "0 hook? 20 a 30"},
		"the control plane": {workloads: list{starts("a", 30, 40)}, around: Surroundings{Started: at(0), Serving: at(8)},
			want: "0 ControlPlane 8 Idle 30 a 40"},
		"a later install is not the bootstrap":  {workloads: list{starts("a", 0, 10), starts("b", day, day+10)}, want: "0 a 10"},
		"unless it is asked for":                {workloads: list{starts("a", 0, 10), starts("b", day, day+10)}, since: at(day), want: "86400 b 86410"},
		"or is not done":                        {workloads: list{starts("a", 0, 10), starts("b", day, never)}, around: Surroundings{Now: at(day + 9)}, want: "86400 b 86409"},
		"a back-off with no known recovery":     {workloads: list{starts("a", 0, 90, rejected)}, want: "0 Webhook 40 RetryBackoff 80 a 90"},
		"a back-off that ran on after recovery": {workloads: list{starts("a", 0, 90, rejected)}, around: Surroundings{Outages: Outages{{"hook", at(0), at(55), true}}}, want: "0 Webhook 55 RetryBackoff 80 a 90"},
		"rejected requests between installs": {workloads: list{starts("a", 0, 10), starts("b", 50, 60)}, around: Surroundings{Outages: Outages{{"hook", at(11), at(48), false}}},
			want: "0 a? 10 Webhook? 50 b 60"},
		"behind a gate": {workloads: list{starts("a", 0, 10), starts("b", 41, 50)}, gates: []resource.Gate{{Name: "platform", ArmedAt: at(2), OpenedAt: at(40)}},
			want: "0 a? 10 Gate? 41 b 50"},
		"dependsOn beats timing, and each level polls": {
			workloads: list{starts("a", 1, 10, in(flux("infra"), 0)), starts("other", 1, 59, in(flux("other"), 0)), starts("b", 60, 70, in(flux("apps"), 0))},
			releases: []resource.Resource{
				{Key: flux("infra"), Created: at(0), ReadyAt: at(11)}, {Key: flux("other"), Created: at(0), ReadyAt: at(59)},
				{Key: flux("config"), Created: at(0), ReadyAt: at(31), DependsOn: []resource.Key{flux("infra")}},
				{Key: flux("apps"), Created: at(0), DependsOn: []resource.Key{flux("config")}},
			},
			want: "1 a 10 RetryBackoff 31 RetryBackoff 60 b 70"},
		"releases that only run side by side": {
			workloads: list{starts("a", 1, 10, in(flux("one"), 0)), starts("b", 12, 20, in(flux("two"), 0))},
			releases:  []resource.Resource{{Key: flux("one"), Created: at(0)}, {Key: flux("two"), Created: at(0)}},
			want:      "12 b 20"},
		"releases that a script applied in turn": {
			workloads: list{starts("a", 1, 10, in(flux("one"), 0)), starts("b", 12, 20, in(flux("two"), 0))},
			releases:  []resource.Resource{{Key: flux("one"), Created: at(0)}, {Key: flux("two"), Created: at(11)}},
			want:      "1 a? 10 b 20"},
		"a cycle of dependsOn": {
			workloads: list{starts("a", 5, 10, in(flux("one"), 0))},
			releases:  []resource.Resource{{Key: flux("one"), Origin: resource.Origin{Release: flux("one")}, ReadyAt: at(1), DependsOn: []resource.Key{flux("one")}}},
			want:      "5 a 10"},
		"waves in one application": {
			workloads: list{starts("a", 0, 10, in(argo("shop"), -1)), starts("other", 0, 12, in(argo("other"), -1)), starts("b", 12, 20, in(argo("shop"), 0))},
			want:      "0 a 10 b 20"},
		"waves of applications": {
			workloads: list{starts("a", 1, 10, in(argo("first"), 0)), starts("b", 13, 20, in(argo("second"), 0))},
			releases: []resource.Resource{
				{Key: argo("root"), Created: at(0)}, {Key: argo("first"), Origin: resource.Origin{Release: argo("root")}, Created: at(1)},
				{Key: argo("second"), Origin: resource.Origin{Release: argo("root"), Wave: 1}, Created: at(12)},
			},
			want: "1 a 10 b 20"},
	} {
		snapshot := &workload.Snapshot{Workloads: c.workloads, Gates: c.gates, Resources: map[resource.Key]*resource.Resource{}}
		for _, release := range c.releases {
			snapshot.Resources[release.Key] = &release
		}
		if got := told(ChainOf(waitgraph.Build(snapshot, nil), c.since, time.Time{}).Segments(c.around)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSegmentsAlwaysFollowEachOther(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		snapshot, around := &workload.Snapshot{}, Surroundings{Now: at(random.IntN(300)), Started: at(random.IntN(20)), Serving: at(random.IntN(30))}
		for i := range 1 + random.IntN(30) {
			created := random.IntN(200)
			w := starts(fmt.Sprint(i), created, []int{never, created, created + random.IntN(5), created + random.IntN(60), created + 9}[random.IntN(5)])
			w.Install.Track = w.Install.Track.Paint(at(created+random.IntN(9)), at(created+random.IntN(20)), workload.Wait{Cause: v1alpha1.WaitWebhook, Webhook: "hook"})
			snapshot.Workloads = append(snapshot.Workloads, w)
			snapshot.Gates = append(snapshot.Gates, resource.Gate{ArmedAt: at(random.IntN(200)), OpenedAt: at(random.IntN(200))})
			around.Outages = append(around.Outages, Outage{"hook", at(created), at(created + random.IntN(30)), i%2 == 0})
		}
		whole := ChainOf(waitgraph.Build(snapshot, nil), time.Time{}, time.Time{}).Segments(around)
		short := Shorten(whole, 3)
		if len(short) != min(len(whole), 3) || (len(whole) > 0 && (!short[0].From.Equal(whole[0].From) || !short[len(short)-1].To.Equal(whole[len(whole)-1].To))) {
			t.Fatalf("seed %d: %s was shortened to %s", seed, told(whole), told(short))
		}
		for _, path := range [][]Segment{whole, short} {
			for i, s := range path {
				if !s.To.After(s.From) || (i > 0 && !s.From.Equal(path[i-1].To)) || (s.Ongoing && i < len(path)-1) {
					t.Fatalf("seed %d: segment %d of %s", seed, i, told(path))
				}
			}
		}
	}
}

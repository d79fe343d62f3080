package criticalpath

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
)

// plan is an install that play carries out as the controllers would. Whatever one of its releases waits for comes earlier in it.
type plan []plannedRelease

type plannedRelease struct {
	// isArgo makes it an Application with a wave for each workload. Otherwise it is a Kustomization.
	isArgo    bool
	dependsOn []int
	poll      int
	// needsKindOf is the release that brings a CRD without which this one fails, or -1.
	needsKindOf, retryInterval int
	workloads                  []plannedWorkload
}

type plannedWorkload struct {
	name  string
	takes int
	// initAwaits are the workloads for which its init container waits.
	initAwaits []string
}

func randomPlan(random *rand.Rand, releases, reach int) plan {
	var p plan
	var names []string
	earlier := func(count int) int { return count - 1 - random.IntN(min(count, reach)) }
	for i := range releases {
		r := plannedRelease{isArgo: random.IntN(5) == 0, poll: []int{5, 30}[random.IntN(2)], needsKindOf: -1, retryInterval: 20 + random.IntN(100)}
		switch {
		case r.isArgo || i == 0:
		case random.IntN(6) == 0:
			r.needsKindOf = earlier(i)
		default:
			for range random.IntN(4) {
				if other := earlier(i); !p[other].isArgo {
					r.dependsOn = append(r.dependsOn, other)
				}
			}
		}
		for k := range 1 + random.IntN(3) {
			w := plannedWorkload{name: fmt.Sprintf("w%05d-%d", i, k), takes: 2 + random.IntN(90)}
			for range random.IntN(3) * random.IntN(2) * min(len(names), 1) {
				w.initAwaits = append(w.initAwaits, names[earlier(len(names))])
			}
			r.workloads, names = append(r.workloads, w), append(names, w.name)
		}
		p = append(p, r)
	}
	return p
}

// fix is what play leaves out.
type fix struct {
	workload       string
	dependencyPoll bool
	// retryIntervalOf is a release's name.
	retryIntervalOf string
}

// firstTick returns the first of the times from, from+period and so on that is not before another.
func firstTick(from, period, notBefore int) int {
	return from + (max(notBefore-from, 0)+period-1)/period*period
}

func (p plan) play(without fix) (_ *workload.Snapshot, end int) {
	snapshot := &workload.Snapshot{Resources: map[resource.Key]*resource.Resource{}}
	kindOf := func(i int) resource.Key { return resource.Key{Kind: resource.KindCRD, Name: fmt.Sprint("Kind", i)} }
	appliedAt, readyAt, workloadReadyAt := make([]int, len(p)), make([]int, len(p)), map[string]int{}
	for i, r := range p {
		release := &resource.Resource{Key: flux(fmt.Sprint(i)), Created: at(0), Present: resource.Present{State: resource.Ready}}
		if r.isArgo {
			release.Key = argo(fmt.Sprint(i))
		}
		release.Install = resource.Install{IsTimed: true, DependencyPoll: time.Duration(r.poll) * time.Second}
		began := 0
		for _, other := range r.dependsOn {
			began, release.DependsOn = max(began, readyAt[other]), append(release.DependsOn, flux(fmt.Sprint(other)))
		}
		if !without.dependencyPoll {
			began = firstTick(0, r.poll, began)
		}
		if r.needsKindOf >= 0 {
			began = firstTick(0, r.retryInterval, appliedAt[r.needsKindOf])
			release.Install.RetryPause = time.Duration(r.retryInterval) * time.Second
			release.Install.Setbacks = []resource.Setback{{Blamed: kindOf(r.needsKindOf), Since: at(0), Last: at(began - r.retryInterval)}}
			if without.retryIntervalOf == release.Name {
				began = appliedAt[r.needsKindOf]
			}
		}
		appliedAt[i] = began + 2
		created, done := appliedAt[i], 0
		for wave, planned := range r.workloads {
			w := planned.play(created, workloadReadyAt, without)
			w.Origin, done = resource.Origin{Release: release.Key, Wave: wave}, max(done, workloadReadyAt[w.Name])
			if snapshot.Workloads = append(snapshot.Workloads, w); r.isArgo {
				created = done + 2
			}
		}
		if readyAt[i] = done + 1; !r.isArgo {
			readyAt[i] = firstTick(appliedAt[i], 5, done)
		}
		release.Install.BeganAt, release.ReadyAt, end = at(began), at(readyAt[i]), max(end, readyAt[i])
		snapshot.Resources[release.Key] = release
		snapshot.Resources[kindOf(i)] = &resource.Resource{Key: kindOf(i), Origin: resource.Origin{Release: release.Key}, Created: at(appliedAt[i]), ReadyAt: at(appliedAt[i])}
	}
	return snapshot, end
}

func (planned plannedWorkload) play(created int, readyAt map[string]int, without fix) *workload.Workload {
	initTakes, takes, initialized := 2*min(len(planned.initAwaits), 1), planned.takes, created
	if without.workload == planned.name {
		initTakes, takes = 0, 0
	}
	for _, other := range planned.initAwaits {
		initialized = max(initialized, readyAt[other])
	}
	initialized += initTakes
	readyAt[planned.name] = initialized + takes
	return starts(planned.name, created, initialized+takes, initAwaits(initialized, planned.initAwaits...))
}

func simulatorOf(snapshot *workload.Snapshot) (*Simulator, []Segment) {
	schedule := ScheduleOf(waitgraph.Build(snapshot, nil), Period{IsOneInstall: true}, nil)
	path := schedule.Path(ClusterTimes{})
	return schedule.Simulator(path, time.Time{}), path
}

func TestSavingsAgreeWithASecondRun(t *testing.T) {
	var saved, lessThanItTook, fixes int
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		p := randomPlan(random, 1+random.IntN(12), 12)
		snapshot, end := p.play(fix{})
		simulator, path := simulatorOf(snapshot)
		if !path[0].From.Equal(at(0)) || !path[len(path)-1].To.Equal(at(end)) {
			t.Fatalf("seed %d: the install ended at %d, but its path is %s", seed, end, told(path))
		}
		compare := func(got Saving, without fix) {
			if _, sooner := p.play(without); got.Length != time.Duration(end-sooner)*time.Second {
				t.Fatalf("seed %d: without %+v it ends %d s sooner, but the saving is %+v. The path is %s", seed, without, end-sooner, got, told(path))
			}
		}
		for _, w := range snapshot.Workloads {
			got := simulator.WithoutWorkload(w)
			compare(got, fix{workload: w.Name})
			if got.Length > 0 {
				saved++
			}
			if got.Length > 0 && got.Length < w.Install.ReadyAt.Sub(w.Install.Track[len(w.Install.Track)-1].From) {
				lessThanItTook++
			}
		}
		for _, s := range simulator.Savings(path, v1alpha1.MaxSavings) {
			switch s.Timer {
			case v1alpha1.TimerFluxDependencyPoll:
				compare(s.Saving, fix{dependencyPoll: true})
				fixes++
			case v1alpha1.TimerFluxRetryInterval:
				compare(s.Saving, fix{retryIntervalOf: s.Object[len("Kustomization/"):]})
				fixes++
			}
		}
	}
	if saved < 500 || lessThanItTook < 200 || fixes < 100 {
		t.Errorf("the plans are too plain: %d workloads with a saving, %d of them less than they took, and %d timers", saved, lessThanItTook, fixes)
	}
}

func TestASavingOverAnInferredStepIsAnUpperBound(t *testing.T) {
	snapshot := &workload.Snapshot{Workloads: []*workload.Workload{starts("a", 0, 30), starts("b", 31, 50), starts("beside", 31, 45)}}
	simulator, _ := simulatorOf(snapshot)
	for i, want := range []Saving{{30 * time.Second, true}, {5 * time.Second, false}, {}} {
		if got := simulator.WithoutWorkload(snapshot.Workloads[i]); got != want {
			t.Errorf("%s saves %+v, want %+v", snapshot.Workloads[i].Name, got, want)
		}
	}
}

func TestFixingACauseAlsoSavesTheRetryAfterIt(t *testing.T) {
	snapshot := snapshotOf([]*workload.Workload{starts("web", 0, 70, lacksSecret(0, 65))}, lateIssuer(34))
	simulator, path := simulatorOf(snapshot)
	first := simulator.Savings(path, 1)[0]
	if want := (DelaySaving{v1alpha1.Delay{Cause: v1alpha1.WaitMissingObject, Object: "ClusterIssuer/ca"}, Saving{65 * time.Second, true}}); first != want {
		t.Errorf("got %+v, want %+v", first, want)
	}
}

func TestAReleaseCannotHaveAKindBeforeAnotherBringsIt(t *testing.T) {
	widget := named(resource.KindCRD, "Widget")
	for bringer, want := range map[resource.Key]Saving{{}: {120 * time.Second, true}, flux("crds"): {Length: 60 * time.Second}} {
		simulator, path := simulatorOf(snapshotOf([]*workload.Workload{starts("a", 121, 200, in(flux("one"), 0))}, []resource.Resource{
			timed(flux("one"), 120, 200, setback(0, 0, 120, v1alpha1.StuckKindNotServed, widget)), timed(flux("crds"), 18, 35),
			{Key: widget, Origin: resource.Origin{Release: bringer}, Created: at(20), ReadyAt: at(20)},
		}))
		savings := simulator.Savings(path, v1alpha1.MaxSavings)
		if got := savings[slices.IndexFunc(savings, func(s DelaySaving) bool { return s.Object == widget.String() })].Saving; got != want {
			t.Errorf("brought by %v: got %+v, want %+v", bringer, got, want)
		}
	}
}

func TestAnApplicationNamesTheKindsThatItBrings(t *testing.T) {
	widget := named(resource.KindCRD, "Widget.example.com")
	crd := resource.Resource{Key: widget, Created: at(35), ReadyAt: at(35)}
	crd.Definition = &resource.Definition{Type: resource.Type{Resource: schema.GroupVersionResource{Group: "example.com", Resource: "widgets"}}}
	simulator, path := simulatorOf(snapshotOf([]*workload.Workload{starts("a", 70, 200, in(argo("one"), 0))}, []resource.Resource{
		timed(argo("one"), 0, 200, setback(0, 30, 40, v1alpha1.StuckKindNotServed, widget)), crd,
		timed(argo("operator"), 0, 42, func(r *resource.Resource) {
			r.Unmarked = []resource.Key{named(resource.KindCRD, "widgets.example.com")}
		}),
	}))
	savings := simulator.Savings(path, v1alpha1.MaxSavings)
	if got := savings[slices.IndexFunc(savings, func(s DelaySaving) bool { return s.Object == widget.String() })].Saving; got != (Saving{26 * time.Second, true}) {
		t.Errorf("an earlier wave saves %+v, want up to the 26 s from the operator's readiness to the retry", got)
	}
}

func TestAWebhooksServerSavesTheFailuresThatItCaused(t *testing.T) {
	server, service := starts("hook", 0, 100), named(resource.KindService, "hook")
	simulator, path := simulatorOf(snapshotOf([]*workload.Workload{server, starts("a", 121, 130, in(flux("one"), 0))}, []resource.Resource{
		timed(flux("one"), 120, 130, setback(0, 60, 60, v1alpha1.StuckWebhookFails, service), func(r *resource.Resource) { r.Install.Setbacks[0].Webhook = "hook" }),
	}))
	if got, want := told(path), "0 Webhook(hook) 100 FluxRetryInterval(one) 120 a 130"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := simulator.WithoutWorkload(server); got != (Saving{Length: 120 * time.Second}) {
		t.Errorf("the server saves %+v", got)
	}
}

func TestAPollThatIsOnlyJustCaughtIsAnUpperBound(t *testing.T) {
	for created, want := range map[int]Saving{25: {Length: 30 * time.Second}, 30: {30 * time.Second, true}, 31: {}} {
		db := starts("db", created, created+10, in(flux("db"), 0))
		simulator, _ := simulatorOf(snapshotOf([]*workload.Workload{db}, []resource.Resource{timed(flux("db"), 0, created+10), timed(flux("apps"), 60, 70, dependsOn("db"))}))
		if got := simulator.WithoutWorkload(db); got != want {
			t.Errorf("created at %d: got %+v, want %+v", created, got, want)
		}
	}
}

func TestAPathThatHasNotEndedHasNoSavings(t *testing.T) {
	for until, workloads := range map[time.Time][]*workload.Workload{{}: {starts("a", 0, notYet)}, at(20): {starts("a", 0, 60)}} {
		schedule := ScheduleOf(waitgraph.Build(snapshotOf(workloads, nil), nil), Period{Until: until}, nil)
		if schedule.Simulator(schedule.Path(ClusterTimes{Now: at(20)}), until) != nil {
			t.Errorf("until %v: there is a simulator", until)
		}
	}
}

// BenchmarkSavings does all that a status needs. With a short reach, most releases are on the path.
func BenchmarkSavings(b *testing.B) {
	for _, releases := range []int{200, 2000, 20000} {
		for _, reach := range []int{3, releases} {
			b.Run(fmt.Sprintf("releases=%d/reach=%d", releases, reach), func(b *testing.B) {
				snapshot, _ := randomPlan(rand.New(rand.NewPCG(1, 0)), releases, reach).play(fix{})
				for b.Loop() {
					simulator, path := simulatorOf(snapshot)
					simulator.Savings(path, v1alpha1.MaxSavings)
					for listed := range slices.Chunk(snapshot.Workloads, 1+len(snapshot.Workloads)/v1alpha1.MaxWorkloads) {
						simulator.WithoutWorkload(listed[0])
					}
				}
			})
		}
	}
}

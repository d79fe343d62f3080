package podlogs_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/source/podlogs"
	"github.com/bootreport/bootreport/test/kubelet"
	"github.com/bootreport/bootreport/test/rig"
)

// scene is a pod whose every line is a fact of its own, and the sink that counts how often each arrives.
type scene struct {
	*testing.T
	cluster  *rig.Cluster
	pod      *kubelet.Pod
	log      *kubelet.Log
	follower *podlogs.Follower
	stop     func()
	// ahead is how far the clock of the process is ahead.
	ahead time.Duration
	// written holds the moments just before and after each line.
	written [][2]time.Time

	mu        sync.Mutex
	positions []byte
	arrived   map[string]int
	holes     *ledger.Ledger
	// dated has the time on our clock that each line was given, if its skew was measured.
	dated map[string]time.Time
}

func (s *scene) Changed() {}

func (s *scene) ServerSkew() time.Duration { return 0 }

func (s *scene) Positions() map[string]podlogs.Position {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.load()
}

func (s *scene) load() (positions map[string]podlogs.Position) {
	if err := json.Unmarshal(s.positions, &positions); err != nil {
		s.Error(err)
	}
	return positions
}

func (s *scene) Commit(b podlogs.Batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	positions := s.load()
	positions[b.Key] = b.Position
	s.positions, _ = json.Marshal(positions)
	for _, fact := range b.Facts {
		if created, ok := fact.(evidence.ServiceCreated); ok {
			s.arrived[created.Service]++
			if b.SkewMeasured {
				s.dated[created.Service] = created.Time().Add(b.Skew)
			}
		}
	}
	for _, change := range b.Holes {
		s.holes.SetHole(change.Hole)
		if change.Withdrawn {
			s.holes.CloseHole(change.Hole)
		}
	}
}

func (s *scene) start() {
	config := rest.CopyConfig(s.cluster.Config)
	config.QPS = -1
	selector := podlogs.Selector{Namespace: kubelet.Namespace, Labels: "component=" + s.container(), Container: s.container()}
	follower := podlogs.New(typedcorev1.NewForConfigOrDie(config), metadata.NewForConfigOrDie(config), selector, s)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { follower.Run(ctx) })
	s.follower, s.stop = follower, func() { cancel(); running.Wait() }
}

func (s *scene) container() string { return s.Name()[len("TestEachLineOnce/"):] }

func (s *scene) print(message string) {
	_, _ = fmt.Fprintf(s.log, "I%s       1 %s\n", time.Now().Add(s.ahead).UTC().Format("0102 15:04:05.000000"), message)
}

func (s *scene) boot() { s.print("server.go:1] Version: v1.34.0") }

func (s *scene) lines(n int) {
	for range n {
		before := time.Now()
		s.print(fmt.Sprintf(`alloc.go:1] "allocated clusterIPs" service="line/n%d" clusterIPs={}`, len(s.written)))
		s.written = append(s.written, [2]time.Time{before, time.Now()})
	}
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) drain() {
	s.Helper()
	s.must(rig.Eventually(s.Context(), s.follower.Sync))
}

func (s *scene) followed() {
	s.Helper()
	s.drain()
	s.must(rig.Eventually(s.Context(), func(context.Context) error {
		if !s.log.Followed() {
			return fmt.Errorf("%s is not followed", s.pod.Name)
		}
		return nil
	}))
}

// away does things while nobody reads.
func (s *scene) away(things func()) {
	s.stop()
	things()
	s.start()
}

func (s *scene) publish() { s.must(s.pod.Publish(s.Context(), s.cluster.Client)) }

// check fails if a line arrived twice, or is lost outside a hole. It returns the lost lines and the holes' reasons.
func (s *scene) check() (lost int, reasons []v1alpha1.HoleReason) {
	s.drain()
	s.stop()
	for i, when := range s.written {
		n := s.arrived[fmt.Sprint("line/n", i)]
		covered := slices.ContainsFunc(s.holes.Holes, func(h evidence.Hole) bool { return !h.From.After(when[1]) && !h.To.Before(when[0]) })
		if n > 1 || (n == 0 && !covered) {
			s.Errorf("line %d, written at %v, arrived %d times; the holes are %v", i, when[0], n, s.holes.Holes)
		}
		lost += 1 - n
	}
	for _, h := range s.holes.Holes {
		reasons = append(reasons, h.Reason)
	}
	return lost, reasons
}

func TestEachLineOnce(t *testing.T) {
	type holes = []v1alpha1.HoleReason
	cases := map[string]struct {
		play  func(*scene)
		lost  int
		holes holes
	}{
		"resumed":           {play: func(s *scene) { s.away(func() { s.lines(3) }) }},
		"replayed":          {play: func(s *scene) { s.log.Replay(1); s.lines(1); s.followed(); s.log.Replay(4); s.lines(1) }},
		"broken":            {play: func(s *scene) { s.log.BreakAfter(1); s.lines(3) }},
		"silent":            {play: func(s *scene) { s.log.Silence(); s.lines(3) }},
		"rotated":           {play: func(s *scene) { s.lines(2); s.log.Rotate(); s.lines(2) }},
		"rotated-and-quiet": {play: func(s *scene) { s.log.Rotate(); s.drain(); s.lines(1) }},
		"rotated-and-dead": {lost: 2, holes: holes{v1alpha1.HoleRotated}, play: func(s *scene) {
			s.log.Silence()
			s.lines(2)
			s.log.Rotate()
			s.drain()
			s.lines(1)
		}},
		"restarted": {play: func(s *scene) {
			s.away(func() { s.lines(2); s.log.Restart(); s.boot(); s.lines(2) })
		}},
		"restarted-slowly": {play: func(s *scene) {
			s.away(func() { s.lines(2); s.log.Restart() })
			s.drain()
			s.boot()
		}},
		"mirror-recreated": {play: func(s *scene) {
			s.must(s.pod.Delete(s.Context(), s.cluster.Client))
			_ = s.follower.Sync(s.Context())
			s.lines(2)
			s.publish()
		}},
		"clock-stepped": {play: func(s *scene) {
			s.log.StepClock(-time.Hour)
			s.lines(2)
			s.followed()
			s.away(func() { s.lines(2); s.log.StepClock(-time.Hour); s.lines(2) })
		}},
		"rebooted-in-the-past": {holes: holes{v1alpha1.HoleClockStepped}, play: func(s *scene) {
			s.away(func() { s.log.Restart(); s.log.StepClock(-time.Hour); s.boot(); s.lines(2) })
		}},
		"rotated-unread": {lost: 2, holes: holes{v1alpha1.HoleRotated}, play: func(s *scene) {
			s.away(func() { s.lines(2); s.log.Rotate(); s.lines(2) })
		}},
		"rotated-to-nothing": {lost: 2, holes: holes{v1alpha1.HoleRotated}, play: func(s *scene) {
			s.away(func() { s.lines(2); s.log.Rotate() })
		}},
		"restarted-twice": {lost: 2, holes: holes{v1alpha1.HoleRestarted}, play: func(s *scene) {
			s.away(func() {
				s.lines(2)
				s.log.Restart()
				s.boot()
				s.lines(3)
				s.log.Restart()
				s.boot()
				s.lines(1)
			})
		}},
		"restarted-and-rotated": {lost: 3, holes: holes{v1alpha1.HoleRotated}, play: func(s *scene) {
			s.away(func() {
				s.lines(2)
				s.log.Restart()
				s.boot()
				s.lines(3)
				s.log.Rotate()
				s.lines(1)
			})
		}},
		"replaced": {lost: 2, holes: holes{v1alpha1.HolePodGone}, play: func(s *scene) {
			s.away(func() { s.lines(2); s.log.Replace(); s.boot(); s.lines(1); s.publish() })
		}},
	}
	cluster := rig.ForTest(t, rig.Options{NoAPIServerPod: true, NoEtcdPod: true, NoInstall: true})
	node := cluster.NewNode()
	open := func(t *testing.T) *scene {
		s := &scene{T: t, cluster: cluster, log: kubelet.NewLog(0), positions: []byte("{}"), arrived: map[string]int{}, holes: ledger.New()}
		s.dated = map[string]time.Time{}
		s.pod = node.AddPod(s.container(), s.log)
		s.boot()
		s.lines(5)
		s.publish()
		s.start()
		t.Cleanup(func() { s.stop() })
		s.followed()
		return s
	}

	for _, name := range slices.Sorted(maps.Keys(cases)) {
		t.Run(name, func(t *testing.T) {
			s := open(t)
			cases[name].play(s)
			lost, reasons := s.check()
			if lost != cases[name].lost || !cmp.Equal(reasons, cases[name].holes) {
				t.Errorf("%d lines are lost in holes %v, want %d in %v", lost, reasons, cases[name].lost, cases[name].holes)
			}
		})
	}
	t.Run("dated-after-a-step", func(t *testing.T) {
		s := open(t)
		for _, step := range []time.Duration{0, -time.Hour, -2 * time.Second, time.Hour} {
			s.log.StepClock(step)
			s.ahead += step
			s.lines(1)
			s.followed()
			last := len(s.written) - 1
			s.mu.Lock()
			at := s.dated[fmt.Sprint("line/n", last)]
			s.mu.Unlock()
			// Facts are cut to microseconds.
			if from := s.written[last][0].Add(-time.Microsecond); at.Before(from) || at.After(time.Now()) {
				t.Errorf("after a step of %v, a line written at %v is dated %v", step, from, at)
			}
		}
	})
	t.Run("at-random", func(t *testing.T) {
		s, random := open(t), rand.New(rand.NewPCG(1, 2))
		faults := []func(){
			s.log.Rotate, s.log.Silence, s.drain, s.drain,
			func() { s.log.Restart(); s.boot() },
			func() { s.log.Replace(); s.boot(); s.publish() },
			func() { s.log.Replay(1 + random.IntN(9)) },
			func() { s.log.BreakAfter(random.IntN(3)) },
			func() { s.away(func() { s.lines(random.IntN(3)) }) },
		}
		for range 150 {
			s.lines(random.IntN(6))
			faults[random.IntN(len(faults))]()
		}
		s.lines(1) // A follow that died at a rotation shows only when the new file has a line.
		if lost, _ := s.check(); lost > len(s.written)/2 {
			t.Errorf("%d of %d lines are lost", lost, len(s.written))
		}
	})
}

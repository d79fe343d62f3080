package ledger

import (
	"encoding/json"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

var epoch = time.Date(2026, 3, 1, 10, 0, 0, 0, time.UTC)

func at(seconds float64) time.Time {
	return epoch.Add(time.Duration(seconds * float64(time.Second))).Round(time.Millisecond)
}

func offset(t time.Time) float64 { return t.Sub(epoch).Seconds() }

type logged struct {
	server string
	fact   evidence.Fact
}

func fails(server string, seconds float64) logged {
	return logged{server, evidence.CallFailed{
		At: evidence.At(at(seconds)), Type: v1alpha1.GapAdmission, Webhook: "w", Service: "ns/w", Cause: v1alpha1.CauseConnectionRefused,
	}}
}

func cancels(server string, seconds float64) logged {
	call := fails(server, seconds).fact.(evidence.CallFailed)
	call.Cause = v1alpha1.CauseCanceled
	return logged{server, call}
}

func denies(server string, seconds float64) logged {
	return logged{server, evidence.CallAnswered{At: evidence.At(at(seconds)), Type: v1alpha1.GapAdmission, Webhook: "w"}}
}

func waits(server string, from, to float64) logged {
	return logged{server, evidence.EtcdWait{At: evidence.At(at(to)), Start: at(from), End: at(to), Latency: at(to).Sub(at(from))}}
}

func unreachable(server string, seconds float64) logged {
	return logged{server, evidence.EtcdFailed{At: evidence.At(at(seconds)), Cause: v1alpha1.EtcdUnreachable}}
}

func (l *Ledger) foldAll(lines ...logged) *Ledger {
	for _, line := range lines {
		l.Fold(evidence.Origin{Name: line.server, Etcd: line.server[0] == 'e'}, line.fact)
	}
	return l
}

func TestGaps(t *testing.T) {
	for name, tc := range map[string]struct {
		lines []logged
		want  []string
	}{
		"five silent minutes end a gap": {
			[]logged{fails("a", 0), fails("a", 299), fails("a", 600)}, []string{"0-299 x2", "600-600 x1"},
		},
		"replicas share a gap": {
			[]logged{fails("a", 10), fails("b", 5), fails("b", 20)}, []string{"5-20 x3"},
		},
		"a denial ends a gap at once": {
			[]logged{fails("a", 0), denies("a", 0.2), fails("a", 0.4)}, []string{"0-0 x1 until 0.2", "0.4-0.4 x1"},
		},
		"a denial that arrives before the failure it follows": {
			[]logged{denies("a", 9), fails("a", 0)}, []string{"0-0 x1 until 9"},
		},
		"another apiserver's denial proves nothing": {
			[]logged{fails("a", 0), denies("b", 9)}, []string{"0-0 x1"},
		},
		"a gap ends when its last apiserver gets through": {
			[]logged{fails("a", 0), fails("b", 2), denies("b", 4), fails("b", 6), denies("b", 7), denies("a", 8)}, []string{"0-6 x3 until 8"},
		},
		"an apiserver that has long been silent does not keep it open": {
			[]logged{fails("a", 0), fails("b", 200), fails("b", 400), denies("b", 401)}, []string{"0-400 x3 until 401"},
		},
		"nor does a cancelled call": {
			[]logged{fails("a", 0), cancels("b", 2), denies("a", 4)}, []string{"0-2 x2 until 4"},
		},
		"an earlier denial proves nothing": {
			[]logged{denies("a", 0), fails("a", 1)}, []string{"1-1 x1"},
		},
		"a proof belongs to the latest gap only": {
			[]logged{fails("a", 0), fails("a", 900), denies("a", 901)}, []string{"0-0 x1", "900-900 x1 until 901"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(tc.want, describeGaps(New().foldAll(tc.lines...))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestEpisodes(t *testing.T) {
	for name, tc := range map[string]struct {
		lines   []logged
		samples [][2]float64
		want    []string
	}{
		"waits under a second apart are one stall": {
			lines: []logged{waits("a", 0, 1), waits("b", 1.9, 3), waits("a", 4.5, 5.5)},
			want:  []string{"Stall 0-3 slow 2 [Traces]", "Stall 4.5-5.5 slow 1 [Traces]"},
		},
		"an outage spans back-offs and takes in its waits": {
			lines: []logged{unreachable("a", 0), unreachable("a", 9), waits("a", 2, 12), unreachable("a", 30)},
			want:  []string{"Outage 0-12 slow 1 [ClientErrors Traces]", "Outage 30-30 slow 0 [ClientErrors]"},
		},
		"three sources and three members count each request once": {
			lines:   []logged{waits("a", 3, 5), waits("a", 3, 5), waits("etcd-1", 3, 5), waits("etcd-2", 3, 5), waits("etcd-3", 3, 5)},
			samples: [][2]float64{{0, 10}},
			want:    []string{"Stall 3-5 slow 2 [EtcdLog Metrics Traces]"},
		},
		"a sample does not join two stalls": {
			lines:   []logged{waits("a", 1, 2), waits("a", 6, 8)},
			samples: [][2]float64{{0, 10}},
			want:    []string{"Stall 1-2 slow 1 [Traces]", "Stall 6-8 slow 2 [Metrics Traces]"},
		},
		"an error does not time a stall": {
			lines:   []logged{{"a", evidence.EtcdFailed{At: evidence.At(at(9)), Cause: v1alpha1.EtcdTimedOut}}},
			samples: [][2]float64{{0, 10}, {10, 20}},
			want:    []string{"Stall 0-20 slow 4 [ClientErrors Metrics] approximate"},
		},
		"a stall across two scrapes": {
			samples: [][2]float64{{0, 10}, {10, 20}},
			want:    []string{"Stall 0-20 slow 4 [Metrics] approximate"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := New().foldAll(tc.lines...)
			for _, s := range tc.samples {
				l.FoldSample(&evidence.Sample{From: at(s[0]), To: at(s[1]), Slow: []evidence.Bucket{{Over: time.Second, Count: 2}}}, 0)
			}
			var got []string
			for _, e := range l.History().Episodes {
				s := fmt.Sprintf("%s %g-%g slow %d %v", e.Kind, offset(e.Start), offset(e.End), e.Slow, e.Sources)
				if e.Approximate {
					s += " approximate"
				}
				got = append(got, s)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestSamplesAreOnTheClustersClock(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, 0, time.Hour} {
		l := New()
		l.FoldLive(Witness{Origin: evidence.Origin{Name: "a"}, Skew: skew}, waits("a", 3, 5).fact)
		for _, from := range []float64{0, 20} {
			l.FoldSample(&evidence.Sample{From: at(from).Add(skew), To: at(from + 10).Add(skew), Slow: []evidence.Bucket{{Over: time.Second, Count: 2}}}, skew)
		}
		var got []string
		for _, e := range l.History().Episodes {
			got = append(got, fmt.Sprintf("%g-%g %v", offset(e.Start), offset(e.End), e.Sources))
		}
		if diff := cmp.Diff([]string{"3-5 [Metrics Traces]", "20-30 [Metrics]"}, got); diff != "" {
			t.Errorf("with our clock %v ahead: %s", skew, diff)
		}
		if last := l.Slow[len(l.Slow)-1].At; !last.Equal(at(30).Add(skew)) {
			t.Errorf("with our clock %v ahead, the slow requests that conditions count ended at %v", skew, last)
		}
	}
}

func TestFirstSeen(t *testing.T) {
	for name, tc := range map[string]struct {
		install Install
		want    float64
		source  v1alpha1.EvidenceSource
	}{
		"the log is finer than the object":      {Install{Logged: at(5.4), Created: at(5)}, 5.4, v1alpha1.FromLog},
		"a late line is an update":              {Install{Logged: at(500), Created: at(5)}, 5, v1alpha1.FromObject},
		"a restart keeps the first time":        {Install{Logged: at(5), Replayed: at(90)}, 5, v1alpha1.FromLog},
		"a line after a replay is no install":   {Install{Logged: at(500), Replayed: at(90)}, 90, v1alpha1.FromReplay},
		"the object dates what a replay cannot": {Install{Replayed: at(90), Created: at(5)}, 5, v1alpha1.FromObject},
		"only used":                             {Install{Used: at(7)}, 7, ""},
	} {
		if got, source := tc.install.First(); offset(got) != tc.want || source != tc.source {
			t.Errorf("%s: got %g from %q, want %g from %q", name, offset(got), source, tc.want, tc.source)
		}
	}
}

func TestRoutineLinesAreNoReasonToWrite(t *testing.T) {
	repeat := func(seconds float64) logged {
		return logged{"a", evidence.GroupAdded{At: evidence.At(at(seconds)), Group: "metrics.k8s.io"}}
	}
	read := func(seconds float64) logged {
		return logged{"a", evidence.Read{At: evidence.At(at(seconds)), From: at(seconds)}}
	}
	l := New().foldAll(read(0), repeat(1), fails("a", 2), denies("a", 3))
	before := l.Revision()
	l.foldAll(read(100), repeat(120), denies("a", 130))
	l.FoldLive(Witness{Origin: evidence.Origin{Name: "a"}, Echo: true}, fails("a", 140).fact)
	if l.Revision() != before {
		t.Errorf("the revision went from %d to %d", before, l.Revision())
	}
	if l.foldAll(fails("a", 141)); l.Revision() == before {
		t.Error("a failed call did not move the revision")
	}
}

func TestAMonthKeepsTheFirstHourAndExactTotals(t *testing.T) {
	l := New()
	sizeAt := map[int]int{}
	const rounds = 30 * 24 * 10
	for i := range rounds {
		now := float64(i * 360)
		l.foldAll(fails("a", now), fails("a", now+2), denies("a", now+3), waits("a", now+10, now+11))
		if i%2 == 0 {
			l.SyncObjects([]evidence.Item{{Kind: evidence.ItemService, Name: fmt.Sprintf("ci/s%d", i), At: at(now)}}, at(now))
		}
		if i%100 == 0 {
			data, err := json.Marshal(l)
			if err != nil {
				t.Fatal(err)
			}
			sizeAt[i*2/rounds] = max(sizeAt[i*2/rounds], len(data))
		}
	}
	h := l.History()
	calls := h.Evicted.FailedClosed
	for _, g := range h.Gaps {
		calls += g.FailedClosedCalls
	}
	got := []int64{calls, int64(len(h.Gaps)) + h.Evicted.Gaps, int64(len(h.Episodes)) + h.Evicted.Episodes}
	if diff := cmp.Diff([]int64{2 * rounds, rounds, rounds}, got); diff != "" {
		t.Errorf("calls, gaps and episodes: %s", diff)
	}
	for i := range 10 {
		first, newest := float64(i*360), float64((rounds-1-i)*360)
		if offset(h.Gaps[i].First) != first || offset(h.Episodes[i].Start) != first+10 ||
			offset(h.Gaps[len(h.Gaps)-1-i].First) != newest || !h.Gaps[i].Recovered() {
			t.Errorf("round %d of the first or the newest hour is gone", i)
		}
	}
	if l.Installs["Service:ci/s0"] == nil {
		t.Error("the first install is gone")
	}
	if sizeAt[1] > sizeAt[0]*11/10 {
		t.Errorf("the ledger peaked at %d bytes in the first half of the month, and at %d in the second", sizeAt[0], sizeAt[1])
	}
}

func drawLog(t *rapid.T, server string) []logged {
	var lines []logged
	now := 0.0
	for range rapid.IntRange(0, 40).Draw(t, "lines") {
		// The fraction keeps two servers from logging in the same millisecond.
		now += rapid.SampledFrom([]float64{0.1, 0.7, 3, 20, 400}).Draw(t, "pause")
		seconds := now + float64(server[0]-'a')/1000
		stamp := evidence.At(at(seconds))
		lines = append(lines, rapid.SampledFrom([]logged{
			fails(server, seconds), fails(server, seconds), denies(server, seconds),
			waits(server, seconds-0.6, seconds), waits(server, seconds-4, seconds), unreachable(server, seconds),
			{server, evidence.Started{At: stamp, Version: "v1.30.0"}},
			{server, evidence.GroupAdded{At: stamp, Group: "g", Replay: true}},
			{server, evidence.GroupUsed{At: stamp, Group: "g"}},
			{server, evidence.Read{At: stamp, From: at(seconds)}},
		}).Draw(t, "line"))
	}
	return lines
}

func TestArrivalOrderAndCheckpointsChangeNothing(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		logs := [][]logged{drawLog(t, "a"), drawLog(t, "b"), drawLog(t, "c")}
		want := New().foldAll(logs[0]...).foldAll(logs[1]...).foldAll(logs[2]...).History()

		l := New()
		for len(logs) > 0 {
			i := rapid.IntRange(0, len(logs)-1).Draw(t, "source")
			n := rapid.IntRange(min(1, len(logs[i])), len(logs[i])).Draw(t, "batch")
			l.foldAll(logs[i][:n]...)
			if logs[i] = logs[i][n:]; len(logs[i]) == 0 {
				logs = append(logs[:i], logs[i+1:]...)
			}
			if rapid.Bool().Draw(t, "restart") {
				data, err := json.Marshal(l)
				if l = New(); err != nil || json.Unmarshal(data, l) != nil || l.Check() != nil {
					t.Fatalf("the ledger does not load from %s", data)
				}
			}
		}
		got := l.History()
		// Runs, spans and slow requests are the working detail behind what is compared.
		detail := cmp.FilterPath(func(p cmp.Path) bool {
			return p.String() == "Gaps.Runs" || p.String() == "Gaps.Unproven" || p.String() == "Episodes.Spans" || p.String() == "Slow"
		}, cmp.Ignore())
		if diff := cmp.Diff(want, got, detail, cmp.AllowUnexported(Process{})); diff != "" || len(want.Slow) != len(got.Slow) {
			t.Fatalf("%d and %d slow requests; %s", len(want.Slow), len(got.Slow), diff)
		}
	})
}

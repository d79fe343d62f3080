package status

import (
	"errors"
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
)

func wait(end int, latency time.Duration) evidence.Fact {
	return evidence.EtcdWait{At: evidence.At(at(end)), Start: at(end).Add(-latency), End: at(end), Latency: latency}
}

func lost(second int, member string) evidence.Fact {
	return evidence.EtcdFailed{At: evidence.At(at(second)), Cause: v1alpha1.EtcdUnreachable, Member: member}
}

func TestSlowEtcd(t *testing.T) {
	w := newWorld(t, ``)
	w.log("a", wait(10, 2*time.Second), wait(20, 900*time.Millisecond), wait(30, 2*time.Second))
	w.ledger.FoldSample(&evidence.Sample{From: at(25), To: at(35), Slow: []evidence.Bucket{{Over: time.Second, Count: 1}}}, 0)
	w.expect(35, "EtcdHealthy", "True WithinLimits")
	w.log("a", wait(40, 2*time.Second))
	w.expect(69, "EtcdHealthy", "False EtcdSlow")
	w.expect(70, "EtcdHealthy", "True WithinLimits")
	w.Cluster.Health[evidence.Metrics] = evidence.Health{Err: errors.New("no metrics")}
	w.expect(71, "EtcdHealthy", "Unknown LatencyInvisible", "no metrics", "--vmodule=trace=2")
}

func TestARequestThatTimedOutIsOverEveryLimit(t *testing.T) {
	w := newWorld(t, `etcd: {maxLatency: 1m, minSlowRequests: 1}`)
	w.log("a", evidence.EtcdFailed{At: evidence.At(at(10)), Cause: v1alpha1.EtcdTimedOut})
	w.expect(11, "EtcdHealthy", "False EtcdSlow", "timed out or took over 1m")
}

func TestOneScrapeDoesNotShowThatEtcdIsHealthy(t *testing.T) {
	w := newWorld(t, `etcd: {window: 10m}`)
	w.Cluster.EtcdSampling.BlindUntil = at(100)
	w.expect(159, "EtcdHealthy", "Unknown CatchingUp")
	w.expect(160, "EtcdHealthy", "True WithinLimits")

	w = newWorld(t, ``)
	w.Cluster.EtcdSampling.BlindUntil = at(100)
	w.log("a", evidence.Tracing{At: evidence.At(at(1))})
	w.expect(100, "EtcdHealthy", "True WithinLimits")
}

func TestAnOutageThatSparesAnAPIServerIsPartial(t *testing.T) {
	w := newWorld(t, ``)
	w.log("a", lost(10, ""))
	w.expect(11, "EtcdHealthy", "False EtcdOutage")
	w.log("b", evidence.Read{At: evidence.At(at(2)), From: at(2)})
	w.log("c", evidence.Read{At: evidence.At(at(2)), From: at(2)}, evidence.Started{At: evidence.At(at(2))}) // It never serves.
	for _, name := range []string{"b", "c"} {
		w.Cluster.ControlPlane.APIServers = append(w.Cluster.ControlPlane.APIServers, evidence.Pod{Name: name, Log: *w.podLog()})
	}
	if w.expect(12, "EtcdHealthy", "True WithinLimits"); !w.Previous.Etcd.Episodes[0].Partial {
		t.Error("the outage is not partial")
	}
	w.log("b", lost(10, ""))
	w.expect(69, "EtcdHealthy", "False EtcdOutage")
	w.expect(70, "EtcdHealthy", "True WithinLimits")
}

func TestDeadEtcdMembers(t *testing.T) {
	three := []string{"e1:2379", "e2:2379", "e3:2379"}
	for name, tc := range map[string]struct {
		members []string
		facts   []evidence.Fact
		// outageUntil is zero if the cluster kept working.
		outageUntil int
	}{
		"one of three":                {three, []evidence.Fact{lost(10, "e1:2379"), lost(19, "e1:2379")}, 0},
		"two of three":                {three, []evidence.Fact{lost(10, "e1:2379"), lost(12, "e2:2379"), lost(19, "e1:2379")}, 12},
		"one, and a failed request":   {three, []evidence.Fact{lost(10, "e1:2379"), lost(11, ""), lost(19, "e1:2379")}, 11},
		"one of two":                  {three[:2], []evidence.Fact{lost(10, "e1:2379")}, 10},
		"a member that is not listed": {three, []evidence.Fact{lost(10, "other:2379")}, 10},
		"an earlier start had more members": {
			three[:1], []evidence.Fact{evidence.EtcdListed{At: evidence.At(at(1)), Members: three}, lost(10, "e1:2379")}, 10,
		},
		"the members are not known": {nil, []evidence.Fact{lost(10, "e1:2379")}, 10},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, ``)
			w.Cluster.ControlPlane.APIServers[0].Flags.EtcdMembers = tc.members
			w.log("a", tc.facts...)
			if tc.outageUntil > 0 {
				w.expect(tc.outageUntil+59, "EtcdHealthy", "False EtcdOutage")
			}
			w.expect(max(20, tc.outageUntil+60), "EtcdHealthy", "True WithinLimits")
			if e := w.Previous.Etcd.Episodes[0]; e.Partial != (tc.outageUntil == 0) || len(e.UnreachableMembers) == 0 {
				t.Errorf("partial is %t, with the members %q", e.Partial, e.UnreachableMembers)
			}
		})
	}
}

func TestOnlyAStallWhoseTimeIsKnownHasASuspect(t *testing.T) {
	w := newWorld(t, ``)
	w.ledger.SyncObjects([]evidence.Item{{Kind: evidence.ItemAPIGroup, Name: "cert-manager.io", At: at(5)}}, at(5))
	w.ledger.FoldSample(&evidence.Sample{From: at(0), To: at(6), Slow: []evidence.Bucket{{Over: time.Second, Count: 1}}}, 0)
	w.log("a", wait(12, time.Second))
	if e := w.judge(20).Status.Etcd.Episodes; len(e) != 2 || len(e[0].Installing) != 0 || len(e[1].Installing) != 1 {
		t.Errorf("got %+v", e)
	}
}

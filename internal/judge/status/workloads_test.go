package status

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/snapshot"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
)

var (
	rolledOut   = workload.Condition{State: v1alpha1.WorkloadReady}
	progressing = workload.Condition{State: v1alpha1.WorkloadProgressing, Wait: workload.Wait{Cause: v1alpha1.WaitImagePull, Detail: "web:1"}}
	crashing    = workload.Condition{State: v1alpha1.WorkloadBlocked, Wait: workload.Wait{Cause: v1alpha1.WaitCrashLoop, Detail: "container main exits with 3", Fails: true}}
)

// run adds a Deployment that was created at 2 s. If it is rolled out, that was at 9 s.
func (w *world) run(namespace, name string, now workload.Condition) *workload.Workload {
	added := &workload.Workload{CreatedAt: at(2), Now: now, Steady: now}
	added.Key = resource.Key{Kind: resource.KindDeployment, Namespace: namespace, Name: name}
	added.Install.From = at(2)
	if now == rolledOut {
		added.Install.ReadyAt = at(9)
	}
	if w.Workloads == nil {
		w.Workloads = &snapshot.Workloads{Graph: waitgraph.Build(&workload.Snapshot{}, nil), Behind: map[string][]*workload.Workload{}}
	}
	w.Workloads.Workloads = append(w.Workloads.Workloads, added)
	return added
}

func TestWorkloadsReady(t *testing.T) {
	deletedJob := func(removedAt int) func(*world) {
		return func(w *world) {
			job := w.run("shop", "migrate", rolledOut)
			job.Kind, job.RemovedAt, job.Now.State, w.ArmingSeenAt = resource.KindJob, at(removedAt), v1alpha1.WorkloadRemoved, at(15)
		}
	}
	replacedByAFailure := func(w *world) {
		deletedJob(16)(w)
		failed := *w.Workloads.Workloads[1]
		failed.Install.ReadyAt, failed.RemovedAt = time.Time{}, at(18)
		w.Workloads.Removed = append(w.Workloads.Removed, &failed)
	}
	for name, c := range map[string]struct {
		expected string
		setUp    func(*world)
		want     string
		words    []string
	}{
		"by name":                    {"shop/web", func(w *world) { w.run("shop", "db", crashing) }, "True RolledOut", nil},
		"by kind":                    {"StatefulSet/shop/*", func(*world) {}, "False WorkloadMissing", nil},
		"every match counts":         {"shop/*", func(w *world) { w.run("shop", "db", progressing) }, "False WorkloadProgressing", []string{"Deployment/shop/db is not ready: pulling web:1"}},
		"blocked comes first":        {"shop/*, absent/*", func(w *world) { w.run("shop", "db", crashing) }, "False WorkloadBlocked", []string{"exits with 3", "--previous"}},
		"by a label":                 {"store", func(w *world) { w.run("shop", "db", crashing).Hints = evidence.Hints{Release: "x", PartOf: "store"} }, "False WorkloadBlocked", nil},
		"the wrong namespace":        {"default/web", func(*world) {}, "False WorkloadMissing", []string{"nearest that exist: shop/web"}},
		"between two crashes":        {"shop/db", func(w *world) { w.run("shop", "db", rolledOut).Steady = crashing }, "False WorkloadBlocked", []string{"exits with 3", "has been restarted"}},
		"only pods are saved":        {"shop/db", func(w *world) { w.run("shop", "db", rolledOut).Basis = workload.FromPods }, "Unknown NotInEvidence", nil},
		"this upgrade's hook":        {"shop/migrate", deletedJob(18), "True RolledOut", nil},
		"the last one's hook":        {"shop/migrate", deletedJob(10), "False WorkloadMissing", nil},
		"nor if the next one failed": {"shop/migrate", replacedByAFailure, "False WorkloadMissing", nil},
		"a hook is not its release":  {"store", func(w *world) { deletedJob(18)(w); w.Workloads.Workloads[1].Hints.Release = "store" }, "False WorkloadMissing", nil},
		"unless Jobs are asked for":  {"Job/shop/*", deletedJob(18), "True RolledOut", nil},
		"no permission":              {"shop/web", func(w *world) { w.Cluster.Health[evidence.Workloads] = evidence.Health{Err: forbidden} }, "Unknown Forbidden", nil},
		"a watch that lags":          {"shop/web", func(w *world) { w.Resync.Errors = map[evidence.Source]error{evidence.Workloads: errors.New("late")} }, "Unknown ObjectsUnreadable", nil},
		"pods only explain":          {"shop/web", func(w *world) { w.Cluster.Pods.Err = forbidden }, "True RolledOut", nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, fmt.Sprintf("{readyWhen: [LogsAvailable], workloads: {expected: [%s]}}", c.expected))
			w.run("shop", "web", rolledOut)
			c.setUp(w)
			w.expect(20, v1alpha1.ConditionWorkloadsReady, c.want, c.words...)
			if ready := w.Previous.Conditions[0]; string(ready.Status) != c.want[:len(ready.Status)] {
				t.Errorf("Ready is %s", ready.Status)
			}
		})
	}
}

func TestARolloutHoldsOnlyAGateThatIsShut(t *testing.T) {
	w := newWorld(t, "{}")
	w.up("hook")
	server := w.run("ns", "hook", progressing)
	server.RollingOut, w.Workloads.Behind["ns/hook"] = true, []*workload.Workload{server}
	w.expect(1, "Ready", "False WebhookRollingOut", "pulling web:1")
	server.RollingOut = false
	w.expect(2, "Ready", "True NothingExpected")
	server.RollingOut = true
	w.expect(3, "Ready", "True NothingExpected")
	w.Generation++
	w.expect(4, "Ready", "False WebhookRollingOut")
	w.Cluster.Health[evidence.Workloads] = evidence.Health{Err: errors.New("timeout")}
	w.expect(5, "Ready", "Unknown ObjectsUnreadable")
	w.Cluster.Health[evidence.Workloads] = evidence.Health{Err: forbidden}
	w.expect(6, "Ready", "True NothingExpected")
}

func TestALongListKeepsWhatIsNotReady(t *testing.T) {
	w := newWorld(t, "{workloads: {expected: [last/*]}}")
	for i := range 2000 {
		w.run("shop", fmt.Sprint("web", i), rolledOut)
	}
	w.run("last", "db", crashing)
	status := w.judge(20).Status
	if listed := int64(len(status.Workloads)); status.Workloads[0].Name != "Deployment/last/db" || listed+status.Omitted.Workloads != 2001 || Size(&status) > DefaultMaxBytes {
		t.Errorf("%d are listed and %d omitted in %d bytes, the first being %+v", listed, status.Omitted.Workloads, Size(&status), status.Workloads[0])
	}
	if sum := status.Summary; sum.Workloads != 2001 || sum.BlockedWorkloads != 1 {
		t.Errorf("the summary is %+v", sum)
	}
}

func TestAPathThatLeavesOutMostWorkloadsSaysSo(t *testing.T) {
	for forgotten, want := range map[int]bool{1: false, 2: true} {
		w := newWorld(t, "{}")
		w.run("shop", "web", rolledOut).Install.Track = workload.Track{{From: at(2), Wait: progressing.Wait}}
		for i := range forgotten {
			w.run("shop", fmt.Sprint("old", i), rolledOut).Install = workload.Attempt{From: at(2), Forgotten: true}
		}
		if status := w.judge(20).Status; status.Coverage.HasBlindSpot(v1alpha1.BlindRolloutsForgotten) != want {
			t.Errorf("with %d forgotten, the blind spots are %+v", forgotten, status.Coverage.BlindSpots)
		}
	}
}

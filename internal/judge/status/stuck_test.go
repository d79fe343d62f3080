package status

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
)

const installsHealthy = v1alpha1.ConditionInstallsHealthy

var lacksSecret = workload.Condition{State: v1alpha1.WorkloadBlocked, Wait: workload.Wait{
	Cause: v1alpha1.WaitMissingObject, On: resource.KeyOf(resource.KindSecret, "shop", "tls"), Detail: "Secret shop/tls not found", Fails: true,
}}

// buildGraph takes the workloads that have been added, in the order of their names, and some releases that fail.
func (w *world) buildGraph(failing ...string) {
	recorded := w.Workloads.Snapshot
	recorded.Resources = map[resource.Key]*resource.Resource{}
	for _, name := range failing {
		r := &resource.Resource{Key: resource.KeyOf(resource.KindKustomization, "flux", name), Present: resource.Present{State: resource.Working}}
		r.Failure = &resource.Failure{Own: true, Trouble: resource.Trouble{Cause: v1alpha1.StuckBuildFailed, Detail: "does not build", Quote: "hunter2"}}
		recorded.Resources[r.Key] = r
	}
	w.Workloads.Graph = waitgraph.Build(recorded, &resource.Access{})
}

func TestInstallsHealthy(t *testing.T) {
	nothing := func(*world) {}
	for name, c := range map[string]struct {
		web   workload.Condition
		setUp func(*world)
		want  string
		words []string
	}{
		"all is done":                 {rolledOut, nothing, "True NothingStuck", nil},
		"a first install":             {progressing, nothing, "Unknown Installing", []string{"Deployment/shop/web"}},
		"a root, with its fix":        {lacksSecret, nothing, "False Stuck", []string{"Secret/shop/tls: not found. Create it"}},
		"a release with no workload":  {rolledOut, func(w *world) { w.buildGraph("a", "b") }, "False Stuck", []string{"Also stuck: Kustomization/flux/b."}},
		"releases that are refused":   {rolledOut, func(w *world) { w.Cluster.Health[evidence.Installs] = evidence.Health{Err: forbidden} }, "Unknown Forbidden", nil},
		"do not hide what is seen":    {crashing, func(w *world) { w.Cluster.Health[evidence.Installs] = evidence.Health{Err: forbidden} }, "False Stuck", nil},
		"pods that are refused":       {rolledOut, func(w *world) { w.Cluster.Pods = evidence.Health{Err: forbidden} }, "Unknown Forbidden", nil},
		"a watch of releases lags":    {rolledOut, func(w *world) { w.Resync.Errors = map[evidence.Source]error{evidence.Installs: errors.New("late")} }, "Unknown ObjectsUnreadable", nil},
		"a release may install here":  {rolledOut, func(w *world) { w.buildGraph("a"); w.Workloads, _ = w.Workloads.Within("shop") }, "Unknown NotInEvidence", []string{"Kustomization/flux/a"}},
		"True needs a resync":         {rolledOut, func(w *world) { w.Unconfirmed = true }, "Unknown Pending", nil},
		"releases are not yet listed": {rolledOut, func(w *world) { w.Cluster.Health[evidence.Installs] = evidence.Health{} }, "Unknown ObjectsUnreadable", nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "{readyWhen: [InstallsHealthy]}")
			w.run("shop", "web", c.web).Since = at(2)
			w.buildGraph()
			c.setUp(w)
			w.expect(20, installsHealthy, c.want, c.words...)
			if ready := w.Previous.Conditions[0]; !strings.HasPrefix(c.want, string(ready.Status)) || (len(w.Previous.Stuck) > 0) != (c.want == "False Stuck") {
				t.Errorf("Ready is %s, with the roots %v", ready.Status, w.Previous.Stuck)
			}
		})
	}
}

func TestARootStandsWhileANewProcessReads(t *testing.T) {
	w := newWorld(t, "{readyWhen: [InstallsHealthy]}")
	w.run("shop", "web", rolledOut)
	w.buildGraph("apps")
	w.expect(20, installsHealthy, "False Stuck")
	w.buildGraph()
	w.Cluster.Health[evidence.Installs] = evidence.Health{}
	if w.expect(30, installsHealthy, "False Stuck"); len(w.Previous.Stuck) != 1 {
		t.Errorf("the roots are %v", w.Previous.Stuck)
	}
}

func TestALatchedGateHasOnlyTheRootsOfWhatItJudges(t *testing.T) {
	w := newWorld(t, "{latch: true, readyWhen: [LogsAvailable], workloads: {expected: [shop/web]}}")
	web := w.run("shop", "web", lacksSecret)
	w.buildGraph("other")
	w.expect(20, v1alpha1.ConditionReady, "False WorkloadBlocked", "The root is Secret/shop/tls")
	if w.expect(20, installsHealthy, "absent"); len(w.Previous.Stuck) != 1 || w.Previous.Stuck[0].Root != "Secret/shop/tls" {
		t.Errorf("the roots are %v", w.Previous.Stuck)
	}
	for roots, now := range []workload.Condition{rolledOut, lacksSecret} {
		web.Now, web.Steady = now, now
		w.buildGraph("other")
		if w.expect(30, v1alpha1.ConditionReady, "True Latched"); len(w.Previous.Stuck) != roots {
			t.Errorf("once it has opened, the roots are %v, want %d", w.Previous.Stuck, roots)
		}
	}
}

func TestRootsAreBoundedAndHoldNoMessage(t *testing.T) {
	w := newWorld(t, "")
	w.run("shop", "web", rolledOut)
	var names []string
	for i := range 3 * v1alpha1.MaxStuck {
		names = append(names, fmt.Sprint(i))
	}
	w.buildGraph(names...)
	result := w.judge(20)
	if stuck := result.Status.Stuck; len(stuck) != v1alpha1.MaxStuck || result.Status.Omitted.Stuck != 2*v1alpha1.MaxStuck || result.Quotes[stuck[0].Root] != "hunter2" {
		t.Errorf("it lists %d, omits %d and quotes %v", len(stuck), result.Status.Omitted.Stuck, result.Quotes)
	}
	if strings.Contains(fmt.Sprint(result.Status), "hunter2") {
		t.Error("the status has the controller's message")
	}
}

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
)

// job adds shop/migrate.
func (w *world) job(now workload.Condition) *workload.Workload {
	job := w.run("shop", "migrate", now)
	job.Kind = resource.KindJob
	return job
}

// deleted takes the workload that was added last.
func (w *world) deleted(seconds int) {
	all := w.Workloads.Workloads
	last := all[len(all)-1]
	last.RemovedAt, last.Now.State, last.Steady.State = at(seconds), v1alpha1.WorkloadRemoved, v1alpha1.WorkloadRemoved
	w.Workloads.Workloads, w.Workloads.Removed = all[:len(all)-1], append(w.Workloads.Removed, last)
}

func TestWhatAnEntryOfWorkloadsNeeds(t *testing.T) {
	failedAt := func(seconds int) func(*world) { return func(w *world) { w.job(crashing).FailedAt = at(seconds) } }
	failedAndDeleted := func(seconds int) func(*world) { return func(w *world) { failedAt(seconds)(w); w.deleted(18) } }
	missedAt := func(seconds int) func(*world) {
		return func(w *world) { w.job(progressing).MissedAt = at(seconds); w.deleted(10) }
	}
	inEvents := func(w *world, readyAt time.Time) {
		job := w.job(rolledOut)
		job.Basis, job.Install.ReadyAt = workload.FromEvents, readyAt
		w.deleted(18)
	}
	pods := func(health evidence.Health, everRead bool) func(*world) {
		return func(w *world) { w.Workloads.PodsUnread, w.Workloads.EverRead.Pods = &health, everRead }
	}
	for name, c := range map[string]struct {
		expected string
		setUp    func(*world)
		want     string
		words    []string
	}{
		"scaled to zero":          {"shop/db", func(w *world) { w.run("shop", "db", rolledOut).NoPods = true }, "False WorkloadMissing", []string{"Deployment/shop/db is scaled to zero"}},
		"no nodes":                {"shop/db", func(w *world) { w.run("shop", "db", rolledOut).NoNodes = true }, "False WorkloadMissing", []string{"no node to run on"}},
		"another match has a pod": {"shop/*", func(w *world) { w.run("shop", "db", rolledOut).NoPods = true }, "True RolledOut", nil},

		"a failure after the arming":       {"shop/*", failedAt(16), "False WorkloadBlocked", nil},
		"in the second of the arming":      {"shop/*", failedAt(15), "False WorkloadBlocked", nil},
		"a failure before the arming":      {"shop/*", failedAt(14), "True RolledOut", nil},
		"but after the gate was created":   {"shop/*", func(w *world) { failedAt(14)(w); w.CreatedAt = at(12) }, "False WorkloadBlocked", nil},
		"which is named":                   {"shop/migrate", failedAt(14), "False WorkloadBlocked", nil},
		"which is the only match":          {"Job/shop/*", failedAt(14), "False WorkloadMissing", nil},
		"on a cluster whose clock is slow": {"shop/*", func(w *world) { failedAt(14)(w); w.Cluster.OperatorAhead = 3 * time.Second }, "False WorkloadBlocked", nil},
		"a failure that was deleted":       {"shop/*", failedAndDeleted(16), "False WorkloadBlocked", []string{"Job/shop/migrate has failed (container main exits with 3)", "spec.revision"}},
		"an old failure that was deleted":  {"shop/*", failedAndDeleted(14), "True RolledOut", nil},
		"its successor runs":               {"shop/*", func(w *world) { failedAndDeleted(16)(w); w.job(progressing) }, "False WorkloadProgressing", nil},
		"its successor is complete":        {"shop/*", func(w *world) { failedAndDeleted(16)(w); w.job(rolledOut) }, "True RolledOut", nil},
		"its successor is deleted too": {"shop/migrate", func(w *world) {
			failedAndDeleted(16)(w)
			w.job(rolledOut)
			w.deleted(18)
			w.Workloads.Removed[0].Retried = true
		}, "True RolledOut", nil},
		"an end that nobody saw":   {"shop/*", missedAt(17), "Unknown NotInEvidence", []string{"may have failed"}},
		"before the arming, again": {"shop/*", missedAt(14), "True RolledOut", nil},

		"only Events show its success": {"shop/migrate", func(w *world) { inEvents(w, at(18)) }, "False WorkloadMissing", nil},
		"only Events show a failure": {"shop/migrate", func(w *world) {
			w.job(rolledOut)
			w.deleted(17)
			inEvents(w, time.Time{})
			w.Workloads.Removed[1].FailedAt = at(18)
		}, "False WorkloadBlocked", []string{"has failed"}},

		"the pods are not listed yet":    {"shop/*", pods(evidence.Health{}, false), "Unknown ObjectsUnreadable", nil},
		"the pods cannot be listed":      {"shop/*", pods(evidence.Health{Err: errors.New("timeout")}, false), "Unknown ObjectsUnreadable", nil},
		"it may no longer list the pods": {"shop/*", pods(evidence.Health{Err: forbidden}, true), "Unknown Forbidden", nil},
		"it never could":                 {"shop/*", pods(evidence.Health{Err: forbidden}, false), "True RolledOut", nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, fmt.Sprintf("{workloads: {expected: [%s]}}", c.expected))
			w.ArmingSeenAt = at(15).Add(500 * time.Millisecond)
			w.run("shop", "web", rolledOut)
			c.setUp(w)
			w.expect(20, v1alpha1.ConditionWorkloadsReady, c.want, c.words...)
		})
	}
}

func TestTheWorkloadBehindAWebhook(t *testing.T) {
	refused := func(everRead bool) func(*world, *workload.Workload) {
		return func(w *world, _ *workload.Workload) {
			w.Cluster.Health[evidence.Workloads], w.Workloads.PodsUnread = evidence.Health{Err: forbidden}, &evidence.Health{}
			w.Workloads.EverRead.Owners = everRead
		}
	}
	const open = "True WebhooksReady"
	for name, c := range map[string]struct {
		setUp func(*world, *workload.Workload)
		// wantIfOpen is for a gate that had opened before.
		want, wantIfOpen string
		words            []string
	}{
		"between two crashes": {
			func(_ *world, server *workload.Workload) { server.Steady = crashing },
			"False WebhookNotReady", "False WebhookNotReady", []string{"Deployment/ns/hook is blocked: container main exits with 3"},
		},
		"one pod is slow":             {func(_ *world, server *workload.Workload) { server.Now, server.Steady = progressing, progressing }, open, open, nil},
		"the pods are not listed yet": {func(w *world, _ *workload.Workload) { w.Workloads.PodsUnread = &evidence.Health{} }, "Unknown ObjectsUnreadable", open, nil},
		"the permission was lost":     {refused(true), "Unknown Forbidden", open, []string{"bootreport-workloads", "bootreport-checkpoint"}},
		"the permission was left out": {refused(false), open, open, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "{}")
			w.up("hook")
			server := w.run("ns", "hook", rolledOut)
			w.Workloads.Behind["ns/hook"] = []*workload.Workload{server}
			w.expect(1, v1alpha1.ConditionWebhooksReady, open)
			c.setUp(w, server)
			w.expect(2, v1alpha1.ConditionWebhooksReady, c.wantIfOpen)
			w.Generation++
			w.expect(3, v1alpha1.ConditionWebhooksReady, c.want, c.words...)
		})
	}
}

// Linkerd comes as two charts, and Calico's manifest has no labels and no Service.
func TestAComponentsNameMeansTheSameInEveryList(t *testing.T) {
	install := func(t *testing.T, list, name string) *world {
		w := newWorld(t, fmt.Sprintf("{%s: {expected: [%s]}}", list, name))
		w.ledger.SyncObjects([]evidence.Item{
			{Kind: evidence.ItemAPIGroup, Name: "policy.linkerd.io", At: at(1), Hints: evidence.Hints{Release: "linkerd-crds"}},
			{Kind: evidence.ItemService, Name: "ns/linkerd-proxy-injector", At: at(2), Hints: evidence.Hints{Release: "linkerd-control-plane"}},
			{Kind: evidence.ItemAPIGroup, Name: "crd.projectcalico.org", At: at(3)},
		}, at(3))
		w.run("ns", "destination", crashing).Hints.Release = "linkerd-control-plane"
		w.run("kube-system", "calico-node", progressing)
		w.run("kube-system", "cilium-cleanup", crashing)
		w.down("linkerd-proxy-injector")
		return w
	}
	for _, c := range []struct{ list, name, condition, want string }{
		{"components", "linkerd", v1alpha1.ConditionComponentsInstalled, "True Installed"},
		{"workloads", "linkerd", v1alpha1.ConditionWorkloadsReady, "False WorkloadBlocked"},
		{"webhooks", "linkerd", v1alpha1.ConditionWebhooksReady, "False WebhookNotReady"},
		{"components", "calico", v1alpha1.ConditionComponentsInstalled, "True Installed"},
		{"workloads", "calico", v1alpha1.ConditionWorkloadsReady, "False WorkloadProgressing"},
		{"workloads", "cali*", v1alpha1.ConditionWorkloadsReady, "False WorkloadProgressing"},
		{"webhooks", "calico", v1alpha1.ConditionWebhooksReady, "False WebhookMissing"},
		{"components", "cilium", v1alpha1.ConditionComponentsInstalled, "False ComponentsMissing"},
		{"workloads", "cilium", v1alpha1.ConditionWorkloadsReady, "False WorkloadMissing"},
	} {
		t.Run(c.list+" "+c.name, func(t *testing.T) { install(t, c.list, c.name).expect(20, c.condition, c.want) })
	}
}

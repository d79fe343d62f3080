package status

import (
	"testing"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/snapshot"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
)

func TestEveryExpectedListCounts(t *testing.T) {
	for expects, want := range map[string]string{
		`components: {expected: [c]}`: "False ComponentsMissing", `components: {settlePeriod: 1m}`: "False Settling",
		`webhooks: {expected: [w]}`: "False WebhookMissing",
	} {
		newWorld(t, `{latch: true, readyWhen: [EtcdHealthy], `+expects+`}`).expect(1, "Ready", want)
	}
}

// serve puts a Deployment with some pod template behind the webhook w.
func (w *world) serve(templateHash uint64) {
	server := &workload.Workload{Now: workload.Condition{State: v1alpha1.WorkloadReady}, Steady: workload.Condition{State: v1alpha1.WorkloadReady}}
	server.Kind, server.Namespace, server.Name, server.TemplateHash = "Deployment", "ns", "server", templateHash
	w.Workloads = &snapshot.Workloads{Graph: waitgraph.Build(&workload.Snapshot{}, nil), Behind: map[string][]*workload.Workload{"ns/w": {server}}}
}

func TestALatchOutlastsFaultsAndNotInstalls(t *testing.T) {
	const latched, armedAgain = "True Latched", "False WebhookNotReady"
	for name, tc := range map[string]struct {
		change func(*world)
		want   string
	}{
		"a fault":                          {func(*world) {}, latched},
		"the webhook is deleted":           {func(w *world) { w.Webhooks = nil }, latched},
		"another add-on is installed":      {func(w *world) { w.down("other").UID = "2" }, latched},
		"its workload cannot be read":      {func(w *world) { w.Cluster.Health[evidence.Workloads] = evidence.Health{Err: forbidden} }, latched},
		"it is registered anew":            {func(w *world) { w.Webhooks[0].UID = "2" }, armedAgain},
		"a second configuration has it":    {func(w *world) { w.down("w").UID = "2" }, armedAgain},
		"it is pointed at another Service": {func(w *world) { w.Webhooks[0].Service = "ns/new" }, armedAgain},
		"its pod template changes":         {func(w *world) { w.serve(2) }, armedAgain},
	} {
		// An earlier release stored no latchedOn.
		for _, storedBy := range []string{"this release", "an earlier one"} {
			t.Run(name+", latched by "+storedBy, func(t *testing.T) {
				w := newWorld(t, `{latch: true, timeout: 1m, webhooks: {expected: [w]}}`)
				w.up("w").UID = "1"
				w.serve(1)
				w.expect(1, "Ready", latched)
				if storedBy != "this release" {
					w.Previous.LatchedOn = ""
					w.expect(2, "Ready", latched)
				}
				w.Webhooks[0].Obstacle = v1alpha1.CauseNoEndpoints
				tc.change(w)
				w.expect(100, "Ready", tc.want)
				w.expect(159, "Stalled", "absent")
				for i := range w.Webhooks {
					w.Webhooks[i].Obstacle = ""
				}
				w.expect(160, "Ready", latched)
			})
		}
	}
}

func TestStalledEndsWithItsCause(t *testing.T) {
	w := newWorld(t, `{timeout: 1m, stableFor: 20s, webhooks: {expected: [w]}}`)
	hook := w.down("w")
	w.expect(0, "Stalled", "absent")
	w.expect(60, "Stalled", "True Timeout")
	passed := hook.Handshake
	hook.Obstacle, hook.Handshake = "", webhookhealth.Check{}
	w.expect(100, "Stalled", "absent")
	hook.Obstacle = v1alpha1.CauseNoEndpoints
	w.expect(101, "Stalled", "True Timeout")
	hook.Obstacle, hook.Handshake = "", passed
	w.expect(110, "Ready", "False Stabilizing")
	w.expect(110, "Stalled", "absent")

	// Changes that never stop time out again.
	for second := 120; second < 170; second += 10 {
		hook.DisturbedAt = at(second)
		w.expect(second, "Stalled", "absent")
	}
	w.expect(170, "Stalled", "True Timeout")
	w.expect(180, "Ready", "True ExpectationsMet")
}

func TestStalledEndsWhenTheFixRollsOut(t *testing.T) {
	w := newWorld(t, `{timeout: 1m, webhooks: {expected: [w]}}`)
	w.down("w")
	w.serve(1)
	server := w.Workloads.Behind["ns/w"][0]
	server.RollingOut, server.Steady.State = true, v1alpha1.WorkloadBlocked
	w.expect(0, "Stalled", "absent")
	w.expect(60, "Stalled", "True Timeout")
	server.DisturbedAt, server.Steady.State = at(100), v1alpha1.WorkloadProgressing
	w.expect(100, "Stalled", "absent")
	w.expect(160, "Stalled", "True Timeout")
	w.expect(200, "Stalled", "True Timeout")
}

func TestALatchNeedsAWebhookToJudge(t *testing.T) {
	w := newWorld(t, `{latch: true, webhooks: {expected: ["*"]}}`)
	w.down("w").Dormant = true
	w.expect(1, "Ready", "False WebhookNotReady")

	w = newWorld(t, `{latch: true, webhooks: {expected: [ns/w]}}`)
	crd := w.down("w")
	crd.Kind, crd.Unused = v1alpha1.KindConversion, true
	w.expect(1, "Ready", "False WebhookMissing")

	// One with no rules lets it latch once it has a Service, and until it gets some.
	w = newWorld(t, `{latch: true, webhooks: {expected: [w]}}`)
	hook := w.down("w")
	hook.Unused, hook.CABundle = true, "CA"
	hook.Obstacle = v1alpha1.CauseServiceNotFound
	w.expect(1, "Ready", "False WebhookNotReady")
	hook.Obstacle = v1alpha1.CauseNoEndpoints
	w.expect(2, "Ready", "True Latched")
	hook.Unused = false
	w.expect(3, "Ready", "False WebhookNotReady")
}

// A CA can be injected before the server has started and added the rules.
func TestALatchWaitsForTheServerOfAWebhookWithoutRules(t *testing.T) {
	w := newWorld(t, `{latch: true, stableFor: 5s, webhooks: {expected: [w]}}`)
	hook := w.down("w")
	hook.Unused, hook.CABundle = true, "CA"
	w.serve(1)
	server := w.Workloads.Behind["ns/w"][0]
	server.RollingOut = true
	w.expect(1, "Ready", "False WebhookRollingOut")
	server.RollingOut, server.DisturbedAt = false, at(10)
	w.expect(10, "Ready", "False Stabilizing")
	w.expect(15, "Ready", "True Latched")
}

func TestALatchThatArmsItselfLooksAtNoOlderJob(t *testing.T) {
	w := newWorld(t, `{latch: true, webhooks: {expected: [w]}, workloads: {expected: [shop/*, shop/migrate]}}`)
	w.CreatedAt = at(0)
	w.up("w")
	w.run("shop", "web", rolledOut)
	w.job(rolledOut)
	w.deleted(2)
	w.ArmingSeenAt = at(1)
	w.expect(3, "Ready", "True Latched")
	failed := w.job(crashing)
	failed.Name, failed.FailedAt = "debug", at(10)
	w.deleted(11)
	w.Webhooks[0].UID = "2"
	if status := w.judge(100).Status; !status.ArmedAt.Time.Equal(at(100)) {
		t.Errorf("it was armed at %v", status.ArmedAt)
	}
	w.expect(101, "Ready", "True Latched")
}

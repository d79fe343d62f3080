package controller

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/yaml"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/ledger"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/history/workload"
	"github.com/bootreport/bootreport/internal/judge/snapshot"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
	"github.com/bootreport/bootreport/test/rig"
)

// scriptedObserver shows a healthy cluster with the webhooks "a" and "b". Like the real one, it can lag behind them.
type scriptedObserver struct {
	ledger *ledger.Ledger
	// broken is how the webhooks are, and seenBroken is how they were when they were last probed.
	broken, seenBroken map[string]bool
	// failedAt has the webhooks whose last call failed.
	failedAt map[string]time.Time
	// probed are the webhooks that the last resync probed.
	probed            []string
	objectsUnreadable bool
	// installsErr is what a resync of the installs fails with.
	installsErr error
	// duringResync, if set, runs once, after a resync has probed.
	duringResync func()
	wants        map[string]webhookhealth.Wants
}

var webhookNames = []string{"a", "b"}

func keyOf(webhook string) evidence.WebhookKey {
	return evidence.WebhookKey{Kind: v1alpha1.KindValidating, Configuration: webhook, Name: webhook}
}

func (o *scriptedObserver) Snapshot() *snapshot.Snapshot {
	works := evidence.Health{Working: true}
	s := &snapshot.Snapshot{History: o.ledger.History(), Revision: o.ledger.Revision(), Cluster: evidence.Cluster{
		Health: map[evidence.Source]evidence.Health{
			evidence.Logs: works, evidence.Objects: works, evidence.Metrics: works, evidence.Workloads: works, evidence.Installs: works,
		},
		Pods:         works,
		ControlPlane: evidence.ControlPlane{APIServers: []evidence.Pod{{Name: "apiserver", Log: works}}},
		EtcdSampling: evidence.EtcdSampling{Working: true},
	}}
	s.Workloads = &snapshot.Workloads{Graph: waitgraph.Build(&workload.Snapshot{}, &resource.Access{})}
	if o.objectsUnreadable {
		s.Cluster.Health[evidence.Objects] = evidence.Health{Err: errors.New("connection refused")}
	}
	for _, name := range webhookNames {
		passed := webhookhealth.Check{State: webhookhealth.CheckPassed}
		webhook := webhookhealth.Observation{
			Webhook: &evidence.Webhook{Registration: evidence.Registration{
				WebhookKey: keyOf(name), FailurePolicy: v1alpha1.PolicyFail, Service: "shop/" + name,
			}},
			Findings: webhookhealth.Findings{Handshake: passed, Answer: passed},
		}
		if o.seenBroken[name] {
			webhook.Obstacle = v1alpha1.CauseNoEndpoints
		}
		if at, failed := o.failedAt[name]; failed {
			webhook.Failures = []webhookhealth.Failure{{Service: webhook.Service, Cause: v1alpha1.CauseTimeout, At: at}}
		}
		s.Webhooks = append(s.Webhooks, webhook)
	}
	return s
}

func (o *scriptedObserver) Want(report string, wants webhookhealth.Wants) { o.wants[report] = wants }

func (o *scriptedObserver) Resync(ctx context.Context, probes webhookhealth.Selection) evidence.Resync {
	resync := o.ResyncExceptInstalls(ctx, probes)
	resync.Errors = map[evidence.Source]error{evidence.Installs: o.installsErr}
	return resync
}

func (o *scriptedObserver) ResyncExceptInstalls(_ context.Context, probes webhookhealth.Selection) evidence.Resync {
	o.probed = nil
	for _, name := range webhookNames {
		if probes(keyOf(name)) {
			o.probed = append(o.probed, name)
			o.seenBroken[name] = o.broken[name]
		}
	}
	if during := o.duringResync; during != nil {
		o.duringResync = nil
		during()
	}
	return evidence.Resync{}
}

// story drives one reconciler by hand, on a fake clock. The reports are stored by a real apiserver.
type story struct {
	*testing.T
	cluster    *rig.Cluster
	clock      *clocktesting.FakeClock
	observer   *scriptedObserver
	reconciler *reconciler
	// woken are the reports that the end of the last resync would have queued.
	woken []string
}

func newStory(t *testing.T, c *rig.Cluster) *story {
	s := &story{T: t, cluster: c, clock: clocktesting.NewFakeClock(start), observer: &scriptedObserver{
		ledger: ledger.New(), broken: map[string]bool{}, seenBroken: map[string]bool{},
		failedAt: map[string]time.Time{}, wants: map[string]webhookhealth.Wants{},
	}}
	s.log(evidence.Read{At: evidence.At(start), From: start})
	s.log(evidence.Started{At: evidence.At(start), Version: "v1.34.0"})
	s.restart()
	t.Cleanup(func() { s.must(c.Client.DeleteAllOf(context.Background(), &v1alpha1.ClusterBootstrapReport{})) })
	return s
}

func (s *story) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// restart replaces the reconciler with one that remembers nothing.
func (s *story) restart() {
	reports := &reportCache{client: s.cluster.Client, byName: map[string]*v1alpha1.ClusterBootstrapReport{}}
	s.reconciler = newReconciler(s.clock, reports, &events.FakeRecorder{}, s.observer)
}

// gate creates a report that waits for the webhook of the same name. more is added to its spec.
func (s *story) gate(name, more string) {
	s.Helper()
	s.create(name, "{readyWhen: [WebhooksReady], webhooks: {expected: ["+name+"]}, "+more+"}")
}

func (s *story) create(name, spec string) {
	s.Helper()
	report := &v1alpha1.ClusterBootstrapReport{ObjectMeta: metav1.ObjectMeta{Name: name}}
	s.must(yaml.UnmarshalStrict([]byte(spec), &report.Spec))
	s.must(s.cluster.Client.Create(s.Context(), report))
}

// openGates creates the gates a and b, and sees them open.
func (s *story) openGates(moreForA, moreForB string) {
	s.Helper()
	s.gate("a", moreForA)
	s.gate("b", moreForB)
	s.settle("a", "b")
	s.expectReady("a", metav1.ConditionTrue)
	s.expectReady("b", metav1.ConditionTrue)
}

func (s *story) stored(name string) *v1alpha1.ClusterBootstrapReport {
	s.Helper()
	report, err := s.cluster.Report(s.Context(), name)
	s.must(err)
	return report
}

// rearm gives a report a new request.
func (s *story) rearm(name string) {
	s.Helper()
	report := s.stored(name)
	report.Annotations = map[string]string{v1alpha1.RequestedAtAnnotation: report.ResourceVersion}
	s.must(s.cluster.Client.Update(s.Context(), report))
}

// reconcile shows the reconciler each report as it is stored, as the watch would, and has it reconciled.
func (s *story) reconcile(names ...string) (last reconcile.Result) {
	s.Helper()
	for _, name := range names {
		s.reconciler.reports.byName[name] = s.stored(name)
		last = s.reconcileFromCache(name)
	}
	return last
}

func (s *story) reconcileFromCache(name string) reconcile.Result {
	s.Helper()
	s.clock.Step(time.Millisecond)
	result, err := s.reconciler.Reconcile(s.Context(), reconcile.Request{NamespacedName: client.ObjectKey{Name: name}})
	s.must(err)
	return result
}

// resync runs the resync that has been asked for.
func (s *story) resync() {
	s.Helper()
	s.resyncWith(s.reconciler.resyncer)
}

func (s *story) resyncWith(r *resyncer) {
	s.Helper()
	select {
	case <-r.requests:
	default:
		s.Fatal("no report has asked for a resync")
	}
	s.woken = r.runOnce(s.Context())
}

// settle reconciles some reports before and after one resync.
func (s *story) settle(names ...string) {
	s.Helper()
	s.reconcile(names...)
	s.resync()
	s.reconcile(names...)
}

func (s *story) log(fact evidence.Fact) {
	s.observer.ledger.Fold(evidence.Origin{Name: "apiserver"}, fact)
}

// failCall has the apiserver log a failed call.
func (s *story) failCall(webhook string) {
	now := s.clock.Now()
	s.observer.failedAt[webhook] = now
	s.log(evidence.CallFailed{
		At: evidence.At(now), Type: v1alpha1.GapAdmission, Webhook: webhook, Service: "shop/" + webhook, Cause: v1alpha1.CauseTimeout,
	})
}

// setBroken breaks or fixes a webhook, and the observer sees it at once.
func (s *story) setBroken(webhook string, broken bool) {
	s.observer.broken[webhook], s.observer.seenBroken[webhook] = broken, broken
}

const notJudged metav1.ConditionStatus = "not judged"

// expectReady checks the stored condition Ready. One that answers an earlier arming is notJudged.
func (s *story) expectReady(name string, want metav1.ConditionStatus) {
	s.Helper()
	report, got := s.stored(name), notJudged
	ready := meta.FindStatusCondition(report.Status.Conditions, v1alpha1.ConditionReady)
	if report.Status.ObservedGeneration == report.Generation && report.Status.LastHandledRequest == report.Request() {
		got = ready.Status
	}
	if got != want {
		s.Fatalf("Ready of %s is %s, want %s: %+v", name, got, want, ready)
	}
}

func (s *story) expectProbed(want ...string) {
	s.Helper()
	if !slices.Equal(s.observer.probed, want) {
		s.Fatalf("the resync probed %q, want %q", s.observer.probed, want)
	}
}

func (s *story) expectWoken(want ...string) {
	s.Helper()
	if !slices.Equal(s.woken, want) {
		s.Fatalf("the end of the resync queued %q, want %q", s.woken, want)
	}
}

func (s *story) expectNoResync() {
	s.Helper()
	if len(s.reconciler.resyncer.requests) > 0 {
		s.Fatal("a report has asked for a resync")
	}
}

// expectNoWrite reconciles a report, and returns when it is to come back.
func (s *story) expectNoWrite(name string) time.Duration {
	s.Helper()
	before := s.stored(name).ResourceVersion
	result := s.reconcile(name)
	if after := s.stored(name); after.ResourceVersion != before {
		s.Fatalf("%s was written: %+v", name, after.Status)
	}
	return result.RequeueAfter
}

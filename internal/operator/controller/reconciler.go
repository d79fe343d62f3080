// Package controller keeps every report's status, and the checkpoint, in step with an observer.
package controller

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/snapshot"
	"github.com/bootreport/bootreport/internal/judge/status"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
)

// evidenceSource is the part of an observer that the reconciler uses.
type evidenceSource interface {
	Snapshot() *snapshot.Snapshot
	Want(report string, wants webhookhealth.Wants)
	Resync(ctx context.Context, probed webhookhealth.Selection) evidence.Resync
	ResyncExceptInstalls(ctx context.Context, probed webhookhealth.Selection) evidence.Resync
}

// reconciler is the one place that writes a status.
type reconciler struct {
	clock    clock.PassiveClock
	client   client.Client
	recorder events.EventRecorder
	reports  *reportCache
	observer evidenceSource
	// installsResyncer serves the reports that wait for InstallsHealthy, and resyncer the rest. They run side by side, since
	// catching up with every install takes long, and no other report may wait for that.
	resyncer, installsResyncer *resyncer
	budget                     budget

	writesInFlight atomic.Int32
	// These are the nanoseconds spent in judge, on shut gates and on other reports, since the last round of each began.
	shutGatesTime, othersTime atomic.Int64

	// mu lets one worker at a time gather, evaluate and plan. Only the writes run side by side. An evaluation fills
	// the caches in groupings, and a plan must charge the budget before the next one reads it.
	mu        sync.Mutex
	groupings status.Groupings
	states    map[string]*reportState
}

func newReconciler(clk clock.PassiveClock, reports *reportCache, recorder events.EventRecorder, source evidenceSource) *reconciler {
	return &reconciler{
		clock: clk, client: reports.client, recorder: recorder, reports: reports,
		observer: source, resyncer: newResyncer(clk, source.ResyncExceptInstalls), installsResyncer: newResyncer(clk, source.Resync),
		budget: newBudget(), states: map[string]*reportState{},
	}
}

func isShutGate(report *v1alpha1.ClusterBootstrapReport) bool {
	return report.Spec.Expects() && report.Verdict() != v1alpha1.VerdictReady
}

func waitsForInstalls(report *v1alpha1.ClusterBootstrapReport) bool {
	return slices.Contains(report.Spec.ReadyWhen, v1alpha1.ConditionInstallsHealthy)
}

func (r *reconciler) resyncerOf(report *v1alpha1.ClusterBootstrapReport) *resyncer {
	if waitsForInstalls(report) {
		return r.installsResyncer
	}
	return r.resyncer
}

// arming is what a verdict answers. A change to either part arms the report again.
type arming struct {
	generation int64
	request    string
}

// reportState is what is remembered of one report between reconciles. Only the report's own worker uses it.
type reportState struct {
	uid    types.UID
	arming arming
	// armingSeenAt is when this process first saw that arming, and stableSince is from its last evaluation.
	armingSeenAt, stableSince time.Time
	// rulings are the webhooks' states in that evaluation.
	rulings map[evidence.WebhookKey]status.Ruling
	// hasVerdict is true once this process has judged this arming after a resync.
	hasVerdict bool
	// resync is the one that the report has joined for its next write. It is nil if none is needed.
	resync *resync
	// lastWrite is nil unless the stored status is our own.
	lastWrite *writeRecord
	pacing    pacing
	// loggedWhy keeps the log from repeating why a write waits.
	loggedWhy string
}

// inputs is what one reconcile judges.
type inputs struct {
	now      time.Time
	object   *v1alpha1.ClusterBootstrapReport
	state    *reportState
	snapshot *snapshot.Snapshot
	// resynced is true if the report's resync has ended, a short time ago.
	resynced bool
}

// outcome is all that a reconcile needs once it has planned. It holds no snapshot: a write can take seconds, and each
// worker would keep another one alive.
type outcome struct {
	decision
	object          *v1alpha1.ClusterBootstrapReport
	state           *reportState
	status          reportStatus
	expires         time.Time
	resynced        bool
	historyRevision uint64
}

// Reconcile judges one report, and writes its status if that is worth a write now.
func (r *reconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	out, found := r.judge(ctx, req.Name)
	if !found || out.action == waitForResync {
		return reconcile.Result{}, nil // The end of the resync brings the report back.
	}
	observeConditions(req.Name, out.status.Conditions)
	if out.action == writeLater {
		return r.requeueAt(out.expires, out.writeAt), nil
	}
	if out.action == writeNow {
		written := r.write(ctx, out)
		if !written {
			return r.requeueAt(out.state.pacing.retryAt), nil
		}
	}
	if out.resynced {
		out.state.hasVerdict, out.state.resync = true, nil
	}
	return r.requeueAt(out.expires), nil
}

// judge gathers, evaluates and plans. It returns false if the report is gone.
func (r *reconciler) judge(ctx context.Context, name string) (outcome, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	in, found := r.gather(name)
	if !found {
		return outcome{}, false
	}
	spent := &r.othersTime
	if isShutGate(in.object) {
		spent = &r.shutGatesTime
	}
	defer func() { spent.Add(int64(r.clock.Since(in.now))) }()
	result := status.Evaluate(r.input(in))
	if in.resynced && !in.state.resync.probedAll(in.state.needsProbe(result)) {
		in.resynced, in.state.resync = false, nil
		result = status.Evaluate(r.input(in))
	}
	r.remember(ctx, in, result)
	current := r.situation(in, result)
	next := plan(current)
	r.prepare(ctx, in, next, result)
	return outcome{
		decision: next, object: in.object, state: in.state, status: result.Status, expires: result.Expires,
		resynced: in.resynced, historyRevision: in.snapshot.Revision,
	}, true
}

// overview evaluates the evidence under the default spec.
func (r *reconciler) overview() status.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	input := status.Live(r.observer.Snapshot(), r.clock.Now())
	input.Groupings = &r.groupings
	return status.Evaluate(input)
}

// gather reads the report and the evidence. It returns false if the report is gone.
func (r *reconciler) gather(name string) (inputs, bool) {
	stored := r.reports.get(name)
	if stored == nil {
		delete(r.states, name)
		r.observer.Want(name, nil)
		forgetConditions(name)
		return inputs{}, false
	}
	state := r.states[name]
	if state == nil || state.uid != stored.UID {
		state = &reportState{uid: stored.UID}
		r.states[name] = state
	}
	in := inputs{now: r.clock.Now(), state: state}
	in.object = state.takeIn(stored, in.now)

	// The resync is read first, so that the snapshot is at least as new as what the resync confirms.
	in.resynced = r.resyncerOf(in.object).endedRecently(state.resync)
	in.snapshot = r.observer.Snapshot()
	return in, true
}

// takeIn notes what has happened to a report, and returns the report to judge.
func (s *reportState) takeIn(stored *v1alpha1.ClusterBootstrapReport, now time.Time) *v1alpha1.ClusterBootstrapReport {
	switch {
	case s.lastWrite == nil:
	case equality.Semantic.DeepEqual(s.lastWrite.stored, &stored.Status):
		s.lastWrite.stored = &stored.Status // One copy is enough.
	default:
		s.lastWrite = nil // Someone else wrote the status, or etcd was restored.
	}
	object := *stored
	if s.lastWrite.lostFields() {
		// An older CRD drops the fields that it does not know. Sending them again would change nothing.
		object.Status = *s.lastWrite.sent
	}
	if current := (arming{object.Generation, object.Request()}); current != s.arming {
		s.arming, s.hasVerdict, s.resync = current, false, nil
		s.armingSeenAt, s.stableSince = now, time.Time{}
	}
	return &object
}

// needsProbe says of each registered webhook whether a resync must probe it for this report.
func (s *reportState) needsProbe(result status.Result) map[evidence.WebhookKey]bool {
	// Probing hundreds of webhooks for a report that they hold anyway would only delay the gates that share the resync.
	heldAnyway := s.hasVerdict && result.WebhooksFail
	needed := make(map[evidence.WebhookKey]bool, len(result.Rulings))
	for key, ruling := range result.Rulings {
		needed[key] = ruling.Judged && !heldAnyway
	}
	return needed
}

func (r *reconciler) input(in inputs) status.Input {
	input := status.Live(in.snapshot, in.now)
	input.Unconfirmed = !in.resynced
	if in.resynced {
		input.Resync = in.state.resync.result
	}
	input.Name, input.CreatedAt = in.object.Name, in.object.CreationTimestamp.Time
	input.Spec, input.Generation, input.Request = in.object.Spec, in.state.arming.generation, in.state.arming.request
	input.Previous, input.ArmingSeenAt, input.StableSince = in.object.Status, in.state.armingSeenAt, in.state.stableSince
	input.Groupings = &r.groupings
	return input
}

// remember keeps what the next evaluation needs, asks for the evidence that this one lacked, and logs why each webhook
// has changed its state.
func (r *reconciler) remember(ctx context.Context, in inputs, result status.Result) {
	r.observer.Want(in.object.Name, result.Wants)
	in.state.stableSince = result.StableSince
	logger := log.FromContext(ctx).V(1)
	for key, ruling := range result.Rulings {
		if logger.Enabled() && ruling != in.state.rulings[key] {
			logger.Info("A webhook's verdict changed", "webhook", key.Name, "configuration", key.Configuration,
				"state", ruling.State, "reason", ruling.Reason, "because", ruling.Rule)
		}
	}
	in.state.rulings = result.Rulings
}

func (r *reconciler) situation(in inputs, result status.Result) situation {
	lastWrite := in.state.lastWrite
	return situation{
		now: in.now, stored: &in.object.Status, judged: &result.Status, judgedBytes: result.Bytes,
		firstVerdict: !in.state.hasVerdict, resynced: in.resynced, withheld: result.Withheld,
		sameHistory:      lastWrite != nil && lastWrite.historyRevision == in.snapshot.Revision,
		waitsForInstalls: waitsForInstalls(in.object), readingInstalls: in.snapshot.Cluster.Health[evidence.Installs].Starting(),
		pacing: in.state.pacing, budgetBalance: r.budget.balance(in.now), writesInFlight: int(r.writesInFlight.Load()),
	}
}

// prepare does all of a decision but the write: it asks for the resync, charges the budget and logs a delay.
func (r *reconciler) prepare(ctx context.Context, in inputs, next decision, result status.Result) {
	state := in.state
	switch {
	case next.needsResync:
		state.resync = r.resyncerOf(in.object).join(in.object.Name, state.resync, state.needsProbe(result))
	case !in.resynced:
		state.resync = nil
	}
	if !next.paidAt.IsZero() {
		r.budget.charge(result.Bytes, in.now)
		state.pacing.paidAt = next.paidAt
	}
	if in.resynced && next.change < urgentChange {
		state.hasVerdict = true // The stored status may stand for now, so a write that waits needs no further resync.
	}
	if next.why != "" && next.why != state.loggedWhy {
		log.FromContext(ctx).V(1).Info("The write waits", "why", next.why, "generation", state.arming.generation)
	}
	state.loggedWhy = next.why
}

// requeueAt brings the report back at the earliest of some times.
func (r *reconciler) requeueAt(times ...time.Time) reconcile.Result {
	at := evidence.Earliest(times...)
	if at.IsZero() {
		return reconcile.Result{}
	}
	return reconcile.Result{RequeueAfter: max(at.Sub(r.clock.Now()), time.Millisecond)}
}

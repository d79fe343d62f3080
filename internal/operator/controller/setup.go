package controller

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/observer"
	"github.com/bootreport/bootreport/internal/operator/checkpoint"
)

const (
	// A round judges every report. While the evidence never stops changing, the pause between two rounds keeps judging to an
	// eighth of the time. With no such pause, fifty gates take most of a core and open no sooner.
	judgingShare                 = 8
	minRoundPause, maxRoundPause = 15 * time.Millisecond, time.Second

	// firstReadTimeout allows for a cluster whose pods, Events and releases take longer to list than a resync may. One that
	// ran out of time would turn InstallsHealthy Unknown at every start.
	firstReadTimeout = 2 * time.Minute
)

// Options are the parts that the controller works with.
type Options struct {
	Clock      clock.WithTicker
	Observer   *observer.Observer
	Checkpoint *checkpoint.Store
	// DefaultReport, if not empty, names a report to create at the start.
	DefaultReport string
}

// Setup adds the reconciler, the observer and its checkpoint to a manager. They run only in the leader.
func Setup(mgr manager.Manager, opts Options) error {
	direct, err := client.NewWithWatch(mgr.GetConfig(), client.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(),
	})
	if err != nil {
		return err
	}
	metadataClient, err := metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	reports := &reportCache{client: direct, metadata: metadataClient.Resource(v1alpha1.GroupVersion.WithResource(v1alpha1.Resource))}
	r := newReconciler(opts.Clock, reports, mgr.GetEventRecorder("bootreport"), opts.Observer)
	restored := make(chan struct{})
	saver := &checkpointer{
		clock: opts.Clock, observer: opts.Observer, store: opts.Checkpoint, reports: reports, budget: r.budget, restored: restored,
	}
	events := &triggers{clock: opts.Clock, reconciler: r, observer: opts.Observer, restored: restored, queue: make(chan queue, 1)}
	registerMetrics(metrics.Registry, collector{reconciler: r, lines: opts.Observer.Lines, restored: restored})

	creator := manager.RunnableFunc(func(ctx context.Context) error {
		if opts.DefaultReport != "" {
			createOverview(ctx, direct, opts.Observer, opts.DefaultReport)
		}
		return nil
	})
	if err := errors.Join(mgr.Add(saver), mgr.Add(events), mgr.Add(creator)); err != nil {
		return err
	}
	return builder.ControllerManagedBy(mgr).
		Named("clusterbootstrapreport").
		WatchesRawSource(source.Func(events.connect)).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(r)
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// triggers queues a report when it changes or its resync ends, and all reports when the evidence changes.
type triggers struct {
	clock      clock.Clock
	reconciler *reconciler
	observer   *observer.Observer
	// restored is closed once the observer has its checkpoint. Until then, a status would have no history.
	restored <-chan struct{}
	queue    chan queue
}

// connect hands the controller's queue to Start, whose end the manager waits for.
func (t *triggers) connect(_ context.Context, q queue) error {
	t.queue <- q
	return nil
}

// Start implements manager.Runnable.
func (t *triggers) Start(ctx context.Context) error {
	var q queue
	select {
	case q = <-t.queue:
	case <-ctx.Done():
		return nil
	}
	select {
	case <-t.restored:
	case <-ctx.Done():
		return nil
	}

	r := t.reconciler
	enqueue := func(names ...string) {
		for _, name := range names {
			q.Add(reconcile.Request{NamespacedName: client.ObjectKey{Name: name}})
		}
	}
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() { r.reports.run(ctx, enqueue) })
	running.Go(func() { r.resyncer.run(ctx, enqueue) })
	running.Go(func() {
		firstRead, cancel := context.WithTimeout(ctx, firstReadTimeout)
		t.observer.AwaitWorkloads(firstRead)
		cancel()
		r.installsResyncer.run(ctx, enqueue)
	})
	// Shut gates also have rounds of their own, so that the long lists of other reports do not delay their opening.
	forAll, forShutGates := make(chan struct{}, 1), make(chan struct{}, 1)
	every := func(*v1alpha1.ClusterBootstrapReport) bool { return true }
	running.Go(func() { t.runRounds(ctx, forAll, &r.othersTime, func() { enqueue(r.reports.names(every)...) }) })
	running.Go(func() {
		t.runRounds(ctx, forShutGates, &r.shutGatesTime, func() { enqueue(r.reports.names(isShutGate)...) })
	})
	for receive(ctx, t.observer.Changes()) {
		for _, changes := range []chan struct{}{forAll, forShutGates} {
			select {
			case changes <- struct{}{}:
			default:
			}
		}
	}
	return nil
}

// runRounds begins a round for each change, and pauses by the time that was spent on the round before.
func (t *triggers) runRounds(ctx context.Context, changes <-chan struct{}, spent *atomic.Int64, begin func()) {
	for receive(ctx, changes) {
		begin()
		sleep(ctx, t.clock, min(max((judgingShare-1)*time.Duration(spent.Swap(0)), minRoundPause), maxRoundPause))
	}
}

// receive is false if ctx ends first.
func receive(ctx context.Context, tokens <-chan struct{}) bool {
	select {
	case <-tokens:
		return true
	case <-ctx.Done():
		return false
	}
}

// sleep ends early if ctx does.
func sleep(ctx context.Context, clk clock.Clock, d time.Duration) {
	select {
	case <-clk.After(d):
	case <-ctx.Done():
	}
}

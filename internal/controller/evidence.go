package controller

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/observer"
)

const (
	readingTimeout = 15 * time.Second
	// readingLife is how long after its end a reading may open a gate.
	readingLife = 5 * time.Second
	// pausePerReport bounds the share of time that goes to judging while the evidence never stops changing.
	pausePerReport = 15 * time.Millisecond
)

// evidence is an observer as the source of reconciles. One reading serves all the reports that wait for one.
type evidence struct {
	*observer.Observer
	reports client.Reader
	// restored is closed once the observer has its checkpoint and is running.
	restored chan struct{}
	wanted   chan struct{}
	count    atomic.Int64

	mu      sync.Mutex
	reading observer.Reading
	// running is when the reading in progress began.
	running time.Time
}

func newEvidence(o *observer.Observer, reports client.Reader) *evidence {
	return &evidence{Observer: o, reports: reports, restored: make(chan struct{}), wanted: make(chan struct{}, 1)}
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Start implements source.Source.
func (e *evidence) Start(ctx context.Context, q queue) error {
	go e.takeReadings(ctx, q)
	go func() {
		for {
			select {
			case <-e.Changes():
				time.Sleep(time.Duration(e.enqueueAll(ctx, q)) * pausePerReport)
			case <-ctx.Done():
				return
			}
		}
	}()
	return nil
}

func (e *evidence) takeReadings(ctx context.Context, q queue) {
	select {
	case <-e.restored:
	case <-ctx.Done():
	}
	for {
		select {
		case <-e.wanted:
		case <-ctx.Done():
			return
		}
		e.mu.Lock()
		e.running = time.Now()
		e.mu.Unlock()
		readCtx, cancel := context.WithTimeout(ctx, readingTimeout)
		reading := e.Read(readCtx)
		cancel()
		e.mu.Lock()
		e.reading, e.running = reading, time.Time{}
		e.mu.Unlock()
		e.enqueueAll(ctx, q)
	}
}

func (e *evidence) enqueueAll(ctx context.Context, q queue) int {
	var list v1alpha1.ClusterBootstrapReportList
	// The cache fails only before it has started, and then its own events bring every report.
	_ = e.reports.List(ctx, &list, client.UnsafeDisableDeepCopy)
	e.count.Store(int64(len(list.Items)))
	for i := range list.Items {
		q.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&list.Items[i])})
	}
	return len(list.Items)
}

func (e *evidence) reportCount() int { return int(e.count.Load()) }

// requestReading asks for a reading that begins after asked. Every report is reconciled when it ends.
func (e *evidence) requestReading(asked time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.running.After(asked) {
		return
	}
	select {
	case e.wanted <- struct{}{}:
	default:
	}
}

// readSince returns a recent reading that began after asked, if there is one.
func (e *evidence) readSince(asked, now time.Time) (observer.Reading, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.reading, !asked.IsZero() && e.reading.Began.After(asked) && now.Sub(e.reading.Ended) < readingLife
}

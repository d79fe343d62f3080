package controller

import (
	"context"
	"sync"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
)

const (
	resyncTimeout = 15 * time.Second
	// resyncLifetime is how long after its end a resync may open a gate.
	resyncLifetime = 5 * time.Second
)

// resyncer makes the observer catch up with the cluster when a report asks. One resync serves all that wait for one.
type resyncer struct {
	clock    clock.PassiveClock
	resync   func(context.Context, webhookhealth.Selection) evidence.Resync
	requests chan struct{}

	mu   sync.Mutex
	last finishedResync
	// runningSince is zero between resyncs.
	runningSince time.Time
	// spared are the webhooks that the next resync need not probe, since no report that waits for it judges them: a slow
	// one must not delay other gates. One that a report has yet to see is not spared. It is nil while no report waits.
	spared map[evidence.WebhookKey]bool
}

type finishedResync struct {
	beganAt, endedAt time.Time
	result           evidence.Resync
}

func newResyncer(clk clock.PassiveClock, resync func(context.Context, webhookhealth.Selection) evidence.Resync) *resyncer {
	return &resyncer{clock: clk, resync: resync, requests: make(chan struct{}, 1)}
}

// run serves requests until ctx ends, and calls finished after each resync.
func (r *resyncer) run(ctx context.Context, finished func()) {
	for {
		select {
		case <-r.requests:
			r.runOnce(ctx)
			finished()
		case <-ctx.Done():
			return
		}
	}
}

func (r *resyncer) runOnce(ctx context.Context) {
	r.mu.Lock()
	beganAt, spared := r.clock.Now(), r.spared
	r.runningSince, r.spared = beganAt, nil
	r.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, resyncTimeout)
	defer cancel()
	result := r.resync(ctx, func(key evidence.WebhookKey) bool { return spared != nil && !spared[key] })
	log.FromContext(ctx).V(1).Info("A resync ended", "took", r.clock.Since(beganAt).String())

	r.mu.Lock()
	defer r.mu.Unlock()
	r.last, r.runningSince = finishedResync{beganAt: beganAt, endedAt: r.clock.Now(), result: result}, time.Time{}
}

// request asks for a resync, unless one answers the report's last request already. needsProbe has each webhook that the
// report has seen. It returns the time of the request that now stands.
func (r *resyncer) request(lastRequestAt time.Time, needsProbe map[evidence.WebhookKey]bool) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lastAnswers(lastRequestAt) || (!lastRequestAt.IsZero() && r.runningSince.After(lastRequestAt)) {
		return lastRequestAt
	}
	spared := map[evidence.WebhookKey]bool{}
	for key, needed := range needsProbe {
		spared[key] = !needed && (r.spared == nil || r.spared[key])
	}
	r.spared = spared
	select {
	case r.requests <- struct{}{}:
	default:
	}
	return r.clock.Now()
}

// resultSince returns the result of a recent resync that began after requestedAt, if there is one.
func (r *resyncer) resultSince(requestedAt time.Time) (evidence.Resync, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.lastAnswers(requestedAt) {
		return evidence.Resync{}, false
	}
	return r.last.result, true
}

// lastAnswers needs mu.
func (r *resyncer) lastAnswers(requestedAt time.Time) bool {
	return !requestedAt.IsZero() && r.last.beganAt.After(requestedAt) && r.clock.Since(r.last.endedAt) < resyncLifetime
}

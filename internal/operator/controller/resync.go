package controller

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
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

// resync is one call of the observer's Resync. It confirms only the reports that joined it before it began.
type resync struct {
	reports sets.Set[string]
	// spared are the webhooks that it does not probe, since none of its reports needs that: a slow one must not delay other
	// gates. One that a report has yet to see is not spared.
	spared sets.Set[evidence.WebhookKey]

	// These are set once, under the resyncer's lock.
	endedAt time.Time
	result  evidence.Resync
}

// probedAll reports whether it spared none of the webhooks that need a probe.
func (r *resync) probedAll(needsProbe map[evidence.WebhookKey]bool) bool {
	for key := range r.spared {
		if needsProbe[key] {
			return false
		}
	}
	return true
}

// resyncer makes the observer catch up with the cluster when a report asks. One resync serves all that wait for one.
type resyncer struct {
	clock   clock.PassiveClock
	catchUp func(context.Context, webhookhealth.Selection) evidence.Resync
	// requests gets one token for each resync.
	requests chan struct{}

	mu sync.Mutex
	// next has not begun, so reports can still join it. It is nil while none waits.
	next *resync
}

func newResyncer(clk clock.PassiveClock, catchUp func(context.Context, webhookhealth.Selection) evidence.Resync) *resyncer {
	return &resyncer{clock: clk, catchUp: catchUp, requests: make(chan struct{}, 1)}
}

// run serves requests until ctx ends, and calls ended with the reports of each resync.
func (r *resyncer) run(ctx context.Context, ended func(reports ...string)) {
	for receive(ctx, r.requests) {
		ended(r.runOnce(ctx)...)
	}
}

func (r *resyncer) runOnce(ctx context.Context) (reports []string) {
	r.mu.Lock()
	current := r.next
	r.next = nil
	r.mu.Unlock()

	ctx, cancel := context.WithTimeout(ctx, resyncTimeout)
	defer cancel()
	beganAt := r.clock.Now()
	result := r.catchUp(ctx, func(key evidence.WebhookKey) bool { return !current.spared.Has(key) })
	log.FromContext(ctx).V(1).Info("A resync ended", "took", r.clock.Since(beganAt).String())

	r.mu.Lock()
	defer r.mu.Unlock()
	current.endedAt, current.result = r.clock.Now(), result
	return sets.List(current.reports)
}

// join returns the resync that a report waits for. That is the one it has joined, if that has begun and is not too old, and
// otherwise the next. needsProbe has each webhook that the report has seen.
func (r *resyncer) join(report string, joined *resync, needsProbe map[evidence.WebhookKey]bool) *resync {
	r.mu.Lock()
	defer r.mu.Unlock()
	if joined != nil && joined != r.next && (joined.endedAt.IsZero() || r.clock.Since(joined.endedAt) < resyncLifetime) {
		return joined
	}
	if r.next == nil {
		r.next = &resync{reports: sets.New[string](), spared: sets.KeySet(needsProbe)}
		r.requests <- struct{}{}
	}
	r.next.reports.Insert(report)
	for key := range r.next.spared {
		if needed, seen := needsProbe[key]; needed || !seen {
			r.next.spared.Delete(key)
		}
	}
	return r.next
}

// endedRecently reports whether a resync, which may be nil, can open a gate now. If so, its result may be read.
func (r *resyncer) endedRecently(joined *resync) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return joined != nil && !joined.endedAt.IsZero() && r.clock.Since(joined.endedAt) < resyncLifetime
}

package observer

import (
	"context"
	"fmt"
	"sync"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
)

// Resync catches up with all that was logged, stored or counted before the call, and probes some webhooks again. Any
// snapshot after it holds the result.
func (o *Observer) Resync(ctx context.Context, webhooks webhookhealth.Selection) evidence.Resync {
	resync := evidence.Resync{Errors: map[evidence.Source]error{}}
	var mu sync.Mutex
	var syncs sync.WaitGroup
	for name := range o.sources {
		syncs.Go(func() {
			if err := o.sync(ctx, name, webhooks); err != nil {
				mu.Lock()
				defer mu.Unlock()
				resync.Errors[name] = err
			}
		})
	}
	syncs.Wait()
	o.step()
	o.requestStep() // What was read may have made probes due.
	return resync
}

func (o *Observer) sync(ctx context.Context, name evidence.Source, webhooks webhookhealth.Selection) error {
	if name == evidence.Logs {
		select {
		case <-o.logsStarted:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := o.sources[name].Sync(ctx); err != nil || name != evidence.Objects {
		return err
	}
	return o.recheck(ctx, webhooks)
}

// recheck probes the webhooks as the objects now show them.
func (o *Observer) recheck(ctx context.Context, webhooks webhookhealth.Selection) error {
	o.step()
	o.mu.Lock()
	requestedAt := o.clock.Now()
	o.tracker.Recheck(webhooks, requestedAt)
	o.mu.Unlock()
	o.hurryStep()
	for ctx.Err() == nil {
		o.mu.Lock()
		done := o.tracker.Rechecked(webhooks, requestedAt, o.clock.Now())
		o.mu.Unlock()
		if done {
			return nil
		}
		o.sleep(ctx, o.clock.Now().Add(stepPause), nil)
	}
	return fmt.Errorf("the webhooks have not all been probed again: %w", ctx.Err())
}

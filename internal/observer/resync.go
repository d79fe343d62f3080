package observer

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
)

// Resync catches up with all that was logged, stored or counted before the call, follows each chain of unready objects to
// its end, and probes some webhooks again. Any snapshot after it holds the result.
func (o *Observer) Resync(ctx context.Context, webhooks webhookhealth.Selection) evidence.Resync {
	return o.resync(ctx, webhooks, true)
}

// ResyncExceptInstalls is enough for every condition but InstallsHealthy. It takes no longer for any number of pods and
// releases, and does not wait for a Resync that runs beside it.
func (o *Observer) ResyncExceptInstalls(ctx context.Context, webhooks webhookhealth.Selection) evidence.Resync {
	return o.resync(ctx, webhooks, false)
}

func (o *Observer) resync(ctx context.Context, webhooks webhookhealth.Selection, withInstalls bool) evidence.Resync {
	resync := evidence.Resync{Errors: map[evidence.Source]error{}}
	var mu sync.Mutex
	note := func(name evidence.Source, err error) (ok bool) {
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			resync.Errors[name] = err
		}
		return err == nil
	}
	var mirrors, others sync.WaitGroup
	objectsSynced := make(chan struct{})
	others.Go(func() { note(evidence.Logs, o.syncLogs(ctx)) })
	others.Go(func() { note(evidence.Metrics, o.syncMetrics(ctx, objectsSynced)) })
	mirrors.Go(func() { note(evidence.Workloads, o.workloads.Sync(ctx)) })
	mirrors.Go(func() {
		defer close(objectsSynced)
		if note(evidence.Objects, o.objects.Sync(ctx)) {
			others.Go(func() { note(evidence.Objects, o.recheck(ctx, webhooks)) })
		}
	})
	mirrors.Wait()
	if withInstalls {
		note(evidence.Installs, o.syncInstalls(ctx))
	}
	others.Wait()
	o.step()
	o.requestStep() // What was read may have made probes due.
	return resync
}

func (o *Observer) syncLogs(ctx context.Context) error {
	select {
	case <-o.logsStarted:
		return o.logs.Sync(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// syncMetrics scrapes while the objects catch up, and again if those then list other apiservers. At the start they list
// none, and one apiserver's counters would pass for all.
func (o *Observer) syncMetrics(ctx context.Context, objectsSynced <-chan struct{}) error {
	known := o.replicas()
	if err := o.metrics.Sync(ctx); err != nil {
		return err
	}
	<-objectsSynced
	if slices.Equal(known, o.replicas()) {
		return nil
	}
	return o.metrics.Sync(ctx)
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

// checksPatience is more than the default timeout of a webhook.
const checksPatience = 12 * time.Second

// AwaitChecks is for a caller that looks only once. It gets what is wanted, waits until no webhook is being checked, and
// reports whether any was.
func (o *Observer) AwaitChecks(ctx context.Context, wants webhookhealth.Wants) (waited bool) {
	o.Want("", wants)
	ctx, cancel := context.WithTimeout(ctx, checksPatience)
	defer cancel()
	for ; ctx.Err() == nil; waited = true {
		checking := slices.ContainsFunc(o.Snapshot().Webhooks, func(w webhookhealth.Observation) bool {
			policy := webhookhealth.Policy{Verify: v1alpha1.VerifyHandshake}
			if wants[w.WebhookKey].Review {
				policy.Verify = v1alpha1.VerifyAnswer
			}
			return w.Kind != v1alpha1.KindAPIService && webhookhealth.Judge(&w, policy, o.clock.Now()).State == v1alpha1.WebhookPending
		})
		if !checking {
			break
		}
		o.sleep(ctx, o.clock.Now().Add(stepPause), nil)
	}
	return waited
}

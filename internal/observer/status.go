package observer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/report"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
)

// Input returns the part of a report's input that is evidence.
func (s *Snapshot) Input(now time.Time) report.Input {
	return report.Input{History: s.History, Cluster: &s.Cluster, Webhooks: s.Webhooks, Workloads: s.Workloads, Now: now}
}

// Refresh is Resync for callers that need both logs and objects.
func (o *Observer) Refresh(ctx context.Context) error {
	resync := o.Resync(ctx, webhookhealth.All)
	o.AwaitWorkloads(ctx)
	return errors.Join(resync.Errors[evidence.Logs], resync.Errors[evidence.Objects])
}

// Status judges the evidence as it is now, for a report that no operator keeps.
func (o *Observer) Status(spec v1alpha1.ClusterBootstrapReportSpec) v1alpha1.ClusterBootstrapReportStatus {
	in := o.Snapshot().Input(o.clock.Now())
	in.Spec = spec
	return report.Evaluate(in).Status
}

// readOnceTimeout is far more than the largest log takes. After it, what was not read shows in the conditions.
const readOnceTimeout = 3 * time.Minute

// ReadOnce judges a cluster once. What it may not read shows in the conditions; it fails only if it can read nothing.
func ReadOnce(ctx context.Context, config *rest.Config, opts Options, spec v1alpha1.ClusterBootstrapReportSpec,
) (v1alpha1.ClusterBootstrapReportStatus, error) {
	o, err := New(config, opts)
	if err != nil {
		return v1alpha1.ClusterBootstrapReportStatus{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, readOnceTimeout)
	var running sync.WaitGroup
	running.Go(func() { _ = o.Run(ctx) })
	defer running.Wait()
	defer cancel()

	resync := o.Resync(ctx, webhookhealth.All)
	if resync.Errors[evidence.Logs] != nil && resync.Errors[evidence.Objects] != nil {
		return v1alpha1.ClusterBootstrapReportStatus{}, fmt.Errorf("reading the cluster: %w", resync.Errors[evidence.Objects])
	}
	o.AwaitWorkloads(ctx)
	// One look cannot say since when a webhook has been down, or when the requests that the metrics count were slow.
	snapshot := *o.Snapshot()
	history := *snapshot.History
	history.Downtime, snapshot.History = nil, &history
	snapshot.Cluster.Health = maps.Clone(snapshot.Cluster.Health)
	snapshot.Cluster.Health[evidence.Metrics] = evidence.Health{Err: errors.New("only the operator can sample them over time")}

	in := snapshot.Input(o.clock.Now())
	in.Spec, in.Resync = spec, resync
	return report.Evaluate(in).Status, nil
}

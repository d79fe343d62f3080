package observer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/history/resource"
	"github.com/bootreport/bootreport/internal/judge/waitgraph"
)

// followChains asks for the kinds that the graph wants, and sets the health of the installs. It returns when the graph will
// want more by time alone, on the cluster's clock. It needs stepping.
func (o *Observer) followChains(cluster *evidence.Cluster, graph *waitgraph.Graph) (next time.Time) {
	wanted, next := graph.Wanted(o.ClusterTime())
	o.workloads.Follow(wanted, o.access)
	unanswered := slices.ContainsFunc(wanted, func(kind resource.Type) bool {
		return !o.access.Listed[kind.Kind] && o.access.Refused[kind.Kind] == nil
	})

	// Chains begin at workloads and pods, and the objects say which kinds are served.
	workloads, objects := cluster.Health[evidence.Workloads], cluster.Health[evidence.Objects]
	reading := workloads.Err == nil && (workloads.Starting() || objects.Starting() || cluster.Pods.Starting() || unanswered)
	o.readingInstalls.Store(reading)
	o.installsRead = o.installsRead || (!reading && workloads.Working && objects.Working)

	var health evidence.Health
	switch {
	case o.installsRead:
		health.Err = o.workloads.Releases().Err
		health.Working = health.Err == nil
	case !reading:
		health.Err = cmp.Or(workloads.Err, objects.Err)
	}
	cluster.Health[evidence.Installs] = health
	return next
}

// AwaitWorkloads returns once the workloads, pods and Events have been read or cannot be, and so has each kind that an
// unready object leads to. Unlike a resync, it does not prove that the watches have caught up.
func (o *Observer) AwaitWorkloads(ctx context.Context) {
	_ = o.awaitChains(ctx) // The snapshot shows what is still starting.
	o.step()
}

func (o *Observer) awaitChains(ctx context.Context) error {
	for o.step(); o.readingInstalls.Load(); o.sleep(ctx, o.clock.Now().Add(stepPause), nil) {
		if ctx.Err() != nil {
			return fmt.Errorf("the kinds that unready objects lead to have not all been listed: %w", ctx.Err())
		}
	}
	return nil
}

// syncInstalls comes after the objects and the workloads have caught up. What the mirrors were missing may lead to further
// kinds. Those are listed only now, so they need no sync.
func (o *Observer) syncInstalls(ctx context.Context) error {
	if err := o.awaitChains(ctx); err != nil {
		return err
	}
	if err := o.workloads.Health().Err; err != nil {
		return err // Nothing else is read without the workloads.
	}
	syncErr := o.workloads.SyncInstalls(ctx)
	return cmp.Or(syncErr, o.awaitChains(ctx))
}

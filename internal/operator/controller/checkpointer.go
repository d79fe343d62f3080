package controller

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bootreport/bootreport/internal/kube/grace"
	"github.com/bootreport/bootreport/internal/observer"
	"github.com/bootreport/bootreport/internal/operator/checkpoint"
)

const (
	checkpointTick = time.Second
	// saveSpacing, a tick and the write itself keep a new fact from being unsaved for 10 s.
	saveSpacing = 7 * time.Second
	// checkSpacing is how often an idle operator reads its checkpoint, to see that it is still there.
	checkSpacing = 10 * time.Second
	// maxCheckpointCharge keeps a huge checkpoint, which cannot wait for the budget, from making the reports wait.
	maxCheckpointCharge = bytesPerMinute / 20
)

// checkpointer runs the observer between loading its checkpoint and saving it for the last time.
type checkpointer struct {
	clock    clock.WithTicker
	observer *observer.Observer
	store    *checkpoint.Store
	reports  *reportCache
	budget   budget
	// restored is closed once the observer has its checkpoint.
	restored chan<- struct{}

	savedRevision, savedLines uint64
	// These are the times of the last attempts, with or without success.
	lastSaveAt, lastCheckAt time.Time
}

// Start implements manager.Runnable.
func (c *checkpointer) Start(ctx context.Context) error {
	state, err := c.load(ctx)
	if err != nil {
		return nil //nolint:nilerr // The manager is stopping.
	}
	for _, spot := range state.BlindSpots {
		log.FromContext(ctx).Info(spot.Message)
	}
	c.observer.Restore(state)
	stopped := make(chan error, 1)
	go func() { stopped <- c.observer.Run(ctx) }()
	close(c.restored)

	ticker := c.clock.NewTicker(checkpointTick)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C():
			c.saveIfDue(ctx)
		case err := <-stopped:
			// The read positions go too, so that a rotation after the last fact does not look like a hole.
			if c.observer.Revision() != c.savedRevision || c.observer.Lines() != c.savedLines {
				c.save(context.WithoutCancel(ctx))
			}
			return err
		}
	}
}

// load tries until it has the checkpoint, or knows that it may not read it. It fails only if ctx ends first.
func (c *checkpointer) load(ctx context.Context) (observer.State, error) {
	var refusals refusals
	for ctx.Err() == nil {
		loadCtx, cancel := context.WithTimeout(ctx, writeTimeout)
		state, err := c.store.Load(loadCtx)
		cancel()
		if err == nil {
			return state, nil
		}
		// While the reports cannot be read either, there is nothing to gain from starting without the history.
		refusals.note(apierrors.IsForbidden(err) && c.reports.readable(ctx), c.clock.Now())
		if refusals.lasting(c.clock.Now()) {
			return c.store.StartWithout(err), nil
		}
		log.FromContext(ctx).Error(err, "Could not load the checkpoint; trying again")
		sleep(ctx, c.clock, checkpointTick)
	}
	return observer.State{}, ctx.Err()
}

// refusals tells a missing permission from an apiserver that has not loaded its RBAC rules yet.
type refusals struct {
	// since is the time of the first in an unbroken series of 403s. Time without an answer does not count.
	since time.Time
}

func (r *refusals) note(refused bool, now time.Time) {
	switch {
	case !refused:
		r.since = time.Time{}
	case r.since.IsZero():
		r.since = now
	}
}

func (r *refusals) lasting(now time.Time) bool {
	return !r.since.IsZero() && now.Sub(r.since) >= grace.Period
}

func (c *checkpointer) saveIfDue(ctx context.Context) {
	if c.clock.Since(c.lastSaveAt) < saveSpacing {
		return
	}
	switch {
	case c.observer.Revision() != c.savedRevision:
		c.save(ctx)
	case c.clock.Since(c.lastCheckAt) >= checkSpacing:
		c.saveIfLost(ctx)
	}
}

func (c *checkpointer) saveIfLost(ctx context.Context) {
	c.lastCheckAt = c.clock.Now()
	checkCtx, cancel := context.WithTimeout(ctx, saveSpacing)
	defer cancel()
	intact, err := c.store.Intact(checkCtx)
	switch {
	case err != nil:
		log.FromContext(ctx).V(1).Info("Could not check the checkpoint", "why", err.Error())
	case !intact:
		log.FromContext(ctx).Info("The stored checkpoint is missing or is not ours; saving it again")
		c.save(ctx)
	}
}

func (c *checkpointer) save(ctx context.Context) {
	c.lastSaveAt = c.clock.Now()
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	// These are read first, so that they never count more than the state holds.
	revision, lines := c.observer.Revision(), c.observer.Lines()
	state, err := c.observer.State()
	bytes := 0
	if err == nil {
		bytes, err = c.store.Save(ctx, state)
	}
	c.observer.SetBlindSpots(c.store.BlindSpots())
	c.budget.charge(min(bytes, maxCheckpointCharge), c.clock.Now())
	observeWrite("checkpoint", bytes, err)
	if err != nil {
		log.FromContext(ctx).Error(err, "Could not save the checkpoint; the history is kept and the write will be tried again")
		return
	}
	c.savedRevision, c.savedLines = revision, lines
}

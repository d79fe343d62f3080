package controller

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/bootreport/bootreport/api/v1alpha1"
	"github.com/bootreport/bootreport/internal/checkpoint"
	"github.com/bootreport/bootreport/internal/grace"
)

const (
	keeperTick = time.Second
	// saveSpacing, a tick and the write itself keep a new fact from being unsaved for 10 s.
	saveSpacing = 7 * time.Second
)

// keeper runs the observer between loading its checkpoint and saving it for the last time. Only the leader runs it.
type keeper struct {
	evidence *evidence
	store    *checkpoint.Store
	budget   *budget
}

// Start implements manager.Runnable.
func (k *keeper) Start(ctx context.Context) error {
	if !k.restore(ctx) {
		return nil
	}
	stopped := make(chan error, 1)
	go func() { stopped <- k.evidence.Run(ctx) }()
	close(k.evidence.restored)

	var saved, savedLines uint64
	var tried time.Time
	for tick := time.Tick(keeperTick); ; {
		select {
		case now := <-tick:
			if revision := k.evidence.Revision(); revision != saved && now.Sub(tried) >= saveSpacing {
				lines := k.evidence.Lines()
				if tried = now; k.save(ctx) {
					saved, savedLines = revision, lines
				}
			}
		case err := <-stopped:
			// The read positions go too, so that a rotation after the last fact does not look like a hole.
			if k.evidence.Revision() != saved || k.evidence.Lines() != savedLines {
				k.save(context.WithoutCancel(ctx))
			}
			return err
		}
	}
}

// restore tries until it has the checkpoint, or knows that it cannot have it. It returns false if ctx ends first.
func (k *keeper) restore(ctx context.Context) bool {
	for began := time.Now(); ; {
		loadCtx, cancel := context.WithTimeout(ctx, writeTimeout)
		state, err := k.store.Load(loadCtx)
		cancel()
		if apierrors.IsForbidden(err) && time.Since(began) > grace.Period/4 {
			state.BlindSpots = []v1alpha1.BlindSpot{{
				Reason:  v1alpha1.BlindCheckpointUnusable,
				Message: "The history from before the operator's last start is missing: " + err.Error() + ".",
			}}
			err = nil
		}
		if err == nil {
			for _, spot := range state.BlindSpots {
				log.FromContext(ctx).Info(spot.Message)
			}
			k.evidence.Restore(state)
			return true
		}
		log.FromContext(ctx).Error(err, "Could not load the checkpoint; trying again")
		select {
		case <-time.After(keeperTick):
		case <-ctx.Done():
			return false
		}
	}
}

func (k *keeper) save(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	bytes, err := k.store.Save(ctx, k.evidence.Observer)
	if apierrors.IsConflict(err) {
		bytes, err = k.store.Save(ctx, k.evidence.Observer)
	}
	// The checkpoint cannot wait for the budget, so a huge one must not run up a debt behind which gates would wait.
	k.budget.spend(min(bytes, bytesPerMinute/20), time.Now())
	observeWrite("checkpoint", bytes, err)
	if err != nil {
		log.FromContext(ctx).Error(err, "Could not save the checkpoint; the history is kept and the write will be tried again")
	}
	return err == nil
}

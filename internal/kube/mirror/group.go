package mirror

import (
	"cmp"
	"context"
	"sync"

	"github.com/bootreport/bootreport/internal/evidence"
)

// Any is a mirror of any type.
type Any interface {
	Run(context.Context)
	Sync(context.Context) error
	Health() evidence.Health
}

// SyncAll syncs mirrors side by side, and returns the first one's error.
func SyncAll[M Any](ctx context.Context, mirrors []M) error {
	errs := make([]error, len(mirrors))
	var syncs sync.WaitGroup
	for i, m := range mirrors {
		syncs.Go(func() { errs[i] = m.Sync(ctx) })
	}
	syncs.Wait()
	return cmp.Or(errs...)
}

// WorstHealth does not depend on the order of the mirrors, since each new error would be a write.
func WorstHealth[M Any](mirrors []M) evidence.Health {
	worst := evidence.Health{Working: true}
	for _, m := range mirrors {
		health := m.Health()
		worst.Working = worst.Working && health.Working
		if health.Err != nil && (worst.Err == nil || health.Err.Error() < worst.Err.Error()) {
			worst.Err = health.Err
		}
	}
	return worst
}

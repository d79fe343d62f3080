package preflight

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// The clock of synctest is not the wall clock, so these times are exact.
func TestHedge(t *testing.T) {
	for name, test := range map[string]struct {
		// A call that begins before hangsUntil never ends, and a later one ends after takes.
		hangsUntil, takes, repeatsFrom, want time.Duration
	}{
		"quick":                     {takes: time.Millisecond, want: time.Millisecond},
		"slow":                      {takes: 20 * time.Second, want: 20 * time.Second},
		"hangs at first":            {hangsUntil: 10*slowAfter - 1, want: 10 * slowAfter},
		"hangs, and is then slower": {hangsUntil: 10*slowAfter - 1, takes: 2 * slowAfter, want: 12 * slowAfter},
		"repeats are held back":     {hangsUntil: 1, repeatsFrom: 7 * slowAfter, want: 7 * slowAfter},
	} {
		synctest.Test(t, func(t *testing.T) {
			began, ticker := time.Now(), time.NewTicker(slowAfter)
			defer ticker.Stop()
			var running atomic.Int32
			onSlow := func() {
				if n := running.Load(); n > int32(1+repeatTimeout/slowAfter) {
					t.Errorf("%s: %d calls at once", name, n)
				}
			}
			mayRepeat := func(context.Context) bool { return time.Since(began) >= test.repeatsFrom }
			answer, err := hedge(t.Context(), ticker.C, onSlow, mayRepeat, func(ctx context.Context) (string, error) {
				running.Add(1)
				defer running.Add(-1)
				var answered <-chan time.Time
				if time.Since(began) >= test.hangsUntil {
					answered = time.After(test.takes)
				}
				select {
				case <-answered:
					return "yes", nil
				case <-ctx.Done():
					return "", ctx.Err()
				}
			})
			synctest.Wait()
			if took := time.Since(began); answer != "yes" || err != nil || took != test.want || running.Load() != 0 {
				t.Errorf("%s: %q, %v after %s, with %d calls left running", name, answer, err, took, running.Load())
			}
		})
	}
}

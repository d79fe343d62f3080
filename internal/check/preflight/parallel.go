package preflight

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	maxParallelRequests = 64
	// A request that takes longer than slowAfter may hang until its webhook times out.
	slowAfter = 500 * time.Millisecond
	// A repeated request is given up after repeatTimeout, so only a few run at once.
	repeatTimeout = 3 * slowAfter
)

// each calls do for all items, several at a time, until one fails.
func each[T any](ctx context.Context, items []T, do func(context.Context, int, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelRequests)
	for i, item := range items {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, i, item)
		})
	}
	return group.Wait()
}

// hedge calls try. For as long as no call has returned, it calls onSlow at each tick, and starts another call if
// mayRepeat agrees. So a webhook that hung is seen to work before the first call times out. That call has no time limit,
// so one that is merely slow gets to answer. The calls that lose are cancelled, which the apiserver does not count as
// failures.
func hedge[T any](ctx context.Context, ticks <-chan time.Time, onSlow func(), mayRepeat func(context.Context) bool,
	try func(context.Context) (T, error),
) (T, error) {
	type result struct {
		value T
		err   error
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	first := make(chan result, 1)
	run := func(ctx context.Context) {
		value, err := try(ctx)
		if ctx.Err() != nil {
			return
		}
		select {
		case first <- result{value, err}:
		default:
		}
	}
	go run(ctx)
	for {
		select {
		case r := <-first:
			return r.value, r.err
		case <-ctx.Done():
			var none T
			return none, ctx.Err()
		case <-ticks:
			onSlow()
			go func() {
				if !mayRepeat(ctx) {
					return
				}
				ctx, cancel := context.WithTimeout(ctx, repeatTimeout)
				defer cancel()
				run(ctx)
			}()
		}
	}
}

// always is the mayRepeat of a single request, which costs too little to overload anything.
func always(context.Context) bool { return true }

// never is the mayRepeat of a request whose timeout is itself a finding.
func never(context.Context) bool { return false }

// memo computes the value of each key once. It is safe for concurrent use.
type memo[V any] struct {
	mu     sync.Mutex
	values map[string]func() (V, error)
}

func (m *memo[V]) get(key string, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.values == nil {
		m.values = map[string]func() (V, error){}
	}
	if m.values[key] == nil {
		m.values[key] = sync.OnceValues(compute)
	}
	value := m.values[key]
	m.mu.Unlock()
	return value()
}

package preflight

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestRound(t *testing.T) {
	const (
		webhookTimeout = 30 * time.Second
		takes          = 300 * time.Millisecond
		recovery       = 2*time.Second - 1
	)
	for name, test := range map[string]struct {
		// The first hung of the routes time out if they are sent before the recovery.
		routes, hung int

		wantTook time.Duration
		wantSent int
	}{
		"no routes":                    {},
		"a long round is not repeated": {routes: 640, wantTook: 10 * takes, wantSent: 640},
		"one that hangs":               {routes: 1, hung: 1, wantTook: 2*time.Second + takes, wantSent: 1 + 4},
		"only one of many is repeated": {routes: 10, hung: 10, wantTook: 2*time.Second + 2*takes, wantSent: 10 + 4 + 9},
		"an answered one is sent once": {routes: 630, hung: 1, wantTook: 11*takes + slowAfter, wantSent: 630 + 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			var sent atomic.Int32
			r := &round{onSlow: func([]*route) {}}
			for range test.routes {
				r.routes = append(r.routes, &route{})
			}
			r.try = func(ctx context.Context, tried *route) (trial, error) {
				sent.Add(1)
				after, result := takes, passed
				if slices.Contains(r.routes[:test.hung], tried) && time.Since(began) < recovery {
					after, result = webhookTimeout, callFailed
				}
				select {
				case <-time.After(after):
					return trial{route: tried, reply: reply{ending: result}}, nil
				case <-ctx.Done():
					return trial{}, ctx.Err()
				}
			}

			trials, err := r.send(t.Context())
			if err != nil || !slices.EqualFunc(trials, r.routes, func(got trial, want *route) bool { return got.route == want }) {
				t.Fatalf("%s: want a trial for each route, in order; got %d, %v", name, len(trials), err)
			}
			failed := len(slices.DeleteFunc(trials, func(got trial) bool { return got.reply.ending == passed }))
			if took := time.Since(began); took != test.wantTook || int(sent.Load()) != test.wantSent || failed > 0 {
				t.Errorf("%s: took %s, sent %d, %d failed; want %s, %d, none", name, took, sent.Load(), failed, test.wantTook, test.wantSent)
			}
		})
	}
}

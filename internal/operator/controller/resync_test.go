package controller

import (
	"context"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/bootreport/bootreport/internal/evidence"
	"github.com/bootreport/bootreport/internal/judge/webhookhealth"
)

func TestAResyncConfirmsOnlyEarlierRequestsAndOnlyForAWhile(t *testing.T) {
	const took = 2 * time.Second
	for name, tc := range map[string]struct {
		requestedAt time.Time
		age         time.Duration
		want        bool
	}{
		"requested before it":    {requestedAt: start.Add(-time.Second), age: resyncLifetime - 1, want: true},
		"too old":                {requestedAt: start.Add(-time.Second), age: resyncLifetime},
		"requested as it began":  {requestedAt: start},
		"requested while it ran": {requestedAt: start.Add(took / 2)},
		"not requested":          {},
	} {
		clock := clocktesting.NewFakeClock(start)
		r := newResyncer(clock, func(context.Context, webhookhealth.Selection) (result evidence.Resync) {
			clock.Step(took)
			return result
		})
		r.runOnce(t.Context())
		clock.Step(tc.age)
		if _, got := r.resultSince(tc.requestedAt); got != tc.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestARequestDuringAResyncGetsAnotherOnlyIfItIsNewer(t *testing.T) {
	for offset, want := range map[time.Duration]int{-time.Second: 0, time.Second: 1} {
		var r *resyncer
		r = newResyncer(clocktesting.NewFakeClock(start), func(context.Context, webhookhealth.Selection) (result evidence.Resync) {
			r.request(start.Add(offset), nil)
			return result
		})
		r.runOnce(t.Context())
		if got := len(r.requests); got != want {
			t.Errorf("a request from %s after the resync began queued %d more, want %d", offset, got, want)
		}
	}
}

func TestAResyncProbesWhatItsReportsJudge(t *testing.T) {
	a, b, c := evidence.WebhookKey{Name: "a"}, evidence.WebhookKey{Name: "b"}, evidence.WebhookKey{Name: "c"}
	var probed [3]bool
	r := newResyncer(clocktesting.NewFakeClock(start), func(_ context.Context, selects webhookhealth.Selection) (result evidence.Resync) {
		probed = [3]bool{selects(a), selects(b), selects(c)}
		return result
	})
	r.request(time.Time{}, map[evidence.WebhookKey]bool{a: true, b: false, c: false})
	r.request(time.Time{}, map[evidence.WebhookKey]bool{a: false, b: true, c: false})
	if r.runOnce(t.Context()); probed != [3]bool{true, true, false} {
		t.Errorf("it probed %v", probed)
	}
	if r.runOnce(t.Context()); probed != [3]bool{} {
		t.Errorf("the next one probed %v", probed)
	}
	r.request(time.Time{}, map[evidence.WebhookKey]bool{a: false, b: false, c: false})
	r.request(time.Time{}, map[evidence.WebhookKey]bool{a: false, b: true, c: false})
	if r.runOnce(t.Context()); probed != [3]bool{false, true, false} {
		t.Errorf("beside a report that needs no probe, it probed %v", probed)
	}
	// Just after a start, a report may ask before the webhooks have been listed.
	r.request(time.Time{}, map[evidence.WebhookKey]bool{a: false})
	r.request(time.Time{}, map[evidence.WebhookKey]bool{a: false, b: false})
	if r.runOnce(t.Context()); probed != [3]bool{false, true, true} {
		t.Errorf("for a report that has not seen them all, it probed %v", probed)
	}
}
